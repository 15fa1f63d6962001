"""What a task's work is built on: the tip, plus the open pull requests of the tasks that it needs."""

from functools import lru_cache, partial

from anyio.to_thread import run_sync

from tfdflow.landing.candidates import Change, Obstacle, Point, Stacker
from tfdflow.model.events import Noted, Requested
from tfdflow.phases.context import Step
from tfdflow.sources.markdown import Roadmap


class Unstackable(Exception):
    """The task's dependencies cannot be put together, so its step ends and waits for one of them to land."""


async def base_for(step: Step) -> Point:
    if not (point := await stacked(step)):
        step.run.unmergeable[step.task] = needs = step.run.graph.open_needs(step.task)
        step.record(Noted, text=f"it waits for {' or '.join(needs)} to land, as their work does not merge")
        raise Unstackable
    return point


async def stacked(step: Step) -> Point | None:
    point = step.run.tip
    for request in requests_beneath(step):
        if not request:
            return None
        stacker, task_id = step.run.queue.tip.stacker, step.run.graph.id_of(request.task)
        higher = await run_sync(_with_request, stacker, point.commit, request, task_id)
        if not higher:
            return None
        point = higher
    return point


def requests_beneath(step: Step) -> list[Requested | None]:
    """One for each unlanded task that this one needs, however indirectly, lowest first. None where it has none."""
    graph = step.run.graph
    if step.run.config.land != "pr":
        return []
    states = map(graph.state, graph.with_open_needs(graph.open_needs(step.task)))
    return [s.request if s and not s.closed else None for s in states if not (s and s.landed)]


@lru_cache(maxsize=256)  # so that the gate and the push get the same commit
def _with_request(stacker: Stacker, beneath: str, request: Requested, task_id: str) -> Point | None:
    clone = stacker.clone
    if clone.git.is_ancestor(beneath, request.commit):
        return stacker.point(request.commit)
    # Replayed rather than merged: neighbouring ticks conflict, and so may a squashed copy of what it was built on.
    message, parents = f"Take in the pull request of {request.task}", (beneath, request.commit)
    tick = partial(Roadmap.ticked, task_id=task_id)
    both = stacker.candidate(
        Change(request.task, request.onto, request.commit, message, edit=tick), stacker.point(beneath)
    )
    if isinstance(both, Obstacle):
        return None
    return Point(clone.sign(clone.commit(both.tree, *parents, message=message), *parents), both.tree, both.roadmap)
