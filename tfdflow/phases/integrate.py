"""Integrate: hand the work to the landing queue, once the operator has seen whatever needs their eyes."""

from functools import partial
from itertools import batched

from anyio.to_thread import run_sync

from tfdflow.model.text import one_line
from tfdflow.phases.change import change_of
from tfdflow.phases.context import Step
from tfdflow.phases.gate import has_no_objections
from tfdflow.phases.protection import protected_among
from tfdflow.rules.rulings import verdict_for


async def perform(step: Step) -> None:
    if await has_no_objections(step) and await is_approved(step):
        ruling = await step.run.queue.ask(change_of(step), "land", step.run.graph.remaining(step.task))
        step.run.record(verdict_for(step.state, step.name, ruling))


async def is_approved(step: Step) -> bool:
    """If the work needs the operator's approval and does not have it, the step is held."""
    state, clone = step.state, step.run.clone
    if not state.base or not state.head:
        return True
    changes = await run_sync(clone.changes, state.base, state.head)
    protected, reasons = protected_among(changes, step.run.settings, state.workflow), []
    if protected:
        reasons.append(f"it changes protected paths: {one_line(', '.join(protected))}")
    if state.one_sided:
        paths = one_line(", ".join(sorted(state.one_sided)))
        reasons.append(f"its conflict with landed work in {paths} was left with one side, so the other's edit is lost")
    if not reasons:
        return True
    # With `--text`, one NUL byte cannot hide a script as a binary file.
    diffs = [
        await _diff(step, await run_sync(_with_renames, step, protected), "--text"),
        await _diff(step, sorted(state.one_sided.difference(protected))),
    ]
    return step.is_approved("; ".join(reasons), "".join(diffs))


def _with_renames(step: Step, paths: list[str]) -> list[str]:
    """Also the other name of each that was renamed, or a move would read as a deletion."""
    assert step.state.base and step.state.head
    command = ("diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-status", step.state.base, step.state.head)
    renames = [{old, new} for _, old, new in batched(step.run.clone.git.fields(*command), 3, strict=True)]
    return sorted(set(paths).union(*(names for names in renames if not names.isdisjoint(paths))))


async def _diff(step: Step, paths: list[str], *options: str) -> str:
    assert step.state.base and step.state.head
    if not paths:
        return ""
    command = ("diff-tree", "-p", "-M", "--full-index", *options, step.state.base, step.state.head)
    diff = await run_sync(partial(step.run.clone.git.raw, *command, "--", *(f":(literal){path}" for path in paths)))
    return diff.decode(errors="surrogateescape")
