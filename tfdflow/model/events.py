"""Everything that the journal records. Stored events must stay readable: add fields only with defaults."""

from typing import Any, ClassVar, Literal

from tfdflow.model.base import Data
from tfdflow.model.jobs import HeldBack, Outcome
from tfdflow.model.replies import Classification, Finding, Verdict
from tfdflow.model.text import one_line
from tfdflow.model.upgrades import upgrade_reply

EVENTS: dict[str, type[Event]] = {}
PROPOSALS_PER_REPLY = 10
RunState = Literal["running", "paused", "stopped", "waiting", "finished"]


class Event(Data):
    task: str = ""
    """Empty for an event of the whole run."""
    noteworthy: ClassVar[bool] = True
    """Whether its description belongs in the operator's notes as well as in the progress lines."""

    def __init_subclass__(cls) -> None:
        EVENTS[cls.__name__] = cls

    def describe(self) -> str:
        return ""

    def is_noteworthy(self) -> bool:
        return self.noteworthy


class Noted(Event):
    text: str
    by: Literal["host", "operator"] = "host"

    def describe(self) -> str:
        return self.text if self.by == "host" else f"operator: {self.text}"


class NotesReviewed(Event):
    pass


class RunChanged(Event):
    state: RunState
    reason: str = ""

    def describe(self) -> str:
        if self.reason == "resumed" or self.reason.startswith(self.state):
            return f"run {self.reason}"
        return f"run {self.state}" + (f": {self.reason}" if self.reason else "")


class OperatorAsked(Event):
    to: Literal["pause", "continue", "stop", "stop now"]

    def describe(self) -> str:
        return f"operator: {self.to}"


class GateStarted(Event):
    job: str
    commit: str
    key: str
    tasks: tuple[str, ...] = ()
    purpose: Literal["base", "check", "land", "early"] = "check"


class GateFinished(Event):
    job: str
    result: Literal["green", "red", "cancelled"]
    seconds: float = 0
    worker: str | None = None


class Task(Data):
    id: str
    title: str
    workflow: str
    origin: Literal["roadmap", "goal", "host"] = "roadmap"
    text: str = ""
    """A roadmap task's text is read from the roadmap instead."""
    variables: dict[str, str] = {}

    @property
    def is_listed(self) -> bool:
        """It came from the run's source, where other runs and people can see it too."""
        return self.origin == "roadmap"

    @property
    def is_the_hosts(self) -> bool:
        """The host started it to follow up on other work. It takes no task's slot, and no cap on tasks counts it."""
        return self.origin == "host"


class TaskAdded(Event):
    spec: Task


class RoadmapFollowed(Event):
    """The run's tasks are those of the roadmap at `commit`, under these names."""

    commit: str
    ids: dict[str, str | None] = {}


class Renumbered(Event):
    id: str
    """In the roadmap. The run goes on calling the task by the name that it had."""

    def describe(self) -> str:
        return f"is now {self.id} in the roadmap"


class Reworded(Event):
    """The task's text changed after work on it began, so its workflow starts over on what has been built."""

    difference: str

    def describe(self) -> str:
        return f"its text has changed, so it starts over from the work so far\n{self.difference}"


class HeadMoved(Event):
    """The host put the task's work on `base`: at its start, or merged with a newer base for a fix."""

    base: str
    head: str
    conflicts: tuple[str, ...] = ()


class Assumed(Event):
    """The task is being planned on unlanded work: each dependency with its count of fixes so far."""

    fixes: dict[str, int]


class JobStarted(Event):
    noteworthy = False
    job: str
    node: str
    item: str = ""
    phase: str
    commit: str
    role: str = ""
    agent: str = ""
    """Empty for a command."""
    model: str | None = None
    passed_over: tuple[str, ...] = ()
    """Agents earlier in the role's list that were paused or unusable."""
    ahead: bool = False
    waited: float = 0
    """Seconds between being ready and starting."""
    waited_for: Literal["slot", "provider limit", "operator"] = "slot"
    prompt_bytes: int = 0
    held_back: tuple[HeldBack, ...] = ()
    """The files that it was given back."""

    def describe(self) -> str:
        instead = f" (instead of {', '.join(self.passed_over)})" if self.passed_over else ""
        return f"{self.node} {self.item}".strip() + f": started {self.agent or 'command'}{instead}"


