"""Triage's decisions as roadmap edits. The agent decides, and the host writes."""

import json
from dataclasses import replace
from functools import partial
from typing import Any

from tfdflow.model.backlog import Backlog, NewTask
from tfdflow.model.changes import Change
from tfdflow.model.events import Closed
from tfdflow.model.state import TaskState
from tfdflow.phases.context import Step
from tfdflow.phases.hooks import StepHooks
from tfdflow.phases.instructions import Instructions
from tfdflow.sources.source import TaskSource
from tfdflow.triage.replies import Decision, Triage

REPLY = "triage"
PROPOSALS, ROOM = "TFDFLOW_PROPOSALS", "TFDFLOW_ROOM"
"""A triage task's variables: the keys to decide, as JSON, and how many tasks the run may still add."""


class TriageSteps(StepHooks):
    async def instruct(self, step: Step, instructions: Instructions) -> None:
        if step.node.reply == REPLY:
            instructions.phase = REPLY
            instructions.reply = Triage
            instructions.check = partial(_check, step)

    async def takes_over(self, step: Step) -> bool:
        if step.node.phase != "gate" or not _is_a_triage(step.state):
            return False
        if any(decision.action != "drop" for decision in decisions(step.state)):
            return False
        step.record(Closed, how="done", reason="it adds nothing to the roadmap")
        return True

    def amend(self, step: Step, change: Change) -> Change:
        if not _is_a_triage(step.state):
            return change
        return replace(change, edit=partial(_apply, step.run.stacker.source, decisions(step.state)))


def _is_a_triage(state: TaskState) -> bool:
    return bool(state.workflow.replying(REPLY))


def _check(step: Step, triage: Triage) -> dict[str, Any]:
    variables = step.state.spec.variables
    keys = json.loads(variables.get(PROPOSALS, "[]"))
    if sorted(decision.proposal for decision in triage.decisions) != sorted(keys):
        raise ValueError(f"decisions: give exactly one for each of {', '.join(keys)}")
    if any(not (decision.reason if decision.action == "drop" else decision.title) for decision in triage.decisions):
        raise ValueError("decisions: a drop needs a reason, and a task or an addendum needs a title")
    # What does not fit under the run's cap stays undecided, and shows in the notes.
    kept = [decision for decision in triage.decisions if decision.action != "drop"][: int(variables.get(ROOM, 0))]
    dropped = [decision for decision in triage.decisions if decision.action == "drop"]
    backlog = step.run.tip.backlog
    for place in {decision.place for decision in kept if decision.action == "addendum"} & backlog.tasks.keys():
        if not backlog.is_done(place):
            raise ValueError(f"decisions: {place} is still open, and an addendum goes under a finished task")
    _apply(step.run.stacker.source, kept, backlog)  # to hear now of any task that cannot be added
    return Triage(summary=triage.summary, decisions=[*kept, *dropped]).model_dump(mode="json")


def decisions(state: TaskState) -> list[Decision]:
    replies = state.replies(state.workflow.replying(REPLY))
    return [Decision(**found) for reply in replies for found in reply.get("decisions", ())]


def _apply(source: TaskSource, decided: list[Decision], backlog: Backlog) -> Backlog:
    for decision in decided:
        task = NewTask(decision.title, decision.details, decision.requires)
        if decision.action == "addendum":
            backlog, _ = source.add(backlog, replace(task, addendum_of=decision.place))
        elif decision.action == "task":
            backlog, _ = source.add(backlog, replace(task, step=decision.place))
    return backlog
