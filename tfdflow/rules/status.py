"""Where a task stands, as reports show it."""

from collections.abc import Mapping

from tfdflow.model.graph import TaskGraph
from tfdflow.model.state import TaskState
from tfdflow.model.status import TaskStatus
from tfdflow.rules.next_steps import is_complete, next_steps

_NAMED_NEEDS = 5


def status_of(state: TaskState, graph: TaskGraph, claimed: Mapping[str, str]) -> TaskStatus:
    task, needs = state.id, tuple(graph.needs(state.id))
    if state.closed and not state.open_jobs:
        return TaskStatus(state.closed.how, state.closed.reason, needs)
    if state.landed:
        return TaskStatus("landed" if is_complete(state) else "auditing", state.landed[:10], needs)
    if state.parked:
        return TaskStatus("parked", state.parked.reason, needs, f"{'retry' if state.started else 'adopt'} {task}")
    if hold := next(iter(state.holds.values()), None):
        quoted = f" --fingerprint {hold.fingerprint[:12]}" if hold.exact else ""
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
        more = f" and {len(unlanded) - _NAMED_NEEDS} more" if len(unlanded) > _NAMED_NEEDS else ""
        return TaskStatus("waiting", f"needs {', '.join(unlanded[:_NAMED_NEEDS])}{more}", needs)
    return TaskStatus("ready", ", ".join(names), needs)