class JobFinished(Event):
    noteworthy = False
    job: str
    node: str
    item: str = ""
    role: str = ""
    agent: str = ""
    outcome: Outcome
    """Its reply has been validated."""
    proof: Literal["verified", "unverified", "mismatch"] = "unverified"
    verdict: Verdict = "pass"
    findings: tuple[Finding, ...] = ()
    head: str | None = None
    """The task's head once the job's edits are merged in."""
    collided: bool = False
    """Its edits conflict with a parallel item's, so it is redone in series."""
    one_sided: tuple[str, ...] = ()
    """Conflicts without markers, in which it left one side's change out."""

    @property
    def proposals(self) -> list[dict[str, Any]]:
        return list((self.outcome.answer.reply or {}).get("proposals", ()))[:PROPOSALS_PER_REPLY]

    def describe(self) -> str:
        fault = self.outcome.answer.fault
        result = f"{fault.kind}: {one_line(fault.text)}" if fault else "collided" if self.collided else self.verdict
        return f"{self.node} {self.item}".strip() + f": {result}"

    def is_noteworthy(self) -> bool:
        """A fault, unless it comes with a pause or a stop, which has a note of its own."""
        fault = self.outcome.answer.fault
        return fault is not None and fault.kind not in ("limit", "overload", "unusable", "interrupted")


class Ruled(Event):
    """The result of a node that the host performs: a gate, or a landing that did not happen."""

    noteworthy = False
    node: str
    verdict: Verdict
    findings: tuple[Finding, ...] = ()
    evidence: str = ""
    forced: bool = False
    """Another landing forced this repair, so it does not count against `rounds`."""
    conflicts: tuple[str, ...] = ()
    objected: bool = False
    """These findings are the objections to what a builder left."""
    answered: tuple[str, ...] = ()
    """Ids of the forge's comments and checks that these findings pass on."""

    def describe(self) -> str:
        return f"{self.node}: {self.verdict}" + "".join(f", {one_line(f.text, 100)}" for f in self.findings[:1])


class Reset(Event):
    """These nodes, and all after them, run again."""

    noteworthy = False
    nodes: tuple[str, ...]
    why: str
    wasted: int = 0

    def describe(self) -> str:
        return f"{', '.join(self.nodes)}: again, as {self.why}"


class Held(Event):
    """A durable wait for the operator's approval of exactly the thing with this fingerprint."""

    node: str
    reason: str
    fingerprint: str
    details: str = ""
    exact: bool = False
    """The operator must quote the fingerprint."""

    def describe(self) -> str:
        return f"waits for approval at {self.node}: {self.reason}"


class Parked(Event):
    node: str = ""
    reason: str
    evidence: str = ""

    def describe(self) -> str:
        return f"parked: {self.reason}" + (f"\n{self.evidence}" if self.evidence else "")


class BranchKept(Event):
    branch: str
    commit: str

    def describe(self) -> str:
        return f"its work is on the branch {self.branch}"


class Assessed(Event):
    classification: Classification
    reason: str
    next: str = ""
    """The arguments of the tfdflow command that acts on it."""

    def describe(self) -> str:
        return f"assessed as {self.classification}: {self.reason}"


class Landing(Event):
    """The intent to move the ref. After a crash, git says whether `commit` landed."""

    commit: str


class Requested(Event):
    """A pull request holds `commit`, built from the task's `head`."""

    number: int
    url: str
    commit: str
    head: str
    onto: str = ""

    def describe(self) -> str:
        return f"pull request {self.url}"


class Landed(Event):
    commit: str

    def describe(self) -> str:
        return f"landed as {self.commit[:10]}"


class Closed(Event):
    """Nothing more will be done for the task in this run."""

    how: Literal["done", "elsewhere", "skipped", "discarded"]
    reason: str = ""

    def describe(self) -> str:
        return f"{self.how}: {self.reason}" if self.reason else ""


class Retried(Event):
    node: str | None = None
    note: str = ""

    def describe(self) -> str:
        words = f"operator: retry from {self.node}" if self.node else "operator: retry"
        return f"{words}: {self.note}" if self.note else words


class Adopted(Event):
    """Work from outside the run becomes the task's head."""

    base: str
    head: str
    changed: tuple[str, ...]
    finished: bool = True
    """It re-enters at the gate. Otherwise the task goes on from where it stood."""
    held_back: tuple[HeldBack, ...] = ()
    """Files of the task that the adopted work still lacks."""

    def describe(self) -> str:
        return f"operator: adopted {self.head[:10]}"


class Answered(Event):
    """The operator's answer to a hold."""

    node: str
    fingerprint: str
    approved: bool
    note: str = ""

    def describe(self) -> str:
        words = f"operator: {'approved' if self.approved else 'rejected'} {self.node}"
        return f"{words}: {self.note}" if self.note else words


class Overridden(Event):
    node: str
    why: str

    def describe(self) -> str:
        return f"operator: overrode {self.node}: {self.why}"


def read_event(kind: str, body: str) -> Any:
    event = EVENTS[kind].model_validate_json(body)
    if isinstance(event, JobFinished) and event.outcome.answer.reply:
        upgrade_reply(event.outcome.answer.reply)
    return event
