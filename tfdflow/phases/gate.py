"""Gate: the host runs the project's checks on the tree that would land now."""

from dataclasses import replace

from anyio.to_thread import run_sync

from tfdflow.gates.objections import WorkToGate, objections_to
from tfdflow.model.changes import Point, Ruling
from tfdflow.model.events import Ruled
from tfdflow.model.replies import Finding
from tfdflow.phases.change import change_of
from tfdflow.phases.context import Step
from tfdflow.phases.starting_point import base_to_build_on
from tfdflow.rules.rulings import verdict_for


async def perform(step: Step) -> None:
    if await has_no_objections(step) and await _has_something_to_land(step):
        onto = await base_to_build_on(step) if step.run.settings.forge_merges else None
        step.run.record(verdict_for(step.state, step.name, await check(step, onto)))


async def has_no_objections(step: Step) -> bool:
    """Work that breaks one of the host's own rules goes back to its builder before any command is run on it."""
    texts = await run_sync(objections_to, WorkToGate(step.state, step.run.config, step.run.clone))
    if texts:
        findings = [Finding(severity="major", text=text) for text in texts]
        step.record(Ruled, node=step.name, verdict="revise", findings=findings, objected=True)
    return not texts


async def check(step: Step, onto: Point | None) -> Ruling:
    """Gate the work alone on `onto`, or else together with whatever else is about to land."""
    return await step.run.queue.ask(replace(change_of(step), onto=onto), "check", step.run.graph.remaining(step.task))


async def _has_something_to_land(step: Step) -> bool:
    state = step.state
    if state.spec.is_the_hosts:
        return True  # it lands only files that the host writes
    changes = await run_sync(step.run.clone.changes, state.base, state.head) if state.base and state.head else {}
    if changes:
        return True
    said = "\n".join(reply.get("summary", "") for reply in state.replies(state.workflow.builders))
    return step.is_approved("it changes nothing; approve to mark it done all the same", said)
