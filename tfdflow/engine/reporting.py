"""Keeping the statuses that reports read up to date."""

import structlog

from tfdflow.model.status import TaskStatus
from tfdflow.rules.scheduler.state import Schedule
from tfdflow.rules.status import status_of
from tfdflow.sidecar import tasks
from tfdflow.sidecar.stored_run import StoredRun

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
