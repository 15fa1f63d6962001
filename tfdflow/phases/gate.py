"""Gate: the host runs the project's checks on the tree that would land now."""

from anyio.to_thread import run_sync

from tfdflow.model.events import Closed
from tfdflow.phases import triage
from tfdflow.phases.change import change_of, record_ruling
from tfdflow.phases.context import Step


async def perform(step: Step) -> None:
    if await has_something_to_land(step):
        record_ruling(step, await step.run.queue.ask(change_of(step), "check", step.run.graph.remaining(step.task)))


async def has_something_to_land(step: Step) -> bool:
    state, tree = step.state, step.run.clone.tree
    if (decided := triage.decisions(state)) is not None:
        if not (adds := any(decision.action != "drop" for decision in decided)):
            step.record(Closed, how="done", reason="it adds nothing to the roadmap")
        return adds
    if state.base and state.head and await run_sync(tree, state.base) != await run_sync(tree, state.head):
        return True
    said = "\n".join(reply.get("summary", "") for reply in state.replies(state.workflow.builders))
    return step.is_approved("no change", "it changes nothing; approve to mark it done all the same", said)
