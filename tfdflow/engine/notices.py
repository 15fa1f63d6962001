"""Telling the operator that something waits for them, and keeping its branch in step."""

import os
import time

from anyio.to_thread import run_sync

from tfdflow.engine.branches import keep_branch
from tfdflow.engine.hooks import RunHooks
from tfdflow.jobs.processes import Command
from tfdflow.model import events
from tfdflow.model.text import printable

NOTIFY_SECONDS = 30


class Notices(RunHooks):
    def observe(self, event: events.Event) -> None:
        if not (state := self.stored.states.get(event.task)):
            return
        start = self.live.background.start
        match event:
            case events.Held():
                start(keep_branch, self.run, state)
                start(self._notify, "approval", state.id, event.reason)
            case events.Parked():
                start(self._notify, "parked", state.id, event.reason)
            case events.JobFinished() if state.closed and state.closed.how == "skipped":
                start(keep_branch, self.run, state)  # with the edits of the job that the skip cut short
            case events.Landed() if state.branch:
                start(run_sync, self.run.checkout.delete_branch, state.branch.branch, state.branch.commit)

    async def end(self, reason: str) -> None:
        await self._notify("ended", "", reason or "all selected work is done")

    async def _notify(self, what: str, task: str, message: str) -> None:
        """The words travel in variables, so they never become part of the command."""
        if not (line := self.run.config.notify):
            return
        folder = self.stored.database.sidecar.run(self.run.id) / "notices"
        folder.mkdir(exist_ok=True)
        facts = {"EVENT": what, "RUN": self.run.id, "TASK": task, "MESSAGE": printable(message)[:2000]}
        env = dict(os.environ) | {f"TFDFLOW_{name}": value for name, value in facts.items()}
        prefix = folder / str(time.time_ns())
        command = Command(["/bin/sh", "-c", line], self.run.checkout.root, env, NOTIFY_SECONDS)
        if (await self.live.processes.run(prefix, command)).status:
            self.run.record(events.Noted(text=f"the notify command failed; its output is in {prefix}.out"))
