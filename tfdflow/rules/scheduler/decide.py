"""From the scheduler's state to its next actions: look again at each task that has changed, then fill the slots.

The state notes each action as taken. The caller carries them out, lets `reactions.py` see every event that comes of
them, and asks again.
"""

from tfdflow.model import events
from tfdflow.model.config import Binding
from tfdflow.model.errors import UserError
from tfdflow.model.state import Key, TaskState
from tfdflow.model.workflow import OPERATOR
from tfdflow.rules.agents import AgentChoice, binding_of_step, cast
from tfdflow.rules.next_steps import is_complete, next_steps, reason_to_park
from tfdflow.rules.scheduler.actions import Actions, Conclude, GaveUpPlace, StartStep, record
from tfdflow.rules.scheduler.readiness import how_far, outdated_assumptions, rank
from tfdflow.rules.scheduler.slots import Rank
from tfdflow.rules.scheduler.state import BAD_ENVIRONMENT, Halt, Schedule, StepId, Waiting

WORTH_WAITING = 0.2
"""How long a slot may be held for a more urgent task, as a share of the mean call."""


def decide(schedule: Schedule, now: float, *, disk_is_full: bool = False) -> Actions:
    states = schedule.graph.states
    if schedule.edges_changed:
        schedule.edges_changed = False
        schedule.graph.rank()
        schedule.look_at(states)
    if schedule.queue.base_is_green and schedule.awaiting_base:
        schedule.look_at(sorted(schedule.awaiting_base))
        schedule.awaiting_base.clear()
    actions: Actions = []
    while schedule.changed:
        tasks, schedule.changed = schedule.changed, {}
        for task in tasks:
            if task in states:
                actions += _reconsider(schedule, states[task], now)
    # What those actions record may free more urgent work, so the slots wait for the next call.
    return actions or _fill_slots(schedule, now, disk_is_full) or _give_up_stalled_repairs(schedule)


def _reconsider(schedule: Schedule, state: TaskState, now: float) -> Actions:
    """Start those of the task's steps that need no slot, and put the others in line for one."""
    task = state.id
    schedule.unreported.add(task)
    _tell_dependants(schedule, state)
    was_ready = {step: schedule.waiting.pop(step) for step in schedule.slots.ready(task)}
    schedule.slots.offer(task, (), [])
    if task in schedule.concluding:
        return []
    running = schedule.running.get(task, set())
    if not running and not state.open_jobs:
        if state.closed or state.parked:
            return []
        if actions := _conclude(schedule, state) or _review_outdated_plan(schedule, state):
            return actions
    actions, ready = [], []
    for key in [key for key in _allowed_steps(schedule, state) if key not in running]:
        step, node = StepId(task, *key), state.workflow.nodes[key[0]]
        if key in state.open_jobs:
            actions += _reattach(schedule, state, step)
        elif node.command or node.role not in (None, OPERATOR):
            ready.append(step)
            schedule.waiting[step] = was_ready.get(step) or Waiting(now)
        elif not schedule.halt:
            schedule.running.setdefault(task, set()).add(key)
            actions.append(StartStep(step, "it has all that it needs, and takes no slot"))
    if ready:
        schedule.slots.offer(task, _rank(schedule, state), ready, aside=_takes_no_task_slot(state))
    return actions


def _tell_dependants(schedule: Schedule, state: TaskState) -> None:
    what_they_go_by = state.implemented, state.fixes, state.landed, state.closed, state.request
    if schedule.seen_by_dependants.get(state.id) != what_they_go_by:
        schedule.seen_by_dependants[state.id] = what_they_go_by
        schedule.look_at(schedule.graph.dependants[state.id])


def _conclude(schedule: Schedule, state: TaskState) -> Actions:
    """With nothing under way for the task: park it, or close it if its workflow ends without a landing."""
    if park := reason_to_park(state):
        schedule.concluding.add(state.id)
        return [Conclude(events.Parked(task=state.id, node=park.node, reason=park.reason, evidence=park.evidence))]
    if state.landed or not is_complete(state):
        return []
    done = events.Closed(task=state.id, how="done")
    if not state.workflow.builders:
        return record(done)
    schedule.concluding.add(state.id)
    return [Conclude(done)]


def _review_outdated_plan(schedule: Schedule, state: TaskState) -> Actions:
    if not (outdated := outdated_assumptions(state, schedule.graph)):
        return []
    # A refusal stands: the plan is about to be made again, and asking twice would cost it a round.
    reviews = [name for name in state.workflow.of_phase("review", state.workflow.planning) if not state.refusals(name)]
    wasted = sum(len(state.results[name]) for name in reviews)
    why = f"{', '.join(outdated)} had a fix"
    return record(events.Reset(task=state.id, nodes=tuple(reviews), why=why, wasted=wasted))


def _allowed_steps(schedule: Schedule, state: TaskState) -> list[Key]:
    if state.id in schedule.claimed:
        return []
    may = how_far(state, schedule.graph, lookahead=schedule.settings.config.lookahead)
    if may == "wait" or outdated_assumptions(state, schedule.graph):
        return list(state.open_jobs)
    if may == "build" and not schedule.queue.base_is_green and schedule.settings.lands:
        schedule.awaiting_base.add(state.id)
        may = "plan"
    steps = next_steps(state)
    if may == "plan":
        return [key for key in steps if key[0] in state.workflow.planning or key in state.open_jobs]
    return steps


