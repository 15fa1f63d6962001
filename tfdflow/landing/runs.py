"""The gate runs that the queue has under way, one for each tree."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from anyio.abc import TaskGroup

from tfdflow.gates.runner import GateResult, Gates
from tfdflow.landing.candidates import Point
from tfdflow.model.errors import UserError
from tfdflow.model.events import GateStarted
from tfdflow.rules.batches import QueueEntry


@dataclass(eq=False)
class GateRun:
    started: GateStarted
    entries: list[QueueEntry] = field(default_factory=list)
    began: float = field(default_factory=time.monotonic)
    cancelled: bool = False
    result: GateResult | None = None

    @property
    def key(self) -> str:
        return self.started.key

    @property
    def serves(self) -> list[QueueEntry]:
        """Those that it was started for, without those that ride along."""
        return [entry for entry in self.entries if entry.wants == self.started.purpose]


class GateRuns:
    def __init__(self, gates: Gates, slots: int, ended: Callable[[], None]) -> None:
        self._gates, self._slots, self._ended = gates, slots, ended
        self._runs: dict[str, GateRun] = {}
        self._trouble: UserError | None = None

    def __iter__(self) -> Iterator[GateRun]:
        return iter(list(self._runs.values()))

    def __contains__(self, key: str) -> bool:
        return key in self._runs

    @property
    def has_room(self) -> bool:
        return len(self._runs) < self._slots

    def open(self, group: TaskGroup) -> None:
        """Re-attach to what an earlier coordinator left running."""
        self._group = group
        for started in self._gates.unfinished():
            self._follow(GateRun(started))

    def start(self, point: Point, entries: list[QueueEntry], purpose: str) -> None:
        key, tasks = self._gates.key(point.tree), tuple(entry.change.task for entry in entries)
        if key not in self and self.has_room:
            self._follow(GateRun(self._gates.announce(point.commit, key, tasks=tasks, purpose=purpose), entries))

    def collect(self) -> list[tuple[GateRun, GateResult]]:
        """Those that have ended, which frees their slots."""
        if self._trouble:
            raise self._trouble
        return [(self._runs.pop(run.key), run.result) for run in self if run.result]

    def cancel(self, run: GateRun) -> None:
        async def cancel() -> None:
            with suppress(UserError):  # whoever follows the run meets the same trouble
                await self._gates.cancel(run.started)

        if not run.cancelled and not run.result:
            run.cancelled = True
            self._group.start_soon(cancel)

    def _follow(self, run: GateRun) -> None:
        async def follow() -> None:
            try:
                run.result = await self._gates.run(run.started)
            except UserError as error:  # the gate stays open in the journal, for `resume`
                self._trouble = error
                del self._runs[run.key]
            self._ended()

        self._runs[run.key] = run
        self._group.start_soon(follow)
