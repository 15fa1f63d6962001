"""Building on work that has not landed.

There is one way to do it: candidates are stacked on the tip, each on the one before. The landing queue stacks whatever
waits for a gate. A task stacks the work of the tasks that it needs, to plan ahead or to open a pull request on it.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from tfdflow.model.changes import Obstacle, Point
from tfdflow.model.graph import TaskGraph
from tfdflow.model.state import TaskState

type Built = dict[str, Point | Obstacle]
"""What became of one piece of work on each commit that it was tried on."""


@dataclass
class Stack[Work]:
    points: dict[Work, Point] = field(default_factory=dict)
    """Lowest first."""
    obstacles: dict[Work, Obstacle] = field(default_factory=dict)
    """Work that does not fit where it came. What follows it is stacked without it."""
    unbuilt: tuple[Work, Point] | None = None
    """The next candidate to ask git for, and what to build it on. Until there is none, the stack is incomplete."""

    @property
    def top(self) -> Point:
        return next(reversed(self.points.values()))


def stack_up[Work](works: Iterable[Work], onto: Point, built: Mapping[Work, Built]) -> Stack[Work]:
    """As far as the candidates that are `built` already allow."""
    stack: Stack[Work] = Stack()
    for work in works:
        candidate = built[work].get(onto.commit) if work in built else None
        if candidate is None:
            stack.unbuilt = work, onto
            break
        if isinstance(candidate, Obstacle):
            stack.obstacles[work] = candidate
        else:
            stack.points[work] = onto = candidate
    return stack


@dataclass(frozen=True)
class UnlandedWork:
    task: str
    base: str
    head: str
    is_published: bool
    """`head` is in a pull request, so whatever is built on it must descend from that very commit."""


def tasks_beneath(graph: TaskGraph, task: str) -> list[TaskState | None]:
    """Each unlanded task that this one needs, however indirectly, lowest first. None for one that is given up."""
    if not (open_needs := graph.open_needs(task)):
        return []
    others = [graph.state(need) for need in graph.with_open_needs(open_needs)]
    return [other if other and not other.closed else None for other in others if not (other and other.landed)]


def work_beneath(graph: TaskGraph, task: str, *, published: bool) -> list[UnlandedWork] | None:
    """None if one of those tasks has no work yet or, where only `published` work will do, no pull request."""
    beneath = []
    for other in tasks_beneath(graph, task):
        if other and published and other.request:
            beneath.append(UnlandedWork(other.id, other.request.onto, other.request.commit, is_published=True))
        elif other and not published and other.base and other.head:
            beneath.append(UnlandedWork(other.id, other.base, other.head, is_published=False))
        else:
            return None
    return beneath
