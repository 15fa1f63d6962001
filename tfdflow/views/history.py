"""When things happened in a run. It reads each event once, so a live page pays only for what is new.

Bodies are read as plain JSON, in which a field that has its default is absent.
"""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from tfdflow.model.config import Limits
from tfdflow.model.replies import FIX
from tfdflow.sidecar import event_rows
from tfdflow.sidecar.database import Database
from tfdflow.views.facts import Facts
from tfdflow.views.words import step_name

NOT_ENDED = math.inf
"""The end of something that is still going on."""
GATE_LABELS = frozendict(base="base gate", check="gate", land="landing gate", early="early gate")
_NO_COORDINATOR = "the run had no coordinator"


@dataclass(slots=True)
class Period:
    label: str
    start: float
    end: float = NOT_ENDED


@dataclass(slots=True, kw_only=True)
class JobPeriod(Period):
    """A call, a command or a gate."""

    id: str
    phase: str
    tasks: list[str]
    agent: str = ""
    worker: str | None = None
    result: str = ""
    cost: float | None = None
    waited: float = 0
    """Seconds between being ready and starting."""
    waited_for: tuple[str, str] = ("host", "")
    """The cause of that wait, and which limit or agent it was."""
    fixes_for: tuple[str, ...] = ()
    """The nodes that sent the work back to this job."""


class GivenVerdict(NamedTuple):
    task: str
    node: str
    verdict: str
    findings: list[dict[str, str]]
    at: float
    by_host: bool
    """It came from a gate, a landing or the operator, and not from an agent."""


@dataclass
class TaskHistory:
    added: float
    added_by_host: bool = False
    """Such a task does not count against limits.tasks."""
    jobs: list[JobPeriod] = field(default_factory=list)
    gates: list[JobPeriod] = field(default_factory=list)
    holds: list[Period] = field(default_factory=list)
    """Waits for a person: an approval, a parking or a pull request."""
    verdicts: list[GivenVerdict] = field(default_factory=list)
    sent_back_by: list[str] = field(default_factory=list)
    """The nodes that have refused the work since its last fix began."""
    changed: float = 0
    ended: float = NOT_ENDED
    commit: str | None = None

    def add_verdict(self, given: GivenVerdict) -> None:
        self.verdicts.append(given)
        if given.verdict != "pass":
            self.sent_back_by.append(given.node)

    def end_holds(self, at: float, label: str | None = None) -> None:
        """Those with this label, or else all."""
        for hold in self.holds:
            if label is None or hold.label == label:
                hold.end = min(hold.end, at)


