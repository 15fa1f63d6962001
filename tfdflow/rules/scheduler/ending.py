"""When a run is over, and how it ends."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from tfdflow.model import events
from tfdflow.model.graph import TaskGraph
from tfdflow.rules.scheduler.state import BAD_ENVIRONMENT, Schedule
from tfdflow.rules.status import status_of

WAITS_FOR_THE_OPERATOR = 1


@dataclass(frozen=True)
class RunEnding:
    status: int
    state: events.RunState
    reason: str = ""


def can_go_on(schedule: Schedule, resting: Collection[str] = ()) -> bool:
    """Whether anything is under way or will start by itself. The steps of `resting` tasks wait for a person."""
    queue = schedule.queue
    if schedule.calls or queue.is_busy:
        return True
    if schedule.halt:
        return False
    return bool(
        any(task not in resting for task in schedule.running)
        or schedule.concluding
        or (schedule.awaiting_base and not queue.base_is_green)
        or schedule.waits_for_a_provider
        or (schedule.slots.waiting and not schedule.refusal)
        or schedule.paused
    )


def unfinished_tasks(schedule: Schedule) -> list[str]:
    graph = schedule.graph
    return [task for task, state in graph.states.items() if not status_of(state, graph, schedule.claimed).is_over]


def tasks_to_give_up(graph: TaskGraph, claimed: Mapping[str, str]) -> list[events.Closed]:
    """Those that another run has, and those that wait for one which is closed. Each closing may lead to more."""
    closings = []
    for state in graph.states.values():
        if not state.is_open or state.head:
            continue
        others = [other for need in graph.open_needs(state.id) if (other := graph.state(need))]
        if state.id in claimed:
            closings.append(events.Closed(task=state.id, how="elsewhere", reason=f"run {claimed[state.id]} has it"))
        elif cause := next((other.closed for other in others if other.closed), None):
            reason = f"it needs {cause.task}"
            closings.append(
                events.Closed(task=state.id, how="elsewhere" if cause.how == "elsewhere" else "skipped", reason=reason)
            )
    return closings


def ending_of(schedule: Schedule) -> RunEnding:
    halt, graph, unfinished = schedule.halt, schedule.graph, unfinished_tasks(schedule)
    if halt and halt.status == BAD_ENVIRONMENT:
        return RunEnding(halt.status, "paused", halt.reason)
    if halt and unfinished:
        return RunEnding(halt.status, "stopped", halt.reason)
    if unfinished:
        return RunEnding(WAITS_FOR_THE_OPERATOR, "waiting", schedule.refusal or "work waits for the operator")
    for state in graph.states.values():
        if state.closed and state.closed.how == "elsewhere" and not graph.is_done(state.id):
            return RunEnding(WAITS_FOR_THE_OPERATOR, "finished", "another run has some of the tasks")
    return RunEnding(0, "finished")
