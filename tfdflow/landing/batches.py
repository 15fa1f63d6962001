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
_groups = itertools.count(1)


@dataclass(frozen=True)
class Ruling:
    result: Literal["green", "red", "conflict", "impossible"]
    words: str = ""
    commit: str = ""
    """When green, the candidate. Otherwise what it was stacked on."""
    conflicts: tuple[str, ...] = ()


@dataclass(eq=False)
class Entry:
    change: Change
    wants: Literal["check", "land", "seat", "preview"]
    """A task's gate; a landing; nothing while it is reviewed; or an early look at unfinished work."""
    priority: int = 0
    group: int = 0
    """Entries of a group are gated apart from the train: after a red batch, or a conflict within one."""
    passed_over: int = 0
    restarts: int = 0
    ruling: Ruling | None = None
    ruled: anyio.Event = field(default_factory=anyio.Event)
    candidates: dict[str, Point | Obstacle] = field(default_factory=dict)
    """By the commit beneath."""

    @property
    def waits(self) -> bool:
        return self.wants in ("check", "land")


def set_apart(entries: Iterable[Entry]) -> None:
    group = next(_groups)
    for entry in entries:
        entry.group = group


def split(entries: list[Entry]) -> None:
    """After a red batch: landings apart from checks, or else in halves."""
    landings, checks = ([entry for entry in entries if entry.wants == wants] for wants in ("land", "check"))
    half = (len(entries) + 1) // 2
    for part in (landings, checks) if landings and checks else (entries[:half], entries[half:]):
        set_apart(part)


def batches(entries: list[Entry]) -> list[list[Entry]]:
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


def served_by(batch: list[Entry]) -> list[Entry]:
    """Those whose wait a pass would end."""
    return [entry for entry in batch if entry.wants == "check"] or [entry for entry in batch if entry.wants == "land"]


def urgency(batch: list[Entry]) -> tuple[bool, int]:
    return max(((entry.passed_over >= PATIENCE, entry.priority) for entry in served_by(batch)), default=(False, 0))


def gives_way(serving: list[Entry], progress: float, wanted: list[Entry]) -> bool:
    """Whether a gate that is `progress` through its usual time should be cut short for another batch."""
    if any(entry.restarts >= RESTARTS for entry in serving):
        return False
    takes_them_along = set(serving) < set(served_by(wanted))
    outranked = max(entry.priority for entry in served_by(wanted)) > max(entry.priority for entry in serving)
    return (takes_them_along and progress < YOUNG) or (outranked and progress < RIPE)


def spare_batches(entries: list[Entry]) -> list[list[Entry]]:
    """What is worth gating when nobody waits: the train as it will probably land, then unfinished work."""
    train = [entry for entry in entries if entry.wants in ("seat", "land") and not entry.group]
    return [*filter(None, [train]), *([entry] for entry in entries if entry.wants == "preview")]