class History:
    def __init__(self, run: str, limits: Limits) -> None:
        self.run = run
        self.limits = limits
        self.tasks: dict[str, TaskHistory] = {}
        self.gates: list[JobPeriod] = []
        self.gating: list[Period] = []
        """While at least one gate ran."""
        self.halts: list[Period] = []
        """While the run was paused, stopped or without a coordinator."""
        self.conflicts: Counter[str] = Counter()
        self.stopping = False
        self.last_at = 0.0
        self._seen = 0
        self._open: dict[str, JobPeriod] = {}
        self._full_until: dict[str, float] = defaultdict(float)
        """For each limit on calls, the last moment at which all of its slots were taken."""

    @property
    def running(self) -> list[JobPeriod]:
        return list(self._open.values())

    def jobs(self) -> list[JobPeriod]:
        return [*self.gates, *(job for task in self.tasks.values() for job in task.jobs)]

    def catch_up(self, database: Database) -> None:
        for row in event_rows.of_run(database, self.run, after=self._seen):
            self._seen = row.seq
            # An operator may add these at any time, so they do not show that the coordinator was alive.
            if row.kind in ("Noted", "NotesReviewed"):
                continue
            if row.task:
                self._take_task_event(row.task, row.kind, row.at, row.fields())
            else:
                self._take_run_event(row.kind, row.at, row.fields())
            self.last_at = row.at

    def limit_reached(self, since: float) -> str | None:
        """The limit on calls that was last in the way, if one has been since then."""
        limit = max(("limits.agents", "limits.tasks"), key=lambda name: self._full_until[name])
        return limit if self._full_until[limit] > since else None

    def _take_run_event(self, kind: str, at: float, event: Facts) -> None:
        match kind:
            case "GateStarted":
                self._start_gate(at, event)
            case "GateFinished" if event["job"] in self._open:
                self._close_job(event["job"], at, event, event["result"])
                if not self._is_gating():
                    self.gating[-1].end = at
            case "OperatorAsked" if event["to"].startswith("stop"):
                self.stopping = True
                self._halt("the run was stopped", at)
            case "RunChanged":
                self._change_state(at, event)

    def _is_gating(self) -> bool:
        return any(job.phase == "gate" for job in self._open.values())

    def _start_gate(self, at: float, event: Facts) -> None:
        if not self._is_gating():
            self.gating.append(Period("", at))
        label = GATE_LABELS[event.get("purpose", "check")]
        gate = JobPeriod(label, at, id=event["job"], phase="gate", tasks=event.get("tasks", []))
        self._open[gate.id] = gate
        self.gates.append(gate)
        for task in gate.tasks:
            self.tasks[task].gates.append(gate)

    def _change_state(self, at: float, event: Facts) -> None:
        self.stopping = False
        if event["state"] != "running":
            self._halt(f"the run was {event['state']}", at)
            return
        if event.get("reason") == "resumed":
            # A crash leaves no event of its own, so it is taken to have come right after the last one.
            self._halt(_NO_COORDINATOR, self.last_at)
        if self.halts:
            self.halts[-1].end = min(self.halts[-1].end, at)

    def _halt(self, label: str, at: float) -> None:
        """Does nothing if the run is halted already."""
        if not self.halts or self.halts[-1].end != NOT_ENDED:
            self.halts.append(Period(label, at))

    def _take_task_event(self, name: str, kind: str, at: float, event: Facts) -> None:
        if kind == "TaskAdded":
            self.tasks[name] = TaskHistory(at, added_by_host=event["spec"].get("origin") == "host")
        if not (task := self.tasks.get(name)):
            return
        task.changed = at
        match kind:
            case "JobStarted":
                self._start_job(name, at, event)
            case "JobFinished":
                self._finish_job(name, at, event)
            case "Ruled":
                findings = event.get("findings", [])
                task.add_verdict(GivenVerdict(name, event["node"], event["verdict"], findings, at, by_host=True))
                self.conflicts.update(event.get("conflicts", ()))
            case "Held":
                task.holds.append(Period(f"approval of {event['node']}", at))
            case "Parked":
                task.holds.append(Period("parked", at))
            case "Requested":
                task.holds.append(Period("pull request", at))
            case "Answered":
                task.end_holds(at, f"approval of {event['node']}")
                if not event["approved"]:
                    findings = [{"severity": "major", "text": event.get("note") or "The operator rejected this."}]
                    task.add_verdict(GivenVerdict(name, event["node"], "revise", findings, at, by_host=True))
            case "Retried" | "Adopted" | "Overridden":
                task.end_holds(at)
            case "Landed" | "Closed":
                task.end_holds(at)
                task.ended = min(task.ended, at)
                task.commit = event.get("commit", task.commit)

    def _start_job(self, name: str, at: float, event: Facts) -> None:
        task = self.tasks[name]
        job = JobPeriod(step_name(event), at, id=event["job"], phase=event["phase"], tasks=[name])
        job.agent = event.get("agent", "")
        job.waited = event.get("waited", 0)
        job.waited_for = self._cause_of_wait(job, event.get("waited_for", "slot"))
        if task.sent_back_by and (job.phase == "plan" or event.get("item") == FIX):
            job.fixes_for = tuple(dict.fromkeys(task.sent_back_by))
            task.sent_back_by = []
            task.end_holds(at)
        task.jobs.append(job)
        self._open[job.id] = job
        self._count_slots(at)

    def _cause_of_wait(self, job: JobPeriod, recorded: str) -> tuple[str, str]:
        """The journal says "slot" whenever there was no other cause, and does not say which limit it was."""
        if recorded == "provider limit":
            return recorded, job.agent
        if recorded != "slot":
            return recorded, ""
        if limit := self.limit_reached(job.start - job.waited):
            return "slot", limit
        if job.waited >= 1:
            # Too long for the scheduler's own work. The count of slots misses a task that holds one between its jobs.
            return "slot", "limits.tasks"
        return "host", ""

    def _finish_job(self, name: str, at: float, event: Facts) -> None:
        outcome = event["outcome"]
        answer = outcome.get("answer", {})
        fault = answer.get("fault", {}).get("kind")
        if not fault and event.get("collided"):
            fault = "collided"
        job = self._close_job(event["job"], at, outcome, fault or event.get("verdict", "pass"))
        job.cost = answer.get("usage", {}).get("cost")
        self._count_slots(at)
        if not fault and (job.phase == "review" or job.result != "pass"):
            findings = event.get("findings", [])
            self.tasks[name].add_verdict(GivenVerdict(name, event["node"], job.result, findings, at, by_host=False))

    def _close_job(self, job_id: str, at: float, outcome: Facts, result: str) -> JobPeriod:
        job = self._open.pop(job_id)
        job.worker = outcome.get("worker")
        job.result = result
        job.end = at
        if self.halts and self.halts[-1].label == _NO_COORDINATOR and self.halts[-1].start >= job.start:
            # A job that ended while the run had no coordinator is only journalled after the resume.
            job.end = min(at, job.start + outcome.get("seconds", 0))
        return job

    def _count_slots(self, at: float) -> None:
        calls = [job for job in self._open.values() if job.phase != "gate"]
        at_work = {job.tasks[0] for job in calls if job.phase != "audit"}
        counted = [task for task in at_work if not self.tasks[task].added_by_host]
        self._note_use("limits.agents", len(calls), self.limits.agents, at)
        self._note_use("limits.tasks", len(counted), self.limits.tasks, at)

    def _note_use(self, name: str, used: int, limit: int | None, at: float) -> None:
        if used >= (limit or 1):
            self._full_until[name] = NOT_ENDED
        else:
            self._full_until[name] = min(self._full_until[name], at)
