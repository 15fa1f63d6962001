"""How far a task may go before its dependencies have landed, and which task goes first."""

from typing import Literal

from tfdflow.model.graph import TaskGraph
from tfdflow.model.state import TaskState
from tfdflow.rules.scheduler.slots import Rank

LAST_WAVES = 3
"""The tasks that nothing needs take turns once this many slotfuls of them, or fewer, are left."""


def how_far(state: TaskState, graph: TaskGraph, *, lookahead: bool) -> Literal["wait", "plan", "build"]:
    """A task may plan once every open dependency is implemented, and build once each has landed or is requested."""
    if state.landed:
        return "build"
    open_needs = graph.open_needs(state.id)
    if graph.blocker(state.id) or (open_needs and graph.unmergeable.get(state.id) == open_needs):
        return "wait"
    others = [graph.states.get(need) for need in open_needs]
    if not all(other and other.implemented for other in others):
        return "wait"
    if all(other and other.request for other in others):
        return "build"
    return "plan" if lookahead else "wait"


def outdated_assumptions(state: TaskState, graph: TaskGraph) -> list[str]:
    """The dependencies that have had a fix call since the task was planned on their work."""
    if state.head:
        return []
    return [task for task, fixes in state.assumed.items() if (other := graph.state(task)) and other.fixes != fixes]


def rank(state: TaskState, graph: TaskGraph, task_slots: int) -> Rank:
    """Built work goes first, since the train waits for it, and audits last. Between them, the longest path goes first.

    Among equals, what has begun is finished first, so that plans stay fresh. Only the run's last few tasks take turns
    instead: they then end together, and no slot idles while a straggler is built.
    """
    if state.landed or state.spec.is_the_hosts:
        stage = 2
    elif state.implemented:
        stage = 0
    else:
        stage = 1
    progress = sum(map(len, state.results.values()))
    is_last = graph.remaining(state.id) == 1 and graph.leaves_after(state.id) < LAST_WAVES * task_slots
    return stage, -graph.remaining(state.id), is_last, progress if is_last else -progress, graph.position(state.id)
