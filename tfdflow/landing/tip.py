"""Reading and moving the landing target's tip, patiently, and the host lock under which it moves."""

import os
import time
from collections.abc import Callable
from itertools import count

import anyio
from anyio.to_thread import run_sync

from tfdflow.landing.candidates import Stacker
from tfdflow.landing.targets import Target
from tfdflow.model.backoff import backoff
from tfdflow.model.changes import Point
from tfdflow.model.errors import Unreachable
from tfdflow.sidecar import locks

PATIENCE_SECONDS = 1800
"""How long a remote may stay unreachable before the run stops."""


class Tip:
    def __init__(self, target: Target, stacker: Stacker) -> None:
        self.target = target
        self.stacker = stacker
        self.outage = ""
        """Git's words, while the remote does not answer."""
        self.impatient = anyio.Event()
        """Set when the run is stopping, to end any wait for the remote."""
        self._lock: int | None = None
        self._said = set(target.remarks)

    def lock(self) -> bool:
        """False if another run has the host lock."""
        self._lock = locks.take(self.stacker.clone.sidecar.lock("host"))
        return self._lock is not None

    def unlock(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None

    async def fetch(self, known: Point) -> Point:
        commit = await self._patiently(self.target.fetch)
        if commit == known.commit:
            return known
        return await run_sync(self.stacker.point, commit, known.backlog)

    async def move_to(self, commit: str) -> bool:
        """False if someone else has moved the ref since it was fetched. Then nothing lands."""
        assert self._lock is not None
        return await self._patiently(lambda: self.target.advance(commit))

    def new_remarks(self) -> list[str]:
        """What the target has had to tell the operator since this was last asked."""
        remarks = [remark for remark in self.target.remarks if remark not in self._said]
        self._said.update(remarks)
        return remarks

    async def _patiently[T](self, action: Callable[[], T]) -> T:
        began, failures = time.monotonic(), count(1)
        while True:
            try:
                result = await run_sync(action)
            except Unreachable as error:
                if time.monotonic() - began > PATIENCE_SECONDS or self.impatient.is_set():
                    raise
                self.outage = error.cause
                with anyio.move_on_after(backoff(next(failures), first=1, longest=60)):
                    await self.impatient.wait()
            else:
                self.outage = ""
                return result
