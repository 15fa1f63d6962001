"""What the landing queue deals in: a task's work, the commits that it can be stacked on, and the queue's answer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from tfdflow.model.backlog import Backlog


@dataclass(frozen=True)
class Point:
    """A commit that work can be stacked on: the target's tip, or a candidate."""

    commit: str
    tree: str
    backlog: Backlog = field(compare=False, repr=False)


@dataclass(frozen=True, eq=False)
class Change:
    """A task's work, with what the host adds to it. Each is its own key, since its functions cannot be compared."""

    task: str
    base: str
    head: str
    message: str = field(repr=False)
    paths: frozenset[str] = field(default=frozenset(), repr=False)
    edit: Callable[[Backlog], Backlog] | None = field(default=None, repr=False)
    """The tick, or new tasks. It is applied to whichever backlog lies beneath, so it never conflicts."""
    files: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    """Further files that the host writes, such as the approved plan."""
    derived: Callable[[str], Mapping[str, bytes]] | None = field(default=None, repr=False)
    """Files whose content depends on the commit beneath, which it is given."""
    onto: Point | None = field(default=None, repr=False)
    """What to build on instead of the tip, as for a stacked pull request. Such a change is gated alone."""

    def is_same_work(self, other: Change) -> bool:
        return self._work() == other._work()

    def _work(self) -> tuple[object, ...]:
        return self.task, self.base, self.head, self.message, self.paths, self.files


@dataclass(frozen=True)
class Obstacle:
    """Why a change cannot be stacked: files in conflict, or a problem that no merge would mend."""

    conflicts: tuple[str, ...] = ()
    problem: str = ""


@dataclass(frozen=True)
class Ruling:
    result: Literal["green", "red", "conflict", "impossible"]
    words: str = ""
    commit: str = ""
    """When green, the candidate. Otherwise what it was stacked on."""
    conflicts: tuple[str, ...] = ()


@dataclass(frozen=True)
class GateResult:
    green: bool
    output: str
    """What passed, or the end of what failed."""
    cancelled: bool = False
    seconds: float = 0
