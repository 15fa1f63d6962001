"""Which ready steps start now, under the limits on agents and on tasks with an agent at work. No I/O."""

from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Callable, Hashable, Mapping

type Rank = tuple[int, ...]
"""Lower goes first."""


class Slots[S: Hashable]:
    def __init__(self, tasks: int, agents: int) -> None:
        self._max_tasks, self._max_agents = tasks, agents
        self._ready: dict[str, tuple[Rank, list[S]]] = {}
        self._line: list[tuple[Rank, str]] = []
        self._aside: set[str] = set()
        self._running: dict[S, str | None] = {}
        self._at_work: Counter[str] = Counter()

    @property
    def waiting(self) -> bool:
        return bool(self._ready)

    def ready(self, task: str) -> list[S]:
        return self._ready[task][1] if task in self._ready else []

    def offer(self, task: str, rank: Rank, steps: list[S], *, aside: bool = False) -> None:
        """Replace the task's ready steps. Steps that are `aside`, such as audits, take an agent but no task's slot."""
        if task in self._ready:
            del self._line[bisect_left(self._line, (self._ready.pop(task)[0], task))]
            self._aside.discard(task)
        if steps:
            self._ready[task] = rank, steps
            insort(self._line, (rank, task))
            if aside:
                self._aside.add(task)

    def occupy(self, step: S, task: str, *, aside: bool = False) -> None:
        """For a step that is running whatever the limits say, as after a resume."""
        self._running[step] = None if aside else task
        if not aside:
            self._at_work[task] += 1

    def vacate(self, step: S) -> None:
        if task := self._running.pop(step, None):
            self._at_work -= Counter([task])

    def fill(self, start: Callable[[S], bool], expected: Mapping[str, Rank] = {}) -> None:
        """Call `start` for each step that fits, best first. It may decline, and the step then stays ready.

        An `expected` task is about to want a slot, so one is held for it against every task that ranks lower.
        """
        place = 0
        while place < len(self._line) and self._has_agent():
            rank, task = self._line[place]
            held = {other for other in expected if expected[other] < rank}
            if len(self._at_work.keys() | held) >= self._max_tasks:
                break
            self._start_all(task, start)
            if task in self._ready:  # else it has left the line, and the next task is at its place
                place += 1
        # With every task's slot taken, only these can start, however long the line is.
        for task in sorted(
            self._ready.keys() & {*self._at_work, *self._aside}, key=lambda task: (self._ready[task][0], task)
        ):
            self._start_all(task, start)

    def _has_agent(self) -> bool:
        return len(self._running) < self._max_agents

    def _start_all(self, task: str, start: Callable[[S], bool]) -> None:
        (rank, steps), aside, left = self._ready[task], task in self._aside, []
        for step in steps:
            if self._has_agent() and start(step):
                self.occupy(step, task, aside=aside)
            else:
                left.append(step)
        self.offer(task, rank, left, aside=aside)
