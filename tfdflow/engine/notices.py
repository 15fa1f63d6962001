"""What the host does in answer to events: its own tasks, notices, and tidying branches."""

import os
import time
from pathlib import Path

from anyio.to_thread import run_sync

from tfdflow.engine.branches import keep_branch
from tfdflow.engine.scheduler import Scheduler
from tfdflow.jobs.processes import Command, Processes
from tfdflow.model import events
from tfdflow.model.text import printable
from tfdflow.teams.deliveries import start_records
from tfdflow.triage.proposals import Proposals

NOTIFY_SECONDS = 30


class FollowUps:
    def __init__(self, scheduler: Scheduler, processes: Processes) -> None:
        self._scheduler, self._processes = scheduler, processes
        self._run, self._stored = scheduler.run, scheduler.stored
        self._proposals = Proposals(scheduler)
        self._stored.listeners.append(self._observe)

    def _observe(self, event: events.Event) -> None:
        state = self._stored.states.get(event.task)
        if not state:
            return
        if isinstance(event, events.Held):
            self._scheduler.chore(keep_branch, self._run, state)
            self._scheduler.chore(self.notify, "approval", state.id, event.reason)
        elif isinstance(event, events.Parked):
            self._scheduler.chore(self.notify, "parked", state.id, event.reason)
        elif isinstance(event, events.Landed):
            if state.team:
                start_records(self._run, self._stored)
            if state.branch:
                self._scheduler.chore(
                    run_sync, self._run.checkout.delete_branch, state.branch.branch, state.branch.commit
                )

    async def notify(self, what: str, task: str, message: str) -> None:
        """The words travel in variables, so they never become part of the command."""
        if not (line := self._run.config.notify):
            return
        folder = self._stored.database.sidecar.run(self._run.id) / "notices"
        folder.mkdir(exist_ok=True)
        facts = {"EVENT": what, "RUN": self._run.id, "TASK": task, "MESSAGE": printable(message)[:2000]}
        env = dict(os.environ) | {f"TFDFLOW_{name}": value for name, value in facts.items()}
        prefix = Path(folder, str(time.time_ns()))
        ending = await self._processes.run(
            prefix, Command(["/bin/sh", "-c", line], self._run.checkout.root, env, NOTIFY_SECONDS)
        )
        if ending.status:
            self._stored.note(f"the notify command failed; its output is in {prefix}.out")

    def start_triage(self) -> None:
        self._proposals.start_triage()

    def start_last_tasks(self) -> bool:
        """Nothing else is left to do. Says whether the host added a task."""
        return start_records(self._run, self._stored) or self._proposals.start_triage(at_the_end=True)
