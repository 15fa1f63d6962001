"""Proposals from audits and reviews: kept in the sidecar, once each, until a triage decides them."""

import hashlib
import json
import re
import sqlite3

from tfdflow.engine.scheduler import Scheduler
from tfdflow.model import events
from tfdflow.model.replies import Decision, Proposal
from tfdflow.model.state import TaskState
from tfdflow.model.text import count, one_line
from tfdflow.sidecar.database import OVER
from tfdflow.sources.markdown import Roadmap
from tfdflow.triage import decisions as triage

PER_TRIAGE = 30


def _key(title: str) -> str:
    """Titles that differ only in case, punctuation or articles are one proposal. Triage finds subtler repeats."""
    words = [word for word in re.findall(r"\w+", one_line(title).casefold()) if word not in ("a", "an", "the")]
    return hashlib.sha256(" ".join(words).encode()).hexdigest()[:8]


class Proposals:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler, self._run, self._stored = scheduler, scheduler.run, scheduler.stored
        self._database, self._scope = self._stored.database, self._run.settings.scope
        self._worth_a_look, self._said_full = True, False
        self._stored.listeners.append(self._observe)
        for state in self._stored.states.values():  # a crash may have come between a reply and its proposals
            for proposal in state.proposals:
                self._keep(state, Proposal(**proposal))

    def _observe(self, event: events.Event) -> None:
        if not (state := self._stored.states.get(event.task)):
            return
        if isinstance(event, events.JobFinished):
            for proposal in event.proposals:
                self._keep(state, Proposal(**proposal))
        elif isinstance(event, events.Landed) and state.spec.origin == "goal":
            self._decide(_key(state.spec.title), f"built as {state.id}")
        elif isinstance(event, events.Landed | events.Closed):
            self._note_decisions(state)

    def _keep(self, state: TaskState, proposal: Proposal) -> None:
        graph = self._run.graph
        step = entry.step if (entry := graph.entry(state.id)) else ""
        if title := one_line(proposal.title) or one_line(proposal.text):
            row = (self._scope, _key(title), self._run.id, graph.id_of(state.id), step, title, proposal.text[:2000])
            self._database.rows("INSERT OR IGNORE INTO proposals VALUES (?, ?, ?, ?, ?, ?, ?, NULL)", *row)
            self._worth_a_look = True

    def _note_decisions(self, state: TaskState) -> None:
        for made in _decisions(state):
            words = f"dropped: {made.reason}" if made.action == "drop" else f"{made.action}: {made.title}"
            self._decide(made.proposal, words)

    def _decide(self, key: str, words: str) -> None:
        update = "UPDATE proposals SET decision = ? WHERE scope = ? AND key = ? AND decision IS NULL RETURNING title"
        if title := self._database.value(update, words, self._scope, key):
            self._stored.note(f"proposal '{title}' -> {one_line(words)}")

    def start_triage(self, *, at_the_end: bool = False) -> bool:
        """Triage the proposals of each step that has settled, one triage at a time. Says whether one was started."""
        run, roadmap = self._run, self._run.graph.roadmap
        if not self._worth_a_look or not roadmap or "triage" not in run.settings.workflows or self._scheduler.halt:
            return False
        query = "SELECT id FROM tasks WHERE run = ? AND origin = 'host' AND id GLOB 'triage_*'"
        earlier = [state for (task,) in self._database.rows(query, run.id) if (state := run.graph.state(task))]
        if any(not (state.landed or state.closed) for state in earlier):
            return False
        for state in earlier:  # a crash may have come between a landing and its notes
            self._note_decisions(state)
        room = run.config.limits.growth - sum(made.action != "drop" for state in earlier for made in _decisions(state))
        pending = self._undecided(roadmap)
        if pending and room <= 0 and not self._said_full:
            self._said_full, cap = True, count(run.config.limits.growth, "task")
            self._stored.note(f"the roadmap may gain only {cap} (limits.growth); proposals wait")
        seen = {key for state in earlier for key in json.loads(state.spec.variables[triage.PROPOSALS])}
        pending = [row for row in pending if row["key"] not in seen and room > 0]
        self._worth_a_look = bool(pending)
        busy = set() if at_the_end else self._unsettled_steps()
        if due := [row for row in pending if row["step"] not in busy and roadmap.is_done(row["task"])]:
            self._add_task(f"triage_{len(earlier) + 1}", due[:PER_TRIAGE], room)
        return bool(due)

    def _undecided(self, roadmap: Roadmap) -> list[sqlite3.Row]:
        """Those that an earlier run left are taken too."""
        query = "SELECT * FROM proposals WHERE scope = ? AND decision IS NULL ORDER BY rowid"
        rows = [row for row in self._database.rows(query, self._scope) if row["task"] in roadmap.tasks]
        others = set(filter(self._database.is_live, {row["run"] for row in rows} - {self._run.id}))
        return [row for row in rows if row["run"] not in others]

    def _unsettled_steps(self) -> set[str]:
        standings = self._scheduler.standings.items()
        going = (task for task, standing in standings if standing.status not in (*OVER, "parked", "blocked"))
        return {entry.step for entry in map(self._run.graph.entry, going) if entry}

    def _add_task(self, task: str, due: list[sqlite3.Row], room: int) -> None:
        text = f"The roadmap is {self._run.config.roadmap}. It may gain at most {room} more tasks and addenda."
        for row in due:
            # Shortened, so that all of them fit in one section of the prompt.
            source, details = f"from task {row['task']} (step {row['step']})", row["text"][: 14_000 // len(due)]
            text += f"\n\nProposal {row['key']}, {source}: {row['title']}\n{details}"
        variables = {triage.PROPOSALS: json.dumps([row["key"] for row in due]), triage.ROOM: str(room)}
        title = "Add follow-up work to the roadmap"
        spec = events.Task(id=task, title=title, workflow="triage", origin="host", text=text, variables=variables)
        self._stored.record(events.TaskAdded(task=task, spec=spec))


def _decisions(state: TaskState) -> list[Decision]:
    """A triage that the operator set aside decided nothing."""
    return [] if state.closed and state.closed.how != "done" else triage.decisions(state) or []
