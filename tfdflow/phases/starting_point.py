"""The commit that a step starts from: the tip, with the unlanded work of the tasks that its task needs."""

from functools import partial

from anyio.to_thread import run_sync

from tfdflow.model.changes import Change, Obstacle, Point
from tfdflow.model.events import Assumed, Noted
from tfdflow.phases.change import tick_of
from tfdflow.phases.context import Run, Step
from tfdflow.rules.unlanded import UnlandedWork, stack_up, work_beneath


class Unstackable(Exception):
    """The task's dependencies cannot be put together, so its step ends and waits for one of them to land."""


async def commit_to_read(step: Step) -> str:
    """For a plan or a review: the task's own work or, before it has any, what it will be built on."""
    graph, state = step.run.graph, step.state
    if started := state.open_jobs.get(step.key):
        return started.commit
    if state.head:
        return state.head
    open_needs = graph.open_needs(step.task)
    fixes = {task: other.fixes for task in open_needs if (other := graph.states.get(task))}
    if not (point := await on_unlanded_work(step, published=False)):
        graph.unmergeable[step.task] = open_needs
        raise Unstackable
    if fixes.keys() - state.assumed.keys():
        step.record(Assumed, fixes=fixes | state.assumed)
    return point.commit


async def base_to_build_on(step: Step) -> Point:
    """Work is built only on what has landed or, where the forge merges, is in a pull request."""
    if not step.run.settings.forge_merges:
        return step.run.tip
    if not (point := await on_unlanded_work(step, published=True)):
        needs = step.run.graph.unmergeable[step.task] = step.run.graph.open_needs(step.task)
        step.record(Noted, text=f"it waits for {' or '.join(needs)} to land, as their work does not merge")
        raise Unstackable
    return point


async def on_unlanded_work(step: Step, *, published: bool) -> Point | None:
    """None if some of that work is missing, or does not merge."""
    run, tip = step.run, step.run.tip
    if (beneath := work_beneath(run.graph, step.task, published=published)) is None:
        return None
    if tip.commit not in run.stacked:
        run.stacked = {tip.commit: {}}
    built = run.stacked[tip.commit]
    while (stack := stack_up(beneath, tip, built)).unbuilt and not stack.obstacles:
        work, onto = stack.unbuilt
        candidate = await _candidate(run, work, onto)
        built.setdefault(work, {}).setdefault(onto.commit, candidate)  # another step may have been quicker
    if stack.obstacles:
        return None
    return stack.top if stack.points else tip


async def _candidate(run: Run, work: UnlandedWork, onto: Point) -> Point | Obstacle:
    change = partial(Change, work.task, work.base, work.head, edit=tick_of(run, work.task))
    if work.is_published:
        return await run_sync(run.stacker.descendant, change(f"Take in the pull request of {work.task}"), onto)
    return await run_sync(run.stacker.candidate, change(f"Take in the work of {work.task}"), onto)
