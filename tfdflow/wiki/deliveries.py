"""A team's milestones, read from the journal once its work has landed.

They land as a task of their own, so that a record which fails can neither hold back the work nor undo it.
"""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

from tfdflow.engine.hooks import RunHooks
from tfdflow.model import events
from tfdflow.model.changes import Change
from tfdflow.model.replies import FIX
from tfdflow.model.state import TaskState
from tfdflow.model.text import one_line
from tfdflow.phases.context import Step
from tfdflow.phases.hooks import StepHooks
from tfdflow.sidecar.stored_run import StoredRun
from tfdflow.teams.models import Delivery, Milestone, TeamProposal
from tfdflow.teams.steps import attestation, confirmed_team_of
from tfdflow.wiki.trace import leaves_a_trace, recorded_files

WORKFLOW = "record"
DELIVERY = "TFDFLOW_DELIVERY"
"""The variable of the host's task that holds the delivery which it records."""


class RecordingSteps(StepHooks):
    def amend(self, step: Step, change: Change) -> Change:
        if not (delivery := step.state.spec.variables.get(DELIVERY)):
            return change
        files = partial(recorded_files, step.run.clone.git, Delivery.model_validate_json(delivery))
        return replace(change, derived=files)


class Deliveries(RunHooks):
    def observe(self, event: events.Event) -> None:
        if isinstance(event, events.Landed):
            self._start_record(event.task)

    def add_last_tasks(self) -> bool:
        """A crash may have come between a landing and the start of its record."""
        started = [self._start_record(task) for task in self.stored.journal.tasks_with(events.Landed)]
        return any(started)

    def _start_record(self, task: str) -> bool:
        record, graph = f"record_{task}", self.run.graph
        if graph.state(record) or not (state := graph.state(task)) or not state.landed:
            return False
        if not (team := confirmed_team_of(state)) or not leaves_a_trace(self.run.clone.git, team, state.landed):
            return False
        delivery = Delivery(proposal=team, milestones=tuple(_milestones(self.stored, state, team)))
        spec = events.Task(
            id=record,
            title=f"Record the delivery of {task}",
            workflow=WORKFLOW,
            origin="host",
            variables={DELIVERY: delivery.model_dump_json()},
        )
        self.run.record(events.TaskAdded(task=record, spec=spec))
        return True


def _milestones(stored: StoredRun, state: TaskState, team: TeamProposal) -> Iterator[Milestone]:
    """Made of what was confirmed and what the host saw. No member's words are in them."""
    streams = {stream.id: stream for stream in team.workstreams}
    found: dict[tuple[str, str], dict[str, Any]] = {}
    for _, at, event in stored.journal.recorded_for(state.id, events.Event):
        when = {"at": datetime.fromtimestamp(int(at), UTC)}
        if isinstance(event, events.Answered) and event.approved and event.fingerprint == team.digest:
            found = {("work_started", ""): when | {"summary": f"Confirmed: {one_line(state.spec.title)}"}}
        elif isinstance(event, events.Landed):
            found["delivery", ""] = when | {"summary": "The work has landed", "evidence": [f"commit {event.commit}"]}
        elif found and isinstance(event, events.JobFinished) and event.role and not event.outcome.answer.fault:
            phase = state.workflow.nodes[event.node].phase
            if phase == "implement" and event.item != FIX and (stream := streams.get(event.item)):
                key, member, summary = ("handoff", stream.id), stream.member, stream.title
            elif phase == "review" and team.reviewer:
                key, member, summary = ("review", ""), team.reviewer, f"Verdict: {event.verdict}"
            else:
                continue
            evidence = [f"commit {event.outcome.commit}", attestation(team.member(member), event.outcome.answer)]
            found[key] = when | {"member": member, "summary": summary, "evidence": evidence}
    work = f"{stored.run} {state.id}" if state.spec.is_listed else stored.run
    for (name, stream_id), facts in found.items():
        yield Milestone.model_validate({"run": work, "event": name, "workstream": stream_id or None, **facts})
