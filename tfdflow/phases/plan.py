"""Plan: a read-only call whose reply shapes what follows."""

from functools import partial
from typing import Any

from tfdflow.model.jobs import Diff
from tfdflow.model.replies import Brief, Constrained, ConstrainedPlan, Plan, Reply
from tfdflow.phases import contract
from tfdflow.phases.context import Step
from tfdflow.phases.instructions import Instructions
from tfdflow.phases.prompts import plan_text, refusals_text
from tfdflow.phases.starting_point import commit_to_read
from tfdflow.phases.work import finish, run_job


async def perform(step: Step) -> None:
    instructions = _instructions(step, await commit_to_read(step))
    await finish(step, await run_job(step, instructions))


def _instructions(step: Step, commit: str) -> Instructions:
    """For any other kind of reply than a plan or a brief, the feature that asks for it sets `reply` and `check`."""
    state, kind = step.state, step.node.reply
    reply: type[Reply] = ConstrainedPlan if state.workflow.contract else Plan
    instructions = Instructions(commit, Brief if kind == "brief" else reply, check=partial(_check, step))
    directions, data = instructions.directions, instructions.data
    if kind in ("plan", "brief") and (offered := _offered(step)):
        directions.append(f"Optional steps that you can name in `asks`: {', '.join(offered)}.")
    if topic := state.subjects(step.name).get(step.item):
        data["your topic"] = topic.title
    if findings := refusals_text(state, step.name):
        directions.append("Your last answer was sent back. Give the whole of it again, with the findings met.")
        last = state.results[step.name].get(step.item)
        data["your last answer"] = plan_text(state.plan) if kind == "plan" else str(last and last.reply)
        data["findings"] = findings
    if kind == "plan" and (entry := step.run.graph.entry(step.task)):
        directions.append(f"The roadmap is {step.run.config.roadmap}, and this is its task {entry.id}.")
    if state.workflow.takes == "change" and state.base:
        instructions.diffs["change.diff"] = Diff(old=state.base, new=commit)
    return instructions


def _offered(step: Step) -> list[str]:
    later = (step.state.workflow.nodes[name].when for name in step.state.workflow.after[step.name])
    return sorted({when.asked for when in later if when and when.asked})


def _check(step: Step, reply: Plan | Brief) -> dict[str, Any]:
    """A misspelt word in `asks` would skip a step without a sound, so it is refused."""
    known = {node.when.asked for node in step.state.workflow.nodes.values() if node.when}
    if (offered := _offered(step)) and (odd := set(reply.asks) - known):
        raise ValueError(f"asks: '{min(odd)}' is not on offer; choose among {', '.join(offered)}")
    if isinstance(reply, Constrained):
        contract.check(step, reply.constraints)
    return _check_waits(step, reply) if isinstance(reply, Plan) else reply.model_dump(mode="json")


def _check_waits(step: Step, plan: Plan) -> dict[str, Any]:
    """A planner may add edges that the roadmap left unsaid, but only to open tasks and never in a cycle."""
    graph = step.run.graph
    known = graph.backlog.tasks if graph.entry(step.task) else {}
    if unknown := [task for task in plan.waits_for if task not in known]:
        raise ValueError(f"waits_for: {', '.join(unknown)} is not a task of the roadmap")
    if never := [task for task in plan.waits_for if task in graph.backlog.left_out]:
        raise ValueError(f"waits_for: the roadmap leaves out {', '.join(never)}, so plan without it")
    named = map(graph.names.name_of, plan.waits_for)
    new = [task for task in named if not graph.is_done(task) and task not in graph.needs(step.task)]
    if circular := [task for task in new if graph.would_cycle(step.task, task)]:
        raise ValueError(f"waits_for: {', '.join(circular)} already waits for this task, so plan without it")
    if plan.waits_for and not new and not plan.items:
        raise ValueError("waits_for: the work of those tasks is already in this worktree, so plan the task now")
    return plan.model_dump(mode="json") | {"waits_for": new}
