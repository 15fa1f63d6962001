"""Keeping the statuses that reports read up to date, and the log of what happens."""

import structlog

from tfdflow.model.events import Event
from tfdflow.model.status import TaskStatus
from tfdflow.rules.scheduler.state import Schedule
from tfdflow.rules.status import status_of
from tfdflow.sidecar import tasks
from tfdflow.sidecar.stored_run import StoredRun

_LOGGED_CHARACTERS = 1000

log = structlog.get_logger()


class Reporter:
    def __init__(self, schedule: Schedule, stored: StoredRun) -> None:
        self._schedule = schedule
        self._stored = stored
        self._published: dict[str, TaskStatus] = {}
        self._refusal: str | None = None

    def publish(self) -> None:
        """The log gets the reasons for waiting too, since those explain why something did not start."""
        schedule, changed = self._schedule, {}
        for task in schedule.unreported:
            status = status_of(schedule.graph.states[task], schedule.graph, schedule.claimed)
            if status != self._published.get(task):
                changed[task] = self._published[task] = status
                if status.status in ("waiting", "blocked", "approval", "requested"):
                    log.info("let the task wait", task=task, status=status.status, cause=status.detail)
        schedule.unreported.clear()
        if changed:
            tasks.publish(self._stored.database, self._stored.run, changed)
        if schedule.refusal and schedule.refusal != self._refusal:
            log.info("start no more", cause=schedule.refusal)
        self._refusal = schedule.refusal


def log_event(event: Event) -> None:
    """The journal has all of it. This puts its words between the decisions that led to it and came of it."""
    if words := event.describe().partition("\n")[0]:
        findings = [finding.text[:_LOGGED_CHARACTERS] for finding in getattr(event, "findings", ())]
        facts = {"task": event.task, "job": getattr(event, "job", ""), "findings": findings}
        log.info(type(event).__name__, text=words, **{name: value for name, value in facts.items() if value})
