"""Noticing when the user's checkout changes while agents are at work, since that may be an agent's doing."""

from anyio.to_thread import run_sync

from tfdflow.engine.hooks import LiveRun, RunHooks
from tfdflow.model import events

_NAMED = 5


class CheckoutWatch(RunHooks):
    def __init__(self, live: LiveRun) -> None:
        super().__init__(live)
        self._edits: set[str] | None = None
        self._calls: set[str] = set()
        """Those that have been under way since the last look."""

    def begin(self) -> None:
        self.look_around()

    def observe(self, event: events.Event) -> None:
        if isinstance(event, events.JobStarted):
            self._calls.add(f"{event.task} {event.node}")

    def look_around(self) -> None:
        self.live.background.start(self._compare)

    async def end(self, reason: str) -> None:
        await self._compare()

    async def _compare(self) -> None:
        calls, self._calls = self._calls, {f"{step.task} {step.node}" for step in self.live.schedule.calls}
        before = self._edits
        self._edits = set((await run_sync(self.run.checkout.edits)).splitlines())
        if before is None or before == self._edits or not calls:
            return
        paths = sorted({line.rpartition(" ")[0] for line in before ^ self._edits})
        text = f"your checkout changed ({', '.join(paths[:_NAMED])}) during {', '.join(sorted(calls)[:_NAMED])}"
        self.run.record(events.Noted(text=f"{text}; if that was not you, an agent left its worktree"))
