"""When things happened in a run. It reads each event once, so a live page pays only for what is new.

Bodies are read as plain JSON, in which a field that has its default is absent.
"""

import json
import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tfdflow.model.config import Limits
from tfdflow.model.replies import FIX
from tfdflow.sidecar.database import Database

OPEN = math.inf
"""The end of something that has not ended."""
GATE_PURPOSES = {"base": "base gate", "check": "gate", "land": "landing gate", "early": "early gate"}


@dataclass(slots=True)
class Stretch:
    label: str
    start: float
    end: float = OPEN


@dataclass(slots=True, kw_only=True)
class Job(Stretch):
    """A call, a command or a gate."""

    id: str
    phase: str
    tasks: list[str]
    agent: str = ""
    worker: str | None = None
    result: str = ""
    cost: float | None = None
    waited: float = 0
    waited_for: tuple[str, str] = ("host", "")
    """The cause, and which limit or agent."""
    mends: tuple[str, ...] = ()
    """The nodes that sent the work back to this job."""


class Ruling(NamedTuple):
    task: str
    node: str
    verdict: str
    findings: list[dict[str, str]]
    at: float
    by_host: bool


@dataclass
class Life:
    """One task's part of the history."""

    added: float
    hosted: bool = False
    jobs: list[Job] = field(default_factory=list)
    gates: list[Job] = field(default_factory=list)
    holds: list[Stretch] = field(default_factory=list)
    """Waits for a person: an approval, a parking or a pull request."""
    rulings: list[Ruling] = field(default_factory=list)
    sent_back_by: list[str] = field(default_factory=list)
    changed: float = 0
    ended: float = OPEN
    commit: str | None = None