def _reattach(schedule: Schedule, state: TaskState, step: StepId) -> Actions:
    """A job that the journal shows as started is followed to its end, whatever the limits say."""
    if schedule.halt and schedule.halt.status == BAD_ENVIRONMENT:
        return []  # whatever went wrong with it would go wrong again
    choice = None
    if agent := state.open_jobs[step.key].agent:
        choice = cast(schedule.settings.config, _binding(schedule, state, step), agent)
    schedule.slots.occupy(step, step.task, aside=_takes_no_task_slot(state))
    _note_call(schedule, step)
    return [StartStep(step, "its job was started before this coordinator was", choice)]


def _fill_slots(schedule: Schedule, now: float, disk_is_full: bool) -> Actions:
    schedule.refusal, schedule.waits_for_a_provider = None, False
    if not schedule.slots.waiting or schedule.halt or schedule.paused:
        return []
    if disk_is_full:
        fix = "Free some space (`tfdflow gc` helps), then run `tfdflow resume`."
        schedule.stop(Halt(BAD_ENVIRONMENT, f"the disk is full\n{fix}"))
        return []
    actions: Actions = []

    def starts(step: StepId) -> bool:
        if action := _start_call(schedule, step, now):
            actions.append(action)
        return action is not None

    schedule.slots.fill(starts, _about_to_need_a_slot(schedule, now))
    return actions


def _start_call(schedule: Schedule, step: StepId, now: float) -> StartStep | None:
    """None if a cap or a provider keeps it from starting."""
    state, budget = schedule.graph.states[step.task], schedule.budget
    begins = not state.started and step.task not in schedule.running and not state.spec.is_the_hosts
    if schedule.halt:
        return None
    if begins and schedule.concluding:
        return None  # a task that is about to be parked may be the one that reaches `parked_in_a_row`
    if refusal := budget.refuses_a_call(len(schedule.calls)) or (begins and budget.refuses_a_task()):
        schedule.refusal = refusal
        return None
    try:
        is_free, choice = _performer(schedule, state, step, now)
    except UserError as error:
        schedule.stop(Halt(BAD_ENVIRONMENT, str(error)))
        return None
    if not is_free:
        schedule.waiting[step] = Waiting(schedule.waiting[step].since, "provider limit")
        schedule.waits_for_a_provider = True
        return None
    if begins:
        budget.begun.add(step.task)
    _note_call(schedule, step)
    why = f"a slot is free, and it is first in line with {schedule.graph.remaining(step.task)} on its longest path"
    if refusers := state.sent_back_to(step.node):
        why = f"{' and '.join(refusers)} sent the work back; {why}"
    needs_a_claim = state.spec.is_listed and not state.started
    return StartStep(step, why, choice, schedule.waiting.pop(step), needs_a_claim)


def _performer(schedule: Schedule, state: TaskState, step: StepId, now: float) -> tuple[bool, AgentChoice | None]:
    """Whether anyone is free to perform the step, and the agent, unless the step is a command."""
    if command := state.workflow.nodes[step.node].command:
        return not schedule.pauses.is_paused(command, now), None
    binding = _binding(schedule, state, step)
    if name := schedule.pauses.first_free(binding, now):
        return True, cast(schedule.settings.config, binding, name)
    return False, None


def _binding(schedule: Schedule, state: TaskState, step: StepId) -> Binding:
    return schedule.own_binding(state, step.key) or binding_of_step(schedule.settings.config, state, step.key)


def _note_call(schedule: Schedule, step: StepId) -> None:
    schedule.running.setdefault(step.task, set()).add(step.key)
    schedule.calls.add(step)


def _give_up_stalled_repairs(schedule: Schedule) -> Actions:
    """Others wait to land behind a task that is under repair. If its repair cannot go on, they would wait for ever."""
    actions: Actions = []
    for task in list(schedule.queue.repairs):
        if task in schedule.running or task in schedule.awaiting_base or task in schedule.concluding:
            continue
        if not schedule.slots.ready(task):
            why = "it waits for something other than its repair"
        elif not (why := schedule.budget.refuses_a_call(0) or ""):
            continue
        del schedule.queue.repairs[task]
        actions.append(GaveUpPlace(task, why))
    return actions


def _about_to_need_a_slot(schedule: Schedule, now: float) -> dict[str, Rank]:
    """A ruling is about to let these tasks' reviews start, or their dependants.

    A short wait for it costs less than making them wait for the whole of a call that began just before.
    """
    expected = {}
    for task in schedule.queue.due_within(WORTH_WAITING * schedule.budget.mean_call_seconds, now):
        state = schedule.graph.states[task]
        phases = {state.workflow.nodes[name].phase for name, _ in schedule.running.get(task, ())}
        if "gate" in phases or ("integrate" in phases and schedule.graph.dependants[task]):
            expected[task] = _rank(schedule, state)
    return expected


def _rank(schedule: Schedule, state: TaskState) -> Rank:
    return rank(state, schedule.graph, schedule.settings.config.limits.tasks or 1)


def _takes_no_task_slot(state: TaskState) -> bool:
    return bool(state.landed) or state.spec.is_the_hosts
