"""Triage's decisions as roadmap edits. The agent decides, and the host writes."""

import json
from typing import Any

from tfdflow.model.replies import Decision, Triage
from tfdflow.model.state import TaskState
from tfdflow.phases.context import Step
from tfdflow.sources.markdown import Roadmap

PROPOSALS, ROOM = "TFDFLOW_PROPOSALS", "TFDFLOW_ROOM"
"""A triage task's variables: the keys to decide, as JSON, and how many tasks the run may still add."""


def check(step: Step, triage: Triage) -> dict[str, Any]:
    variables = step.state.spec.variables
    keys = json.loads(variables.get(PROPOSALS, "[]"))
    if sorted(decision.proposal for decision in triage.decisions) != sorted(keys):
        raise ValueError(f"decisions: give exactly one for each of {', '.join(keys)}")
    if any(not (decision.reason if decision.action == "drop" else decision.title) for decision in triage.decisions):
        raise ValueError("decisions: a drop needs a reason, and a task or an addendum needs a title")
    # What does not fit under the run's cap stays undecided, and shows in the notes.
    kept = [decision for decision in triage.decisions if decision.action != "drop"][: int(variables.get(ROOM, 0))]
    dropped = [decision for decision in triage.decisions if decision.action == "drop"]
    if roadmap := step.run.tip.roadmap:
        for place in {decision.place for decision in kept if decision.action == "addendum"} & roadmap.tasks.keys():
            if not roadmap.is_done(place):
                raise ValueError(f"decisions: {place} is still open, and an addendum goes under a finished task")
        apply(kept, roadmap)
    return Triage(summary=triage.summary, decisions=[*kept, *dropped]).model_dump(mode="json")


def decisions(state: TaskState) -> list[Decision] | None:
    """None if this is no triage task."""
    nodes = [name for name, node in state.workflow.nodes.items() if node.reply == "triage"]
    return (
        [Decision(**found) for reply in state.replies(nodes) for found in reply.get("decisions", ())] if nodes else None
    )


def apply(decided: list[Decision], roadmap: Roadmap) -> Roadmap:
    for decision in decided:
        if decision.action != "drop":
            place = {"addendum_of" if decision.action == "addendum" else "step": decision.place}
            roadmap, _ = roadmap.with_task(decision.title, decision.details, decision.requires, **place)
    return roadmap