class History:
    def __init__(self, run: str, limits: Limits) -> None:
        self.run, self.limits = run, limits
        self.lives: dict[str, Life] = {}
        self.gates: list[Job] = []
        self.gating: list[Stretch] = []
        """While at least one gate ran."""
        self.halts: list[Stretch] = []
        """While the run was paused, stopped or without a coordinator."""
        self.conflicts: Counter[str] = Counter()
        self.stopping = False
        self.last_at = 0.0
        self._seen = 0
        self._open: dict[str, Job] = {}
        self._full_until: dict[str, float] = defaultdict(float)

    @property
    def running(self) -> list[Job]:
        return list(self._open.values())

    def jobs(self) -> list[Job]:
        return [*self.gates, *(job for life in self.lives.values() for job in life.jobs)]

    def catch_up(self, database: Database) -> None:
        query = "SELECT seq, task, kind, at, body FROM events WHERE seq > ? AND +run = ? ORDER BY seq"
        for seq, task, kind, at, body in database.sql.execute(query, (self._seen, self.run)):
            self._seen = seq
            if kind in ("Noted", "NotesReviewed"):
                continue
            if task:
                self._of_task(task, kind, at, json.loads(body))
            else:
                self._of_run(kind, at, json.loads(body))
            self.last_at = at

    def limit_reached(self, since: float) -> str | None:
        """The limit on calls that was last in the way, if one has been since then."""
        limit = max(("limits.agents", "limits.tasks"), key=self._full_until.__getitem__)
        return limit if self._full_until[limit] > since else None

    def _of_run(self, kind: str, at: float, body: dict[str, Any]) -> None:
        if kind == "GateStarted":
            label, tasks = GATE_PURPOSES[body.get("purpose", "check")], body.get("tasks", [])
            if not any(job.phase == "gate" for job in self._open.values()):
                self.gating.append(Stretch("", at))
            gate = self._open[body["job"]] = Job(label, at, id=body["job"], phase="gate", tasks=tasks)
            self.gates.append(gate)
            for task in tasks:
                self.lives[task].gates.append(gate)
        elif kind == "GateFinished" and body["job"] in self._open:
            self._finish(body["job"], at, body, body["result"])
            if not any(job.phase == "gate" for job in self._open.values()):
                self.gating[-1].end = at
        elif kind == "OperatorAsked" and body["to"].startswith("stop"):
            self.stopping = True
            self._halt("the run was stopped", at)
        elif kind == "RunChanged":
            self.stopping = False
            if body["state"] != "running":
                self._halt(f"the run was {body['state']}", at)
            elif body.get("reason") == "resumed":  # a crash leaves no event of its own
                self._halt("the run had no coordinator", self.last_at)
            if body["state"] == "running" and self.halts:
                self.halts[-1].end = min(self.halts[-1].end, at)

    def _halt(self, label: str, at: float) -> None:
        if not self.halts or self.halts[-1].end != OPEN:
            self.halts.append(Stretch(label, at))

    def _of_task(self, task: str, kind: str, at: float, body: dict[str, Any]) -> None:
        if kind == "TaskAdded":
            self.lives[task] = Life(at, hosted=body["spec"].get("origin") == "host")
        if not (life := self.lives.get(task)):
            return
        life.changed = at
        if kind == "JobStarted":
            self._start(task, life, at, body)
        elif kind == "JobFinished":
            outcome = body["outcome"]
            answer = outcome.get("answer", {})
            fault = answer.get("fault", {}).get("kind") or ("collided" if body.get("collided") else "")
            job = self._finish(body["job"], at, outcome, fault or body.get("verdict", "pass"))
            job.cost = answer.get("usage", {}).get("cost")
            self._count_slots(at)
            if not fault and (job.phase == "review" or job.result != "pass"):
                self._rule(life, Ruling(task, body["node"], job.result, body.get("findings", []), at, False))
        elif kind == "Ruled":
            self._rule(life, Ruling(task, body["node"], body["verdict"], body.get("findings", []), at, True))
            self.conflicts.update(body.get("conflicts", ()))
        elif kind in ("Held", "Parked", "Requested"):
            labels = {"Held": f"approval of {body.get('node')}", "Parked": "parked", "Requested": "pull request"}
            life.holds.append(Stretch(labels[kind], at))
        elif kind == "Answered":
            _release(life, at, f"approval of {body['node']}")
            if not body["approved"]:
                findings = [{"severity": "major", "text": body.get("note") or "The operator rejected this."}]
                self._rule(life, Ruling(task, body["node"], "revise", findings, at, True))
        elif kind in ("Retried", "Adopted", "Overridden", "Landed", "Closed"):
            _release(life, at)
            if kind in ("Landed", "Closed"):
                life.ended, life.commit = min(life.ended, at), body.get("commit", life.commit)

    def _start(self, task: str, life: Life, at: float, body: dict[str, Any]) -> None:
        label, agent = f"{body['node']} {body.get('item', '')}".strip(), body.get("agent", "")
        job = Job(label, at, id=body["job"], phase=body["phase"], tasks=[task], agent=agent)
        job.waited = body.get("waited", 0)
        if (cause := body.get("waited_for", "slot")) != "slot":
            job.waited_for = cause, agent if cause == "provider limit" else ""
        elif (limit := self.limit_reached(at - job.waited)) or job.waited >= 1:  # less is the scheduler's own time
            job.waited_for = "slot", limit or "limits.tasks"  # a task may hold its slot with no agent at work
        if life.sent_back_by and (job.phase == "plan" or body.get("item") == FIX):
            job.mends, life.sent_back_by = tuple(dict.fromkeys(life.sent_back_by)), []
            _release(life, at)
        life.jobs.append(job)
        self._open[job.id] = job
        self._count_slots(at)

    def _finish(self, name: str, at: float, outcome: dict[str, Any], result: str) -> Job:
        job = self._open.pop(name)
        job.worker, seconds = outcome.get("worker"), outcome.get("seconds", 0)
        # A job that ended while the run had no coordinator is only journalled after the resume.
        crashed = self.halts and self.halts[-1].label.endswith("coordinator") and self.halts[-1].start >= job.start
        job.end, job.result = min(at, job.start + seconds) if crashed else at, result
        return job

    def _rule(self, life: Life, ruling: Ruling) -> None:
        life.rulings.append(ruling)
        if ruling.verdict != "pass":
            life.sent_back_by.append(ruling.node)

    def _count_slots(self, at: float) -> None:
        calls = [job for job in self._open.values() if job.phase != "gate"]
        at_work = {job.tasks[0] for job in calls if job.phase != "audit" and not self.lives[job.tasks[0]].hosted}
        for name, used, limit in (
            ("limits.agents", len(calls), self.limits.agents),
            ("limits.tasks", len(at_work), self.limits.tasks),
        ):
            self._full_until[name] = OPEN if used >= (limit or 1) else min(self._full_until[name], at)


def _release(life: Life, at: float, label: str | None = None) -> None:
    for hold in life.holds:
        if label in (None, hold.label):
            hold.end = min(hold.end, at)
