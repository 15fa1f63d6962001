"""Integrate: hand the work to the landing queue or the forge, once the operator has seen any change to the checks."""

import hashlib
from functools import partial

from anyio.to_thread import run_sync

from tfdflow.model.globs import matching
from tfdflow.model.text import one_line
from tfdflow.phases.change import change_of, record_ruling
from tfdflow.phases.context import Step
from tfdflow.phases.requests.watch import Watch


async def perform(step: Step) -> None:
    if step.run.config.land == "pr":
        await Watch(step, partial(_protected_paths_are_approved, step)).follow()
    elif await _protected_paths_are_approved(step):
        record_ruling(step, await step.run.queue.ask(change_of(step), "land", step.run.graph.remaining(step.task)))


async def _protected_paths_are_approved(step: Step) -> bool:
    state, clone = step.state, step.run.clone
    if not state.base or not state.head:
        return True
    paths = matching(step.run.config.protected, await run_sync(clone.changes, state.base, state.head))
    if not paths:
        return True
    command = (
        "diff-tree",
        "-p",
        "--full-index",
        state.base,
        state.head,
        "--",
        *(f":(literal){path}" for path in paths),
    )
    diff = await run_sync(clone.git.raw, *command)
    reason = f"it changes protected paths: {one_line(', '.join(paths))}"
    return step.is_approved(hashlib.sha256(diff).hexdigest(), reason, diff[:20_000].decode(errors="replace"))
