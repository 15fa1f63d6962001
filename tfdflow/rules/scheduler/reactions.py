"""What the scheduler makes of each event in the journal. The event is in the task's state already."""

from tfdflow.model import events
from tfdflow.model.state import TaskState
from tfdflow.rules.scheduler.actions import (
    Actions,
    CancelAllGates,
    CancelJob,
    CancelStep,
    PauseAgent,
    SettleClaim,
    record,
)
from tfdflow.rules.scheduler.following import take_new_tasks, withdraw
from tfdflow.rules.scheduler.state import INTERRUPTED, Halt, Schedule, StepId


def react(schedule: Schedule, event: events.Event, now: float) -> Actions:
    schedule.budget.observe(event)
    if isinstance(event, events.OperatorAsked):
        return _obey(schedule, event.to)
    if not (state := schedule.graph.states.get(event.task)):
        return []
    schedule.look_at([state.id])
    match event:
        case events.TaskAdded():
            schedule.known.add(state.id)
        case events.JobFinished():
            return _pause_its_agent(schedule, state, event, now) + _add_found_dependencies(schedule, event)
        case events.Landed():
            _see_the_tick(schedule, state)
            return withdraw(schedule, state, "it has landed") + _let_go(state)
        case events.Closed():
            return withdraw(schedule, state, "it is closed") + _let_go(state)
        case events.Adopted() | events.Retried() | events.Parked():
            return withdraw(schedule, state, event.describe())
        case events.Renumbered() | events.Reworded():
            # Its candidate is out of date, and so is any prompt that is still being put together.
            schedule.queue.withdraw(state.id)
            jobless = sorted(schedule.running.get(state.id, set()) - state.open_jobs.keys())
            return [CancelStep(StepId(state.id, *key), "the task was edited") for key in jobless]
        case events.Held():
            # The wait may be long, so it gives up its seat. A gate that runs beside the held node goes on.
            entry = schedule.queue.entries.get(state.id)
            if not entry or not entry.waits:
                schedule.queue.withdraw(state.id)
    return []


def after_a_restart(schedule: Schedule) -> Actions:
    """For a new coordinator: whatever the last one would have done about the events that are in the journal."""
    actions: Actions = []
    for state in schedule.graph.states.values():
        if state.started and not state.spec.is_the_hosts:
            schedule.budget.begun.add(state.id)  # a crash may have come before its first job
        if not state.is_open:
            actions += _let_go(state)
        elif state.repairing and not state.parked and not state.holds:
            schedule.queue.repairs[state.id] = set(state.repairing)
    return actions


def _see_the_tick(schedule: Schedule, state: TaskState) -> None:
    queue = schedule.queue
    if state.spec.is_the_hosts:
        queue.tip_is_new = True  # it may have added tasks
    elif not queue.tip_is_new:
        schedule.graph.backlog = queue.tip.backlog


def _let_go(state: TaskState) -> Actions:
    """Of a task that has landed or is closed. An audit may still run after a landing."""
    actions: Actions = [SettleClaim(state.id, landed=bool(state.landed))]
    if state.closed:
        actions += [CancelJob(state.id, job.job, "the task is closed") for job in state.open_jobs.values()]
    return actions


def _obey(schedule: Schedule, order: str) -> Actions:
    if order in ("pause", "continue"):
        schedule.paused = order == "pause"
        return _record_the_runs_state(schedule, "by the operator")
    schedule.stop(Halt(INTERRUPTED, "stopped by the operator"))
    if order != "stop now":
        return []
    why, states = "the operator said to stop now", schedule.graph.states
    jobs = [job for step in sorted(schedule.calls) if (job := states[step.task].open_jobs.get(step.key))]
    return [*(CancelJob(job.task, job.job, why) for job in jobs), CancelAllGates(why)]


def outage_changed(schedule: Schedule, words: str) -> Actions:
    """`words` are git's while the remote does not answer, and empty once it does."""
    if bool(words) == bool(schedule.outage):
        return []
    schedule.outage = words
    return _record_the_runs_state(schedule, "the remote answers again")


def _record_the_runs_state(schedule: Schedule, why_it_goes_on: str) -> Actions:
    """The operator's pause and the remote's outage each hold the run, and the end of one does not end the other."""
    if schedule.paused:
        return record(events.RunChanged(state="paused", reason="by the operator"))
    if schedule.outage:
        return record(events.RunChanged(state="paused", reason=f"waiting for the remote: {schedule.outage}"))
    return record(events.RunChanged(state="running", reason=why_it_goes_on))


def _pause_its_agent(schedule: Schedule, state: TaskState, event: events.JobFinished, now: float) -> Actions:
    name = event.agent or state.workflow.nodes[event.node].command or ""
    fault = event.outcome.answer.fault
    until = schedule.pauses.pause_after(name, fault, now)
    if fault and fault.kind == "unusable":
        return record(events.Noted(text=f"{name} is stopped: {fault.text}\n{fault.fix}"))
    if fault and until:
        note = events.Noted(text=f"{name} is paused for {until - now:.0f} s: {fault.text}")
        return [PauseAgent(name, until, fault.text), *record(note)]
    return []


def _add_found_dependencies(schedule: Schedule, event: events.JobFinished) -> Actions:
    if not (event.outcome.answer.reply or {}).get("waits_for"):
        return []
    return take_new_tasks(schedule)
