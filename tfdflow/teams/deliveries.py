"""A team's milestones, read from the journal once its work has landed.

They land as a task of their own, so that a record which fails can neither hold back the work nor undo it.
"""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from tfdflow.model import events
from tfdflow.model.replies import FIX
from tfdflow.model.state import TaskState
from tfdflow.model.teams import Delivery, Milestone, TeamProposal
from tfdflow.model.text import one_line
from tfdflow.phases.change import DELIVERY
from tfdflow.phases.context import Run
from tfdflow.sidecar.stored_run import StoredRun
from tfdflow.teams.steps import attestation
from tfdflow.teams.trace import leaves_a_trace

_UNRECORDED = """SELECT task FROM events INDEXED BY events_by_kind WHERE kind = 'Landed' AND run = ?1
                 AND 'record_' || task NOT IN (SELECT id FROM tasks WHERE run = ?1)
                 AND task NOT IN (SELECT id FROM tasks WHERE run = ?1 AND origin = 'host')"""


def start_records(run: Run, stored: StoredRun) -> bool:
    """Says whether one was started."""
    if "record" not in run.settings.workflows:
        return False
    added = []
    for (task,) in stored.database.rows(_UNRECORDED, run.id):
        state = run.graph.state(task)
        if not (state and state.landed and state.team and state.team.digest in state.approved):
            continue
        if leaves_a_trace(run.clone.git, state.team, state.landed):
            delivery = Delivery(proposal=state.team, milestones=tuple(_milestones(stored, state, state.team)))
            spec = events.Task(
                id=f"record_{task}",
                title=f"Record the delivery of {task}",
                workflow="record",
                origin="host",
                variables={DELIVERY: delivery.model_dump_json()},
            )
            added.append(events.TaskAdded(task=spec.id, spec=spec))
    stored.record(*added)
    return bool(added)


def _milestones(stored: StoredRun, state: TaskState, team: TeamProposal) -> Iterator[Milestone]:
    """Made of what was confirmed and what the host saw. No member's words are in them."""
    streams = {stream.id: stream for stream in team.workstreams}
    found: dict[tuple[str, str], dict[str, Any]] = {}
    query = "SELECT kind, body, at FROM events WHERE run = ? AND task = ? ORDER BY seq"
    for kind, body, at in stored.database.rows(query, stored.run, state.id):
        event, when = events.read_event(kind, body), {"at": datetime.fromtimestamp(int(at), UTC)}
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
    work = stored.run if state.spec.origin == "goal" else f"{stored.run} {state.id}"
    for (name, stream_id), facts in found.items():
        yield Milestone.model_validate({"run": work, "event": name, "workstream": stream_id or None, **facts})
