"""Plan: a read-only call whose reply shapes what follows."""

from functools import partial
from typing import Any

from tfdflow.model.events import Assumed
from tfdflow.model.replies import Assessment, Brief, Plan, Reply, Triage
from tfdflow.phases import triage
from tfdflow.phases.context import Step
from tfdflow.phases.prompts import plan_text, refusals_text
from tfdflow.phases.work import Order, finish, run_job

_REPLIES: dict[str, type[Reply]] = {"plan": Plan, "brief": Brief, "triage": Triage, "assess": Assessment}
_CHECKS = {"triage": triage.check}


async def perform(step: Step) -> None:
    if not (commit := await commit_to_read(step)):
        return
    state, kind = step.state, step.node.reply
    offered = {node.when.asked for node in state.workflow.nodes.values() if node.when and node.when.asked}
    directions = [f"Optional steps that you can name in `asks`: {', '.join(sorted(offered))}." * bool(offered)]
    data = {}
    if topic := state.subjects(step.name).get(step.item):
        data["your topic"] = topic.title
    if findings := refusals_text(state, step.name):
        directions.append("Your last answer was sent back. Give the whole of it again, with the findings met.")
        last = state.results[step.name].get(step.item)
        data |= {
            "your last answer": plan_text(state.plan) if step.node.plans else str(last and last.reply),
            "findings": findings,
        }
    if kind == "plan" and state.spec.origin == "roadmap":
        directions.append(f"The roadmap is {step.run.config.roadmap}, and this is its task {step.task}.")
    check = _check_waits if kind == "plan" else _CHECKS.get(kind)
    order = Order(commit, _REPLIES[kind], directions, data, check=check and partial(check, step))
    await finish(step, await run_job(step, order))


async def commit_to_read(step: Step) -> str | None:
    """The task's own work; or, looking ahead, its dependencies' unlanded work. None if that does not merge."""
    run, state = step.run, step.state
    if started := state.open_jobs.get(step.key):
        return started.commit
    if state.head or not (unlanded := run.graph.open_needs(step.task)):
        return state.head or run.tip.commit
    if not all(task in run.graph.states and run.graph.states[task].head for task in unlanded):
        return None
    fixes = {task: run.graph.states[task].fixes for task in unlanded}
    if not (commit := await run.with_work_of(unlanded)):
        run.unmergeable[step.task] = unlanded
    elif fixes.keys() - state.assumed.keys():
        step.record(Assumed, fixes=fixes | state.assumed)
    return commit


def _check_waits(step: Step, plan: Plan) -> dict[str, Any]:
    """A planner may add edges that the roadmap left unsaid, but only to open tasks and never in a cycle."""
    graph = step.run.graph
    known = graph.roadmap.tasks if graph.roadmap and step.state.spec.origin == "roadmap" else {}
    if unknown := [task for task in plan.waits_for if task not in known]:
        raise ValueError(f"waits_for: {', '.join(unknown)} is not a task of the roadmap")
    new = [task for task in plan.waits_for if not graph.is_done(task) and task not in graph.needs(step.task)]
    if circular := [task for task in new if graph.would_cycle(step.task, task)]:
        raise ValueError(f"waits_for: {', '.join(circular)} already waits for this task, so plan without it")
    if plan.waits_for and not new and not plan.items:
        raise ValueError("waits_for: the work of those tasks is already in this worktree, so plan the task now")
    return plan.model_dump(mode="json") | {"waits_for": new}
