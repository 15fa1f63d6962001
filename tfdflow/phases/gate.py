"""Gate: the host runs the project's checks on the tree that would land now."""

from dataclasses import replace

from anyio.to_thread import run_sync

from tfdflow.landing.candidates import Point
from tfdflow.model.events import Closed, Ruled
from tfdflow.model.replies import Finding
from tfdflow.phases.change import change_of, record_ruling
from tfdflow.phases.context import Step
from tfdflow.phases.stacking import base_for
from tfdflow.rules.batches import Ruling
from tfdflow.triage import decisions as triage


async def perform(step: Step) -> None:
    if has_no_objections(step) and await has_something_to_land(step):
        record_ruling(step, await check(step, await base_for(step) if step.run.config.land == "pr" else None))


def has_no_objections(step: Step) -> bool:
    """What a builder left that could not be committed goes back to it before anything is gated."""
    texts = dict.fromkeys([*step.state.objections, *(held.why for held in step.state.held_back)])
    if texts:
        findings = [Finding(severity="major", text=text) for text in texts]
        step.record(Ruled, node=step.name, verdict="revise", findings=findings, objected=True)
    return not texts


async def check(step: Step, onto: Point | None) -> Ruling:
    """Gate the work alone on `onto`, or else together with whatever else is about to land."""
    return await step.run.queue.ask(replace(change_of(step), onto=onto), "check", step.run.graph.remaining(step.task))


async def has_something_to_land(step: Step) -> bool:
    state = step.state
    if (decided := triage.decisions(state)) is not None:
        if not (adds := any(decision.action != "drop" for decision in decided)):
            step.record(Closed, how="done", reason="it adds nothing to the roadmap")
        return adds
    if state.spec.origin == "host":
        return True  # it lands only files that the host writes
    if await _changes_files(step):
        return True
    said = "\n".join(reply.get("summary", "") for reply in state.replies(state.workflow.builders))
    return step.is_approved("it changes nothing; approve to mark it done all the same", said)


async def _changes_files(step: Step) -> bool:
    base, head = step.state.base, step.state.head
    return bool(await run_sync(step.run.clone.changes, base, head)) if base and head else False
