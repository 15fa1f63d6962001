"""Where a task stands, for reports, and how far it may go, for the scheduler. Pure functions of the graph."""

from collections.abc import Mapping
from typing import Literal

from tfdflow.model.graph import TaskGraph
from tfdflow.model.state import TaskState
from tfdflow.rules.next_steps import is_complete, next_steps
from tfdflow.rules.slots import Rank
from tfdflow.sidecar.stored_run import TaskStatus

LAST_WAVES = 3
Leeway = Literal["none", "plan", "all"]


def leeway(state: TaskState, graph: TaskGraph, *, lookahead: bool, unmergeable: list[str] | None = None) -> Leeway:
    """Planning may look ahead once every open dependency is implemented. Building waits until they have landed."""
    if state.landed:
        return "all"
    if graph.blocker(state.id) or (unmergeable and unmergeable == graph.open_needs(state.id)):
        return "none"
    unlanded = []
    for need in graph.needs(state.id):
        other = graph.states.get(need)
        if graph.is_done(need) or (other and other.request and other.implemented):
            continue
        if not lookahead or not other or not other.implemented:
            return "none"
        unlanded.append(need)
    return "plan" if unlanded else "all"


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
    stage = 2 if state.landed or state.spec.origin == "host" else 0 if state.implemented else 1
    progress = sum(map(len, state.results.values()))
    is_last = graph.remaining(state.id) == 1 and graph.leaves_after(state.id) < LAST_WAVES * task_slots
    return stage, -graph.remaining(state.id), is_last, progress if is_last else -progress, graph.position(state.id)


def standing(state: TaskState, graph: TaskGraph, claimed: Mapping[str, str]) -> TaskStatus:
    task, needs = state.id, tuple(graph.needs(state.id))
    if state.closed and not state.open_jobs:
        return TaskStatus(state.closed.how, state.closed.reason, needs)
    if state.landed:
        return TaskStatus("landed" if is_complete(state) else "auditing", state.landed[:10], needs)
    if state.parked:
        return TaskStatus("parked", state.parked.reason, needs, f"{'retry' if state.started else 'adopt'} {task}")
    if hold := next(iter(state.holds.values()), None):
        quoted = f" --fingerprint {hold.fingerprint[:12]}" * hold.exact
        return TaskStatus("approval", hold.reason, needs, f"approve {task}{quoted}")
    if state.open_jobs:
        return TaskStatus("working", ", ".join(" ".join(key).strip() for key in state.open_jobs), needs)
    if task in claimed:
        return TaskStatus("waiting", f"run {claimed[task]} has it", needs)
    if blocker := graph.blocker(task):
        return TaskStatus("blocked", f"roadmap {blocker}", needs)
    names = list(dict.fromkeys(name for name, _ in next_steps(state)))
    phases = {state.workflow.nodes[name].phase for name in names}
    if "integrate" in phases and state.request:
        return TaskStatus("requested", state.request.url, needs)
    if phases & {"gate", "integrate"}:
        return TaskStatus("gating" if "gate" in phases else "landing", "", needs)
    if unlanded := [need for need in needs if not graph.is_done(need)]:
        more = f" and {len(unlanded) - 5} more" * (len(unlanded) > 5)
        return TaskStatus("waiting", f"needs {', '.join(unlanded[:5])}{more}", needs)
    return TaskStatus("ready", ", ".join(names), needs)
