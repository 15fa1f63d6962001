"""What the landing queue knows, and what tasks can ask of it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from tfdflow.model.changes import Change, Point
from tfdflow.rules.unlanded import Built

type Purpose = Literal["base", "check", "land", "early"]

TRAIN = 0
"""The group of the entries that are under no suspicion."""


@dataclass(frozen=True, eq=False)
class QueueEntry:
    change: Change
    wants: Literal["check", "land", "seat", "preview"]
    """A task's gate; a landing; only to keep its place while it is reviewed; or an early look at unfinished work."""
    priority: int = 0
    """The number of tasks on the longest path that starts with it."""
    due: float | None = None
    """When its ruling is expected."""
    group: int = TRAIN
    """Each other group is gated apart from the train: after a red batch, or a conflict within one."""
    failed_on: Point | None = None
    """What it was red on, alone. It is tried there again, wherever the tip goes meanwhile."""
    guesses: int = 0
    """How often a red batch that held it was split by the file names in the gate's output."""
    passed_over: int = 0
    """How many gates have started for others while it waited."""
    restarts: int = 0
    """How often the gate that it waits for was cut short."""

    @property
    def task(self) -> str:
        return self.change.task

    @property
    def waits(self) -> bool:
        return self.wants in ("check", "land")


@dataclass(frozen=True)
class GateRun:
    tree: str
    commit: str
    purpose: Purpose
    began: float
    changes: tuple[Change, ...] = ()
    """Empty for a gate on the base, and for one that was started before a crash."""
    is_cancelled: bool = False


@dataclass
class Queue:
    tip: Point
    slots: int
    """How many trees may be gated at a time."""
    base_in_doubt: bool
    """Nothing else is gated until the tip has passed: at launch, and before a task is blamed on an untested tip."""
    base_is_green: bool = False
    usual_seconds: float = 0
    """How long the last green gate took."""

    entries: dict[str, QueueEntry] = field(default_factory=dict)
    """By task, in the order in which they came."""
    candidates: dict[Change, Built] = field(default_factory=dict)
    repairs: dict[str, set[str]] = field(default_factory=dict)
    """Oldest first: each task under repair, with the files in which others must let it land before them."""
    other_half: dict[int, int] = field(default_factory=dict)
    """For each group that is one half of a red batch, the other half."""
    last_group: int = TRAIN

    gates: dict[str, GateRun] = field(default_factory=dict)
    """Those under way, by tree."""
    passed: dict[str, str] = field(default_factory=dict)
    """What the gates said, for each tree that is known to be green."""
    failures: dict[str, list[str]] = field(default_factory=dict)
    """The output of each red gate, by tree."""
    early_failures: dict[str, str] = field(default_factory=dict)
    """By task: the output of a red gate on its unfinished work, for its next builder."""

    lock: Literal["free", "busy", "held", "held since the fetch"] = "free"
    """The host lock. "busy" means that another run had it when this one last tried."""
    tip_may_have_moved: bool = False
    tip_is_new: bool = True
    """The scheduler has yet to compare the run's tasks with the tip. The run's own ticks call for no comparison."""
    waits_for_git: bool = False
    """One git action is under way at a time, and nothing more is decided until its result is in."""
    draining: bool = False
    """The run is stopping, so no gate starts."""
    failed: bool = False
    """It has met an error that stops the run, so it only winds down."""

    @property
    def is_busy(self) -> bool:
        return self.waits_for_git or bool(self.gates)

    @property
    def has_the_lock(self) -> bool:
        return self.lock in ("held", "held since the fetch")

    def ask(self, change: Change, wants: Literal["check", "land"], priority: int, now: float) -> None:
        """Have a change gated or landed. If it has a seat and is still the same work, it keeps its place."""
        entry = self.entries.get(change.task)
        if not entry or entry.wants != "seat" or not entry.change.is_same_work(change):
            self.unseat(change.task)
            entry = self.entries[change.task] = QueueEntry(change, wants)
        due = now if wants == "land" else None  # most landings need no gate, as their tree has passed already
        self.update(entry, wants=wants, priority=priority, due=due)
        if change.onto:
            self.set_apart([entry])
        self.early_failures.pop(change.task, None)

    def preview(self, change: Change) -> None:
        """Have unfinished work gated if a slot is spare."""
        self.unseat(change.task)
        self.entries[change.task] = QueueEntry(change, "preview")

    def unseat(self, task: str) -> None:
        """The task's work is about to change. If it is under repair, it keeps its claim on those files."""
        if entry := self.entries.pop(task, None):
            self.candidates.pop(entry.change, None)

    def withdraw(self, task: str) -> None:
        self.unseat(task)
        self.early_failures.pop(task, None)
        self.repairs.pop(task, None)

    def due_within(self, seconds: float, now: float) -> list[str]:
        """The tasks whose ruling is expected that soon, or is no more overdue than that."""
        return [task for task, entry in self.entries.items() if entry.due and abs(entry.due - now) < seconds]

    def entries_for(self, changes: Iterable[Change]) -> list[QueueEntry]:
        """Without the changes that have been withdrawn or replaced meanwhile."""
        return [entry for change in changes if (entry := self.entries.get(change.task)) and entry.change is change]

    def update(self, entry: QueueEntry, **fields: Any) -> None:
        self.entries[entry.task] = replace(self.entries[entry.task], **fields)

    def set_apart(self, entries: Iterable[QueueEntry]) -> int:
        """Put the entries in a new group of their own, and return it."""
        self.last_group += 1
        for entry in entries:
            self.update(entry, group=self.last_group)
        return self.last_group

    def reserved_before(self, entry: QueueEntry) -> set[str]:
        """The files in which tasks that were sent for repair before this one must land first."""
        reserved: set[str] = set()
        for task, paths in self.repairs.items():
            if task == entry.task:
                break
            reserved |= paths
        return reserved

    def free_entries(self) -> list[QueueEntry]:
        """A task under repair keeps its place: whatever could conflict with it again is checked, but may not land."""
        if not self.repairs:
            return list(self.entries.values())
        return [
            entry
            for entry in self.entries.values()
            if entry.wants == "check" or entry.change.paths.isdisjoint(self.reserved_before(entry))
        ]
