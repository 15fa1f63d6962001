"""The landing target's tip, and the host lock under which it moves."""

import os
import time
from collections.abc import Awaitable, Callable

import anyio
from anyio.to_thread import run_sync

from tfdflow.landing.candidates import Point, Stacker
from tfdflow.landing.targets import Target
from tfdflow.model.errors import Unreachable
from tfdflow.model.events import Event, Landed, Landing, Noted
from tfdflow.sidecar import locks

PATIENCE_SECONDS = 1800
"""How long a remote may stay unreachable before the run stops."""


class Tip:
    def __init__(self, target: Target, stacker: Stacker, point: Point, record: Callable[..., None]) -> None:
        self.target, self.stacker, self.point, self._record = target, stacker, point, record
        self.on_foreign_move: Callable[[], Awaitable[None]] | None = None
        self.outage = ""
        """Git's words, while the remote does not answer."""
        self.on_outage: Callable[[], None] = lambda: None
        """Called when one begins and when it ends."""
        self.impatient = anyio.Event()
        """Set when the run is stopping, to end any wait for the remote."""
        self._lock: int | None = None
        self._said = set(target.remarks)

    @property
    def locked(self) -> bool:
        return self._lock is not None

    def lock(self) -> bool:
        if self._lock is None:
            self._lock = locks.take(self.stacker.clone.sidecar.lock("host"))
        return self.locked

    def unlock(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None

    async def refresh(self) -> bool:
        """Look at the target again. Says whether someone else moved it."""
        commit = await self._patiently(self.target.fetch)
        if commit == self.point.commit:
            return False
        self.point = await run_sync(self.stacker.point, commit, self.point)
        if self.on_foreign_move:
            await self.on_foreign_move()
        return True

    async def land(self, stack: dict[str, Point]) -> None:
        """Move the ref over a gated stack. If someone else was first, nothing lands and the tip is theirs."""
        assert self.locked
        points = (
            await run_sync(self.stacker.signed, list(stack.values()), self.point)
            if self.stacker.clone.signs
            else list(stack.values())
        )
        commits = {task: point.commit for task, point in zip(stack, points, strict=True)}
        self._record(*(Landing(task=task, commit=commit) for task, commit in commits.items()))
        tip = points[-1] if points else self.point
        if await self._patiently(lambda: self.target.advance(tip.commit)):
            self.point = tip
            self._record(*(Landed(task=task, commit=commit) for task, commit in commits.items()))
        else:
            await self.refresh()
        news: list[Event] = [Noted(text=remark) for remark in self.target.remarks if remark not in self._said]
        self._said.update(self.target.remarks)
        self._record(*news)

    async def _patiently[T](self, action: Callable[[], T]) -> T:
        began, delay = time.monotonic(), 0.0
        while True:
            try:
                result = await run_sync(action)
            except Unreachable as error:
                if time.monotonic() - began > PATIENCE_SECONDS or self.impatient.is_set():
                    raise
                if not self.outage:
                    self.outage = error.cause
                    self.on_outage()
                delay = min(60, delay * 2 or 1)
                with anyio.move_on_after(delay):
                    await self.impatient.wait()
            else:
                if self.outage:
                    self.outage = ""
                    self.on_outage()
                return result
