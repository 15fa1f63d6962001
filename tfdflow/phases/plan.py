"""Plan: a read-only call whose reply shapes what follows."""

from functools import partial
from typing import Any

from anyio.to_thread import run_sync

from tfdflow.model.events import Assumed, Noted
from tfdflow.model.jobs import Diff
from tfdflow.model.replies import Assessment, Brief, Constrained, ConstrainedPlan, Plan, Reply, Triage
from tfdflow.model.teams import TeamDraft
from tfdflow.phases import contract
from tfdflow.phases.context import Step
from tfdflow.phases.prompts import plan_text, refusals_text
from tfdflow.phases.work import Instructions, finish, run_job
from tfdflow.teams import steps as team
from tfdflow.triage import decisions as triage

_REPLIES: dict[str, type[Reply]] = {
    "plan": Plan,
    "brief": Brief,
    "team": TeamDraft,
    "triage": Triage,
    "assess": Assessment,
}


async def perform(step: Step) -> None:
    if not (commit := await commit_to_read(step)):
        return
    state, kind = step.state, step.node.reply
    offered = _offered(step) if kind in ("plan", "brief") else []
    directions = [f"Optional steps that you can name in `asks`: {', '.join(offered)}." * bool(offered)]
    data = {}
    if kind == "team":
        data = {"why a team": state.plan.summary if state.plan and not state.team else ""}
        data |= await run_sync(team.choices, step.run)
        if not state.attempts[step.key] and (notice := await run_sync(team.uncommitted, step.run)):
            step.record(Noted, text=notice)
    if topic := state.subjects(step.name).get(step.item):
        data["your topic"] = topic.title
    if findings := refusals_text(state, step.name):
        directions.append("Your last answer was sent back. Give the whole of it again, with the findings met.")
        last = state.results[step.name].get(step.item)
        answer = plan_text(state.plan) if step.node.plans else str(last and last.reply)
        data |= {"your last answer": state.team.render() if kind == "team" and state.team else answer}
        data["findings"] = findings
    if kind == "plan" and state.spec.origin == "roadmap":
        directions.append(
            f"The roadmap is {step.run.config.roadmap}, and this is its task {step.run.graph.id_of(step.task)}."
        )
    reply = ConstrainedPlan if kind == "plan" and state.workflow.contract else _REPLIES[kind]
    order = Instructions(commit, reply, directions, data, check=partial(_check, step))
    if state.workflow.takes == "change" and state.base:
        order.diffs["change.diff"] = Diff(old=state.base, new=commit)
    await finish(step, await run_job(step, order))


def _offered(step: Step) -> list[str]:
    later = (step.state.workflow.nodes[name].when for name in step.state.workflow.after[step.name])
    return sorted({when.asked for when in later if when and when.asked})


def _check(step: Step, reply: Reply) -> dict[str, Any]:
    """A misspelt word in `asks` would skip a step without a sound, so it is refused."""
    known = {node.when.asked for node in step.state.workflow.nodes.values() if node.when}
    if isinstance(reply, Plan | Brief) and (offered := _offered(step)) and (odd := set(reply.asks) - known):
        raise ValueError(f"asks: '{min(odd)}' is not on offer; choose among {', '.join(offered)}")
    if isinstance(reply, Constrained):
        contract.check(step, reply.constraints)
    match reply:
        case Plan():
            return _check_waits(step, reply)
        case TeamDraft():
            return team.check(step, reply)
        case Triage():
            return triage.check(step, reply)
    return reply.model_dump(mode="json")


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
    if graph.roadmap and (never := [task for task in plan.waits_for if task in graph.roadmap.left_out]):
        raise ValueError(f"waits_for: the roadmap leaves out {', '.join(never)}, so plan without it")
    named = map(graph.names.name_of, plan.waits_for)
    new = [task for task in named if not graph.is_done(task) and task not in graph.needs(step.task)]
    if circular := [task for task in new if graph.would_cycle(step.task, task)]:
        raise ValueError(f"waits_for: {', '.join(circular)} already waits for this task, so plan without it")
    if plan.waits_for and not new and not plan.items:
        raise ValueError("waits_for: the work of those tasks is already in this worktree, so plan the task now")
    return plan.model_dump(mode="json") | {"waits_for": new}
