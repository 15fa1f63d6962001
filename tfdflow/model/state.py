"""A task's state, folded from its events.

A result counts only for the commit and plan that it was recorded on. The fold keeps that true in one way:
whenever a plan or implement node produces something, the results of every node after it are cleared.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from tfdflow.model import events
from tfdflow.model.calls import Fault, Session
from tfdflow.model.globs import matching
from tfdflow.model.jobs import HeldBack
from tfdflow.model.replies import FIX, Finding, Plan, Topic, Verdict, WorkItem
from tfdflow.model.workflow import Workflow

type Key = tuple[str, str]
"""A node and an item, which is empty where the node does not fan out."""
WHOLE_TASK = WorkItem(id="work", title="The whole task")
COUNTED_FAULTS = ("crash", "timeout", "unreadable", "mismatch")


@dataclass(frozen=True)
class Result:
    verdict: Verdict = "pass"
    reply: dict[str, Any] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()
    commit: str | None = None
    """What the job started from."""
    plan: Plan | None = None
    """The plan that it was given."""


@dataclass
class TaskState:
    spec: events.Task
    workflow: Workflow
    base: str | None = None
    head: str | None = None
    changed: set[str] = field(default_factory=set)
    plan: Plan | None = None
    plan_reply: dict[str, Any] = field(default_factory=dict)
    """The recorded reply that `plan` was read from, in which a feature may keep more."""
    owners: dict[str, str] = field(default_factory=dict)
    """Who is accountable for each work item, if the plan says so.

    An owner writes only in its own items' scopes, is started just once for each step, and never continues a
    conversation. When the work is sent back, each owner has a turn at the findings.
    """
    authors: set[str] = field(default_factory=set)
    """The owners under every plan that has had a file changed."""
    fix_turn: int = 0
    """How many owners have had their turn at what was sent back."""
    results: dict[str, dict[str, Result]] = field(default_factory=lambda: defaultdict(dict))
    earlier: dict[Key, Result] = field(default_factory=dict)
    """Cleared results, for a repeat review to start from."""
    rounds: Counter[str] = field(default_factory=Counter)
    attempts: Counter[Key] = field(default_factory=Counter)
    faults: dict[Key, list[Fault]] = field(default_factory=dict)
    """Since the last success."""
    open_jobs: dict[Key, events.JobStarted] = field(default_factory=dict)
    proposals: list[dict[str, Any]] = field(default_factory=list)
    """Follow-up work, from every reply."""
    dropped: set[str] = field(default_factory=set)
    """Paths whose edits were off limits, out of scope or in a submodule."""
    conversations: dict[tuple[str, str], tuple[str | None, Session]] = field(default_factory=dict)
    """For a node and its agent: the worktree and the session of the last call."""
    in_series: bool = False
    fixes: int = 0
    assumed: dict[str, int] = field(default_factory=dict)
    waits_for: set[str] = field(default_factory=set)
    conflicts: tuple[str, ...] = ()
    """Files that are in conflict at `head`."""
    conflicted_at: str | None = None
    """The merge that left them so. Its first parent is the task's own side."""
    one_sided: set[str] = field(default_factory=set)
    """Files in which a conflict was settled by losing one side, which the operator must approve."""
    not_committed: list[str] = field(default_factory=list)
    """What builders left that could not be committed, until it is sent back to them."""
    held_back: list[HeldBack] = field(default_factory=list)
    repairing: set[str] = field(default_factory=set)
    """Files in which another landing forced a repair."""
    rewordings: list[str] = field(default_factory=list)
    """Each change to the task's text since work on it began."""
    starts_over: bool = False
    """Its text has changed, and the jobs that were given the old one have not all ended yet."""
    notes: list[str] = field(default_factory=list)
    holds: dict[str, events.Held] = field(default_factory=dict)
    approved: set[str] = field(default_factory=set)
    version: int = 0
    """Goes up with each new plan, edit or rejection, so that no approval outlives what it was given for."""
    answered: set[str] = field(default_factory=set)
    parked: events.Parked | None = None
    branch: events.BranchKept | None = None
    request: events.Requested | None = None
    landings: list[str] = field(default_factory=list)
    landed: str | None = None
    closed: events.Closed | None = None

    @property
    def id(self) -> str:
        return self.spec.id

    @property
    def started(self) -> bool:
        return bool(self.attempts or self.open_jobs or self.head)

    @property
    def work_items(self) -> list[WorkItem]:
        return (self.plan.items if self.plan else None) or [WHOLE_TASK]

    @property
    def is_open(self) -> bool:
        return not self.landed and not self.closed

    @property
    def _turns(self) -> list[str]:
        return list(dict.fromkeys(self.owners.values()))

    def owner_of(self, item: str) -> str | None:
        """Who builds a work item, or has the next turn at a fix. None if the plan names no owners."""
        if item == FIX and self.owners:
            return self._turns[self.fix_turn]
        return self.owners.get(item)

    def replies(self, nodes: Iterable[str]) -> list[dict[str, Any]]:
        return [result.reply for name in nodes for result in self.results[name].values()]

    def subjects(self, name: str) -> dict[str, Topic | None]:
        """What a node fans out over, by item."""
        each = self.workflow.fans_out[name]
        if each == "item":
            return {item.id: item for item in self.work_items}
        if each == "topic":
            replies = self.replies(self.workflow.of_phase("plan", self.workflow.before[name]))
            topics: list[Any] = next((reply["topics"] for reply in replies if reply.get("topics")), [])
            return {topic["id"]: Topic(**topic) for topic in topics}
        return {WHOLE_TASK.id: WHOLE_TASK} if name in self.workflow.builders else {"": None}

    def applies(self, name: str) -> bool:
        when = self.workflow.nodes[name].when
        if not when:
            return True
        replies = self.replies(self.workflow.before[name])
        return any(when.asked in reply.get("asks", ()) for reply in replies) or bool(matching(when.paths, self.changed))

    def refusals(self, name: str) -> list[Result]:
        advisory = self.workflow.nodes[name].advisory
        return [] if advisory else [result for result in self.results[name].values() if result.verdict != "pass"]

    def passed(self, name: str) -> bool:
        return not self.applies(name) or (
            self.subjects(name).keys() <= self.results[name].keys() and not self.refusals(name)
        )

    def sent_back_to(self, target: str) -> list[str]:
        return [name for name, node in self.workflow.nodes.items() if node.revise == target and self.refusals(name)]

    @property
    def implemented(self) -> bool:
        """Its work is whole and nothing has been sent back, so others may plan on it."""
        builders = self.workflow.builders
        at_rest = self.head is not None and not self.parked and not self.closed and not self.starts_over
        return at_rest and all(self.passed(name) and not self.sent_back_to(name) for name in builders)

    def apply(self, event: events.Event) -> None:
        match event:
            case events.HeadMoved():
                self.base, self.head = event.base, event.head
                self.conflicts = (*self.conflicts, *event.conflicts)
                if event.conflicts:
                    self.conflicted_at = event.head
            case events.Assumed():
                self.assumed = event.fixes
            case events.JobStarted():
                self.open_jobs[event.node, event.item] = event
            case events.JobFinished():
                self._finish(event)
            case events.Ruled():
                result = Result(event.verdict, {"summary": event.evidence}, event.findings, self.head)
                self._settle(event.node, "", result, counts=not event.forced)
                self.repairing.update(event.conflicts)
                self.answered.update(event.answered)
                if event.objected:
                    self.not_committed = []
            case events.Reset():
                self._clear(self._from(event.nodes))
                self.assumed = {}
            case events.Held():
                self.holds[event.node] = event
            case events.Parked():
                self.parked = event
            case events.BranchKept():
                self.branch = event
            case events.Landing():
                self.landings.append(event.commit)
            case events.Requested():
                self.request = event
            case events.Landed():
                self.landed, self.parked = event.commit, None
                self.closed = None  # a skip that came while the ref was moving came too late
                self._assume_passed(set(self.workflow.nodes) - set(self.workflow.of_phase("audit")))
            case events.Closed():
                self.closed, self.parked, self.holds = event, None, {}
            case events.Reworded():
                self.rewordings.append(event.difference)
                self.starts_over = True
            case _:
                self._obey(event)
        if self.starts_over and not self.open_jobs:
            self._start_over()

    def _start_over(self) -> None:
        self._unpark()
        self._clear(self.workflow.nodes)
        self.starts_over, self.assumed = False, {}
        self.fixes, self.version = self.fixes + 1, self.version + 1

    def _obey(self, event: events.Event) -> None:
        match event:
            case events.Retried():
                self._unpark()
                self._clear(self._from([event.node]) if event.node else self._dead_ends())
                self._keep_note(event.note)
            case events.Adopted():
                self._unpark()
                self.base, self.head, self.changed = event.base, event.head, set(event.changed)
                self.conflicts, self.fixes, self.version = (), self.fixes + 1, self.version + 1
                self.one_sided, self.not_committed, self.held_back = set(), [], list(event.held_back)
                built = self.workflow.builders[-1:]
                self._clear(self._from(built) - {*built, *self.workflow.item_reviews})
                if event.finished and built:
                    self._assume_passed({*built, *self.workflow.before[built[0]], *self.workflow.item_reviews})
            case events.Answered() if (hold := self.holds.get(event.node)) and hold.fingerprint == event.fingerprint:
                del self.holds[event.node]
                if event.approved:
                    self.approved.add(event.fingerprint)
                    self._keep_note(event.note)
                else:
                    self.version += 1
                    text = f"The operator rejected this ({hold.reason}). {event.note}"
                    findings = (Finding(severity="major", text=text),)
                    self._settle(event.node, "", Result("revise", {}, findings, self.head), counts=False)
            case events.Overridden():
                self._unpark()
                self._assume_passed([event.node])

    def _keep_note(self, note: str) -> None:
        if note:
            self.notes.append(note)

    def _finish(self, event: events.JobFinished) -> None:
        key, answer = (event.node, event.item), event.outcome.answer
        started = self.open_jobs.pop(key)
        self.attempts[key] += 1
        self.proposals += event.proposals
        self.dropped.update(event.outcome.dropped)
        if answer.session:
            self.conversations[event.node, event.agent] = (event.outcome.worktree, answer.session)
        else:
            self.conversations.pop((event.node, event.agent), None)
        if event.outcome.changed or self.workflow.nodes[event.node].phase == "plan":
            self.version += 1
        if event.head:
            self.head = event.head
            self.changed.update(event.outcome.changed)
            self.one_sided = self.one_sided.difference(event.outcome.changed).union(event.one_sided)
            self.not_committed += event.outcome.objections
            if event.outcome.held_back is not None:
                others = [held for held in self.held_back if held not in started.held_back]
                self.held_back = [*others, *event.outcome.held_back]
            if event.outcome.changed:
                self.authors.update(self.owners.values())
        if event.collided:
            self.in_series = True
        elif answer.fault:
            self.faults.setdefault(key, []).append(answer.fault)
        else:
            self.faults.pop(key, None)
            self._succeed(event, Result(event.verdict, answer.reply or {}, event.findings, started.commit, self.plan))

    def _succeed(self, event: events.JobFinished, result: Result) -> None:
        node = self.workflow.nodes[event.node]
        if node.phase == "plan":
            self._clear(self.workflow.after[event.node])
        elif event.item == FIX and event.verdict == "pass" and self.fix_turn + 1 < len(self._turns):
            self.fix_turn += 1  # no owner may mend another's scope, so the findings stand until each has had a turn
        elif node.phase == "implement" and event.verdict == "pass":
            # A review between work items speaks for its own item, so only its refusals are cleared.
            between = {name for name, builder in self.workflow.item_reviews.items() if builder == event.node}
            self._clear(self.workflow.after[event.node] - between)
            if event.item == FIX:
                self._clear(between, refusals_only=True)
                self.conflicts, self.fixes = (), self.fixes + 1
        self._settle(event.node, event.item, result)
        if node.plans and "items" in result.reply:
            self.plan = Plan.model_validate(result.reply)
            self.plan_reply = result.reply
            self.owners = result.reply.get("owners", {})
            if self.plan.waits_for:
                self.waits_for.update(self.plan.waits_for)
                self._clear([event.node])

    def _settle(self, name: str, item: str, result: Result, counts: bool = True) -> None:
        if result.verdict == "revise" and counts and not self.refusals(name):
            self.rounds[name] += 1
        self.results[name][item] = result

    def _from(self, names: Iterable[str]) -> set[str]:
        return {other for name in names for other in (name, *self.workflow.after[name])}

    def _clear(self, names: Iterable[str], refusals_only: bool = False) -> None:
        self.fix_turn = 0
        for name in names:
            self.holds.pop(name, None)
            for item, result in list(self.results[name].items()):
                if result.verdict != "pass" or not refusals_only:
                    self.earlier[name, item] = self.results[name].pop(item)

    def _assume_passed(self, names: Iterable[str]) -> None:
        for name in sorted(names, key=self.workflow.order.index):
            self._clear([name], refusals_only=True)
            self.results[name] = dict.fromkeys(self.subjects(name), Result()) | self.results[name]

    def _unpark(self) -> None:
        self.parked = None
        self.rounds.clear()
        self.faults.clear()

    def _dead_ends(self) -> list[str]:
        """For a plain retry. A refusal with somewhere to go is acted on, and any other is asked again."""
        stuck = [name for name, node in self.workflow.nodes.items() if self.refusals(name) and not node.revise]
        for name, results in self.results.items():
            for item, result in results.items():
                if result.verdict == "fail" and name not in stuck:
                    results[item] = Result("revise", result.reply, result.findings, result.commit)
        self._clear(stuck, refusals_only=True)
        return list(self.holds)


def fold_into(states: dict[str, TaskState], event: events.Event, workflows: Mapping[str, Workflow]) -> None:
    if isinstance(event, events.TaskAdded):
        states[event.task] = TaskState(event.spec, workflows[event.spec.workflow])
    elif event.task in states:
        states[event.task].apply(event)
