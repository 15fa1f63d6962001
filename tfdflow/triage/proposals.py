"""Proposals from audits and reviews: kept in the sidecar, once each, until a triage decides them."""

import hashlib
import json
import re

from tfdflow.engine.hooks import LiveRun, RunHooks
from tfdflow.model import events
from tfdflow.model.replies import Proposal
from tfdflow.model.state import TaskState
from tfdflow.model.text import count, one_line
from tfdflow.rules.status import status_of
from tfdflow.sidecar import proposals
from tfdflow.sidecar.proposals import ProposalRow
from tfdflow.triage.decisions import PROPOSALS, ROOM, decisions
from tfdflow.triage.replies import Decision

WORKFLOW = "triage"
PER_TRIAGE = 30
_PROMPT_CHARACTERS = 14_000
"""Shared among the proposals of one triage, so that all of them fit in one section of the prompt."""


def _key(title: str) -> str:
    """Titles that differ only in case, punctuation or articles are one proposal. Triage finds subtler repeats."""
    words = [word for word in re.findall(r"\w+", one_line(title).casefold()) if word not in ("a", "an", "the")]
    return hashlib.sha256(" ".join(words).encode()).hexdigest()[:8]


class Proposals(RunHooks):
    def __init__(self, live: LiveRun) -> None:
        super().__init__(live)
        self._database = live.stored.database
        self._scope = live.run.settings.scope
        self._worth_a_look = True
        self._said_full = False

    def begin(self) -> None:
        for state in self.stored.states.values():  # a crash may have come between a reply and its proposals
            for proposal in state.proposals:
                self._keep(state, Proposal(**proposal))

    def observe(self, event: events.Event) -> None:
        if not (state := self.stored.states.get(event.task)):
            return
        if isinstance(event, events.JobFinished):
            for proposal in event.proposals:
                self._keep(state, Proposal(**proposal))
        elif isinstance(event, events.Landed) and state.spec.origin == "goal":
            self._decide(_key(state.spec.title), f"built as {state.id}")
        elif isinstance(event, events.Landed | events.Closed):
            self._note_decisions(state)

    def look_around(self) -> None:
        self._start_triage(at_the_end=False)

    def add_last_tasks(self) -> bool:
        return self._start_triage(at_the_end=True)

    def _keep(self, state: TaskState, proposal: Proposal) -> None:
        graph = self.run.graph
        step = entry.step if (entry := graph.entry(state.id)) else ""
        if title := one_line(proposal.title) or one_line(proposal.text):
            task, text = graph.id_of(state.id), proposal.text[:2000]
            proposals.add(self._database, ProposalRow(self._scope, _key(title), self.run.id, task, step, title, text))
            self._worth_a_look = True

    def _note_decisions(self, state: TaskState) -> None:
        for made in _decisions(state):
            words = f"dropped: {made.reason}" if made.action == "drop" else f"{made.action}: {made.title}"
            self._decide(made.proposal, words)

    def _decide(self, key: str, words: str) -> None:
        if title := proposals.decide(self._database, self._scope, key, words):
            self.run.record(events.Noted(text=f"proposal '{title}' -> {one_line(words)}"))

    def _start_triage(self, *, at_the_end: bool) -> bool:
        """Triage the proposals of each step that has settled, one triage at a time. Says whether one was started."""
        if not self._worth_a_look or WORKFLOW not in self.run.settings.workflows or self.live.schedule.halt:
            return False
        earlier = self._earlier_triages()
        if any(state.is_open for state in earlier):
            return False
        for state in earlier:  # a crash may have come between a landing and its notes
            self._note_decisions(state)
        growth = self.run.config.limits.growth
        room = growth - sum(made.action != "drop" for state in earlier for made in _decisions(state))
        pending = self._undecided()
        if pending and room <= 0 and not self._said_full:
            self._said_full = True
            text = f"the roadmap may gain only {count(growth, 'task')} (limits.growth); proposals wait"
            self.run.record(events.Noted(text=text))
        seen = {key for state in earlier for key in json.loads(state.spec.variables[PROPOSALS])}
        pending = [row for row in pending if row.key not in seen and room > 0]
        self._worth_a_look = bool(pending)
        busy = self._unsettled_steps() if pending and not at_the_end else set()
        if due := [row for row in pending if row.step not in busy and self.run.graph.backlog.is_done(row.task)]:
            self._add_task(f"triage_{len(earlier) + 1}", due[:PER_TRIAGE], room)
        return bool(due)

    def _earlier_triages(self) -> list[TaskState]:
        earlier: list[TaskState] = []
        while state := self.run.graph.state(f"triage_{len(earlier) + 1}"):
            earlier.append(state)
        return earlier

    def _undecided(self) -> list[ProposalRow]:
        """Those that an earlier run left are taken too."""
        listed = self.run.graph.backlog.tasks
        rows = [row for row in proposals.undecided(self._database, self._scope) if row.task in listed]
        others = set(filter(self._database.is_live, {row.run for row in rows} - {self.run.id}))
        return [row for row in rows if row.run not in others]

    def _unsettled_steps(self) -> set[str]:
        graph, steps = self.run.graph, set()
        for state in graph.states.values():
            status = status_of(state, graph, self.live.schedule.claimed)
            if (entry := graph.entry(state.id)) and not status.is_over and status.status not in ("parked", "blocked"):
                steps.add(entry.step)
        return steps

    def _add_task(self, task: str, due: list[ProposalRow], room: int) -> None:
        text = f"The roadmap is {self.run.config.roadmap}. It may gain at most {room} more tasks and addenda."
        for row in due:
            details = row.text[: _PROMPT_CHARACTERS // len(due)]
            source = f"task {row.task} (step {row.step})" if row.step else f"task {row.task}"
            text += f"\n\nProposal {row.key}, from {source}: {row.title}\n{details}"
        variables = {PROPOSALS: json.dumps([row.key for row in due]), ROOM: str(room)}
        title = "Add follow-up work to the roadmap"
        spec = events.Task(id=task, title=title, workflow=WORKFLOW, origin="host", text=text, variables=variables)
        self.run.record(events.TaskAdded(task=task, spec=spec))


def _decisions(state: TaskState) -> list[Decision]:
    """A triage that the operator set aside decided nothing."""
    return [] if state.closed and state.closed.how != "done" else decisions(state)
