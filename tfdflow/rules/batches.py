"""Which waiting changes are gated together, and which batch goes first. No I/O.

Entries stand in the order in which they came: the *train*. A task that passed its gate keeps its seat while it is
reviewed, and later gates run on top of it. So the tree that it finally lands on has usually been gated already.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

import anyio

from tfdflow.landing.candidates import Change, Obstacle, Point

PATIENCE = 2
"""How often an entry gives way to more urgent ones before it goes first."""
RESTARTS = 3
"""How often the gate that an entry waits for may be cut short."""
YOUNG = 0.25
"""Up to this share of its usual time, a gate is restarted to take in latecomers."""
RIPE = 0.7
"""Up to this share, a gate gives way to a task with a longer path ahead of it."""
MISLED = 2
"""How often a red gate's output may point away from an entry before it is no longer believed."""
_groups = itertools.count(1)


@dataclass(frozen=True)
class Ruling:
    result: Literal["green", "red", "conflict", "impossible"]
    words: str = ""
    commit: str = ""
    """When green, the candidate. Otherwise what it was stacked on."""
    conflicts: tuple[str, ...] = ()


@dataclass(eq=False)
class QueueEntry:
    change: Change
    wants: Literal["check", "land", "seat", "preview"]
    """A task's gate; a landing; nothing while it is reviewed; or an early look at unfinished work."""
    priority: int = 0
    group: int = 0
    """Entries of a group are gated apart from the train: after a red batch, or a conflict within one."""
    other_half: list[QueueEntry] = field(default_factory=list)
    """The rest of the red batch that its group came from."""
    excused: int = 0
    failed_on: Point | None = None
    """What it was red on, alone. It is tried there again, wherever the tip goes meanwhile."""
    passed_over: int = 0
    due: float | None = None
    """When its ruling is expected, on the monotonic clock."""
    restarts: int = 0
    ruling: Ruling | None = None
    ruled: anyio.Event = field(default_factory=anyio.Event)
    candidates: dict[str, Point | Obstacle] = field(default_factory=dict)
    """By the commit beneath."""

    @property
    def waits(self) -> bool:
        return self.wants in ("check", "land")

    def seat(self) -> None:
        self.wants, self.other_half, self.failed_on = "seat", [], None
        self.group = self.excused = self.passed_over = self.restarts = 0


def set_apart(entries: Iterable[QueueEntry]) -> None:
    group = next(_groups)
    for entry in entries:
        entry.group, entry.other_half = group, []


def split(entries: list[QueueEntry], output: str) -> list[QueueEntry]:
    """Regroup a red batch so that the next gates find the culprit. Returns the entries under suspicion.

    Nobody is blamed on a guess: the guesses only choose what is gated next.
    """
    named = [entry for entry in entries if any(path in output for path in entry.change.paths)]
    if 0 < len(named) < len(entries) and all(entry.excused < MISLED for entry in entries):
        for entry in entries:
            entry.excused += 1
            if entry in named:
                set_apart([entry])
        return named
    landings, checks = ([entry for entry in entries if entry.wants == wants] for wants in ("land", "check"))
    _halve(checks or landings)  # landings have passed a gate before, so the checks are the likelier
    return entries


def _halve(entries: list[QueueEntry]) -> None:
    middle = (len(entries) + 1) // 2
    halves = entries[:middle], entries[middle:]
    for half, other in zip(halves, reversed(halves), strict=True):
        set_apart(half)
        for entry in half:
            entry.other_half = other


def infer(entry: QueueEntry, *, green: bool) -> None:
    """One half's result speaks for the other: it holds the culprit, or else it is no more suspect than the train."""
    others = [other for other in entry.other_half if entry in other.other_half]
    if green:
        _halve(others)
    else:
        for other in others:
            other.group, other.other_half = 0, []


def batches(entries: list[QueueEntry]) -> list[list[QueueEntry]]:
    """The batches that someone waits for, most urgent first."""
    groups = defaultdict(list)
    for entry in entries:
        if entry.wants != "preview":
            groups[entry.group].append(entry)
    train = groups.pop(0, [])
    # A landing needs a pass on its own exact tree, so landings are also offered without the rest of the train.
    offers = [[entry for entry in train if entry.wants == "land"], *groups.values()]
    if any(entry.wants == "check" for entry in train):
        offers.append(train)
    return sorted(filter(None, offers), key=urgency, reverse=True)


def served_by(batch: list[QueueEntry]) -> list[QueueEntry]:
    """Those whose wait a pass would end."""
    return [entry for entry in batch if entry.wants == "check"] or [entry for entry in batch if entry.wants == "land"]


def urgency(batch: list[QueueEntry]) -> tuple[bool, int, bool]:
    """On paths of equal length a check goes first, since its reviews are still ahead of it."""
    claims = ((entry.passed_over >= PATIENCE, entry.priority, entry.wants == "check") for entry in served_by(batch))
    return max(claims, default=(False, 0, False))


def gives_way(serving: list[QueueEntry], progress: float, wanted: list[QueueEntry]) -> bool:
    """Whether a gate that is `progress` through its usual time should be cut short for another batch."""
    if any(entry.restarts >= RESTARTS for entry in serving):
        return False
    takes_them_along = set(serving) < set(served_by(wanted))
    theirs, ours = urgency(wanted), urgency(serving)
    outranked = theirs[1] > ours[1] and theirs > ours
    return (takes_them_along and progress < YOUNG) or (outranked and progress < RIPE)


def spare_batches(entries: list[QueueEntry]) -> list[list[QueueEntry]]:
    """What is worth gating when nobody waits: the train as it will probably land, then unfinished work."""
    train = [entry for entry in entries if entry.wants in ("seat", "land") and not entry.group]
    return [*filter(None, [train]), *([entry] for entry in entries if entry.wants == "preview")]
