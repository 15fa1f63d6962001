"""What the host does in answer to events: proposals and their triage, notices, and tidying branches."""

import hashlib
import json
import os
import re
import time
from pathlib import Path

from anyio.to_thread import run_sync

from tfdflow.engine.deliveries import start_records
from tfdflow.engine.scheduler import Scheduler
from tfdflow.jobs.processes import Command, Processes
from tfdflow.model import events
from tfdflow.model.replies import Proposal
from tfdflow.model.state import TaskState
from tfdflow.model.text import one_line, printable
from tfdflow.phases import triage
from tfdflow.recovery.branches import keep_branch
from tfdflow.sidecar.database import OVER

PROPOSALS_PER_REPLY = 10
PROPOSALS_PER_TRIAGE = 30
NOTIFY_SECONDS = 30


class FollowUps:
    def __init__(self, scheduler: Scheduler, processes: Processes) -> None:
        self._scheduler, self._processes = scheduler, processes
        self._run, self._ledger = scheduler.run, scheduler.ledger
        self._database, self._scope = self._ledger.database, self._run.charter.scope
        self._new_proposals = True
        self._ledger.listeners.append(self._observe)

    def _observe(self, event: events.Event) -> None:
        state = self._ledger.states.get(event.task)
        if not state:
            return
        if isinstance(event, events.JobFinished) and (reply := event.outcome.answer.reply):
            for proposal in reply.get("proposals", [])[:PROPOSALS_PER_REPLY]:
                self._propose(state, Proposal(**proposal))
        elif isinstance(event, events.Held):
            self._scheduler.chore(keep_branch, self._run, state)
            self._scheduler.chore(self.notify, "approval", state.id, event.reason)
        elif isinstance(event, events.Parked):
            self._scheduler.chore(self.notify, "parked", state.id, event.reason)
        elif isinstance(event, events.Landed | events.Closed):
            self._note_decisions(state)
            if state.team:
                start_records(self._run, self._ledger)
            if state.landed and state.branch:
                self._scheduler.chore(
                    run_sync, self._run.checkout.delete_branch, state.branch.branch, state.branch.commit
                )

    async def notify(self, what: str, task: str, message: str) -> None:
        """The words travel in variables, so they never become part of the command."""
        if not (line := self._run.config.notify):
            return
        folder = self._database.sidecar.run(self._run.id) / "notices"
        folder.mkdir(exist_ok=True)
        facts = {"EVENT": what, "RUN": self._run.id, "TASK": task, "MESSAGE": printable(message)[:2000]}
        env = dict(os.environ) | {f"TFDFLOW_{name}": value for name, value in facts.items()}
        prefix = Path(folder, str(time.time_ns()))
        ending = await self._processes.run(
            prefix, Command(["/bin/sh", "-c", line], self._run.checkout.root, env, NOTIFY_SECONDS)
        )
        if ending.status:
            self._ledger.record(events.Noted(text=f"the notify command failed; its output is in {prefix}.out"))

    def _propose(self, state: TaskState, proposal: Proposal) -> None:
        roadmap = self._run.graph.roadmap
        step = roadmap.tasks[state.id].step if roadmap and state.id in roadmap.tasks else ""
        key = hashlib.sha256(" ".join(sorted(re.findall(r"\w+", proposal.title.lower()))).encode()).hexdigest()[:8]
        row = (self._scope, key, self._run.id, state.id, step, one_line(proposal.title), proposal.text[:2000])
        self._database.rows("INSERT OR IGNORE INTO proposals VALUES (?, ?, ?, ?, ?, ?, ?, NULL)", *row)
        self._new_proposals = True

    def _note_decisions(self, state: TaskState) -> None:
        if state.closed and state.closed.how != "done":
            return
        for decision in triage.decisions(state) or ():
            words = (
                f"dropped: {decision.reason}" if decision.action == "drop" else f"{decision.action}: {decision.title}"
            )
            update = (
                "UPDATE proposals SET decision = ? WHERE scope = ? AND key = ? AND decision IS NULL RETURNING title"
            )
            if title := self._database.value(update, words, self._scope, decision.proposal):
                self._ledger.record(events.Noted(text=f"proposal '{title}' -> {one_line(words)}"))

    def start_last_tasks(self) -> bool:
        """Nothing else is left to do. Says whether the host added a task."""
        return start_records(self._run, self._ledger) or self.start_triage(at_the_end=True)

    def start_triage(self, *, at_the_end: bool = False) -> bool:
        """Triage the proposals of each step that has settled, one triage at a time. Says whether one was started."""
        roadmap, standings = self._run.graph.roadmap, self._scheduler.standings
        if (
            not self._new_proposals
            or not roadmap
            or "triage" not in self._run.charter.workflows
            or self._scheduler.halt
        ):
            return False
        ids = [
            row[0]
            for row in self._database.rows(
                "SELECT id FROM tasks WHERE run = ? AND origin = 'host' AND id LIKE 'triage_%'", self._run.id
            )
        ]
        earlier = [state for task in ids if (state := self._run.graph.state(task))]
        if any(not (state.landed or state.closed) for state in earlier):
            return False
        for state in earlier:  # a crash may have come between a landing and its notes
            self._note_decisions(state)
        seen = {key for state in earlier for key in json.loads(state.spec.variables[triage.PROPOSALS])}
        added = sum(decision.action != "drop" for state in earlier for decision in triage.decisions(state) or ())
        room = self._run.config.limits.growth - added
        query = "SELECT * FROM proposals WHERE scope = ? AND decision IS NULL ORDER BY rowid"
        pending = [
            row
            for row in self._database.rows(query, self._scope)
            if row["key"] not in seen and row["task"] in roadmap.tasks
        ]
        pending = [row for row in pending if row["run"] == self._run.id or not self._database.is_live(row["run"])]
        self._new_proposals = bool(pending) and room > 0
        going = (task for task, standing in standings.items() if standing.status not in (*OVER, "parked", "blocked"))
        busy = set() if at_the_end else {roadmap.tasks[task].step for task in going if task in roadmap.tasks}
        due = [row for row in pending if row["step"] not in busy and roadmap.is_done(row["task"])][
            :PROPOSALS_PER_TRIAGE
        ]
        if not due or room <= 0:
            return False
        text = f"The roadmap is {self._run.config.roadmap}. It may gain at most {room} more tasks and addenda.\n\n"
        text += "\n\n".join(
            f"Proposal {r['key']}, from task {r['task']} (step {r['step']}): {r['title']}\n{r['text']}" for r in due
        )
        variables = {triage.PROPOSALS: json.dumps([row["key"] for row in due]), triage.ROOM: str(room)}
        task, title = f"triage_{len(earlier) + 1}", "Add follow-up work to the roadmap"
        spec = events.Task(id=task, title=title, workflow="triage", origin="host", text=text, variables=variables)
        self._ledger.record(events.TaskAdded(task=task, spec=spec))
        return True
