"""What the scheduler knows besides the tasks' own states. All of it can be made again from the sidecar."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from tfdflow.model.config import Binding
from tfdflow.model.graph import TaskGraph
from tfdflow.model.run_settings import RunSettings
from tfdflow.model.state import Key, TaskState
from tfdflow.rules.agents import AgentPauses
from tfdflow.rules.budget import Budget
from tfdflow.rules.queue.state import Queue
from tfdflow.rules.scheduler.slots import Slots

BAD_ENVIRONMENT = 2
INTERRUPTED = 130


class StepId(NamedTuple):
    task: str
    node: str
    item: str

    @property
    def key(self) -> Key:
        return self.node, self.item


class Waiting(NamedTuple):
    """Of a call that is ready and has not started."""

    since: float
    what_for: Literal["slot", "provider limit"] = "slot"


@dataclass(frozen=True)
class Halt:
    """Why a run starts nothing more, and the exit status that follows."""

    status: int
    reason: str


@dataclass
class Schedule:
    settings: RunSettings
    graph: TaskGraph
    queue: Queue
    budget: Budget
    pauses: AgentPauses
    known: set[str]
    """Every task that the run has had, those that are over included."""
    claimed: dict[str, str]
    """The tasks that other runs have, each with its run."""
    own_binding: Callable[[TaskState, Key], Binding | None] = lambda state, key: None
    """A pure function with which a feature names a step's agent, in place of the config."""

    halt: Halt | None = None
    paused: bool = False
    """By the operator."""
    outage: str = ""
    """Git's words, while the remote does not answer."""
    refusal: str | None = None
    """Why a ready step was last kept from starting, if waiting will not help."""
    waits_for_a_provider: bool = False

    slots: Slots[StepId] = field(init=False)
    waiting: dict[StepId, Waiting] = field(default_factory=dict)
    running: dict[str, set[Key]] = field(default_factory=dict)
    """By task: the steps that are under way."""
    calls: set[StepId] = field(default_factory=set)
    """Those of them that run an agent or a command. The host performs the others itself."""
    concluding: set[str] = field(default_factory=set)
    """Tasks that are about to be parked or closed, once their work is on a branch."""
    awaiting_base: set[str] = field(default_factory=set)
    """Tasks that may build as soon as the base is known to be green."""

    # A run may have thousands of tasks, so only those that something has happened to are looked at again.
    changed: dict[str, None] = field(default_factory=dict)
    """In the order in which they changed."""
    edges_changed: bool = True
    seen_by_dependants: dict[str, tuple[object, ...]] = field(default_factory=dict)
    unreported: set[str] = field(default_factory=set)
    """Tasks whose status in the reports may be out of date."""

    def __post_init__(self) -> None:
        limits = self.settings.config.limits
        self.slots = Slots(limits.tasks or 1, limits.agents or 1)

    def look_at(self, tasks: Iterable[str]) -> None:
        self.changed.update(dict.fromkeys(tasks))

    def stop(self, halt: Halt) -> None:
        """The jobs under way finish and are journalled, and none starts. The first reason stands."""
        self.halt = self.halt or halt
        self.queue.draining = True

    def step_ended(self, step: StepId) -> None:
        self.running[step.task].remove(step.key)
        if not self.running[step.task]:
            del self.running[step.task]
        self.calls.discard(step)
        self.slots.vacate(step)
        self.look_at([step.task])

    def concluded(self, task: str) -> None:
        self.concluding.discard(task)
        self.look_at([task])

    def claim_refused(self, step: StepId, other_run: str) -> None:
        """Another run took the task first, so the step did not start."""
        self.claimed[step.task] = other_run
        self.budget.begun.discard(step.task)
        self.step_ended(step)

    def claims_seen(self, claimed: dict[str, str]) -> None:
        """A task that another run has let go of is free to start, or else it has landed."""
        if claimed != self.claimed:
            self.look_at(sorted(claimed.keys() ^ self.claimed.keys()))
            self.claimed = claimed
            self.look_at_the_tip()

    def look_at_the_tip(self) -> None:
        if not self.halt:
            self.queue.tip_may_have_moved = True
