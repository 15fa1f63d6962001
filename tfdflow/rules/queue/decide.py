"""From the queue's state to its next actions.

Each call takes the first step that the state calls for, and notes in the state that it is taken. The caller carries it
out and asks again, until there is nothing to do. Whatever git or an earlier pass can answer is settled first, and the
gate slots are spent on the rest.
"""

from dataclasses import replace

from tfdflow.model.changes import Change, Point, Ruling
from tfdflow.rules.queue.actions import (
    BuildCandidate,
    CancelGate,
    FetchTip,
    MoveRef,
    QueueAction,
    Regrouped,
    ReleaseLock,
    ReportRedBase,
    StartGate,
    TakeLock,
)
from tfdflow.rules.queue.batches import Batch, batches, reason_to_give_way, served_by, spare_batches
from tfdflow.rules.queue.results import CONFIRMATIONS, break_up, rule
from tfdflow.rules.queue.state import GateRun, Purpose, Queue
from tfdflow.rules.unlanded import Stack, stack_up

type Actions = list[QueueAction]


def decide(queue: Queue, now: float) -> Actions:
    if queue.waits_for_git:
        return []
    if queue.failed:
        return _wind_down(queue)
    if queue.tip_may_have_moved:
        return _fetch(queue, "someone else may have moved it")
    if queue.base_in_doubt:
        return _check_the_base(queue, now) or _release_the_lock(queue)
    unsettled: list[Stack[Change]] = []
    for batch in batches(queue.free_entries()):
        onto = batch[0].change.onto or batch[0].failed_on or queue.tip
        stack = _stack(queue, batch, onto)
        if actions := _settle(queue, stack, onto, now):
            return actions
        if served_by(queue.entries_for(stack.points)):
            unsettled.append(stack)
    return (
        _cancel_needless_gates(queue, unsettled)
        or _start_a_gate(queue, unsettled, now)
        or _release_the_lock(queue)
        or _use_a_spare_slot(queue, now)
    )


def _wind_down(queue: Queue) -> Actions:
    running = [gate for gate in queue.gates.values() if not gate.is_cancelled]
    actions: Actions = [_cancel(queue, gate, "the run cannot go on") for gate in running]
    if queue.has_the_lock:
        queue.lock = "free"
        actions.append(ReleaseLock())
    return actions


def _check_the_base(queue: Queue, now: float) -> Actions:
    tree = queue.tip.tree
    if tree in queue.passed:
        if not queue.has_the_lock:
            return _take_the_lock(queue, "the base is green, and is to be published")
        queue.base_in_doubt, queue.base_is_green = False, True
        return _move_the_ref(queue, {}, "the base is green")
    if len(failures := queue.failures.get(tree, [])) >= CONFIRMATIONS:
        queue.failed = True
        return [ReportRedBase(failures[-1])]
    if tree in queue.gates or not _may_start_a_gate(queue):
        return []
    return _start(queue, queue.tip, (), "base", "no task can be judged until the base is known to be green", now)


# What needs no gate


def _settle(queue: Queue, stack: Stack[Change], onto: Point, now: float) -> Actions:
    if stack.unbuilt:
        return _build(queue, *stack.unbuilt)
    return (
        _settle_obstacles(queue, stack, onto)
        or _use_earlier_passes(queue, stack)
        or _settle_failures(queue, stack, onto, now)
    )


def _settle_obstacles(queue: Queue, stack: Stack[Change], onto: Point) -> Actions:
    """Only a conflict with what has landed is a task's to repair. One with its neighbours may never come about."""
    crowded_out = []
    for entry in queue.entries_for(stack.obstacles):
        if not entry.waits:
            continue
        alone = _stack(queue, [entry], onto)
        if alone.unbuilt:
            return _build(queue, *alone.unbuilt)
        if not (obstacle := alone.obstacles.get(entry.change)):
            if entry.wants == "check":  # a landing just waits for those before it
                crowded_out.append(entry)
        elif obstacle.problem:
            return [rule(queue, entry, Ruling("impossible", obstacle.problem, onto.commit), obstacle.problem)]
        elif queue.reserved_before(entry).isdisjoint(obstacle.conflicts):  # else it would be repaired twice
            if not entry.change.onto:
                queue.repairs.setdefault(entry.task, set()).update(obstacle.conflicts)
            ruling = Ruling("conflict", "", onto.commit, obstacle.conflicts)
            return [rule(queue, entry, ruling, "it conflicts with what has landed")]
    if not crowded_out:
        return []
    queue.set_apart(crowded_out)
    return [Regrouped(tuple(entry.task for entry in crowded_out), "they conflict with others in their batch")]


def _use_earlier_passes(queue: Queue, stack: Stack[Change]) -> Actions:
    """The longest part of the stack whose tree has passed already answers its checks, or lands."""
    entries = queue.entries_for(stack.points)
    for length in range(len(entries), 0, -1):
        part = entries[:length]
        top = stack.points[part[-1].change]
        if top.tree not in queue.passed:
            continue
        if checks := [entry for entry in part if entry.wants == "check"]:
            ruling = Ruling("green", queue.passed[top.tree], top.commit)
            return [rule(queue, entry, ruling, "this tree has passed before") for entry in checks]
        if all(entry.wants == "land" for entry in part):
            if not queue.has_the_lock:
                return _take_the_lock(queue, "a green stack is ready to land")
            return _move_the_ref(queue, {e.task: stack.points[e.change] for e in part}, "its exact tree has passed")
    return []


def _settle_failures(queue: Queue, stack: Stack[Change], onto: Point, now: float) -> Actions:
    """Blame takes two failures of one task alone on one tree, on a base that is known to be green."""
    entries = queue.entries_for(stack.points)
    if not served_by(entries) or not (failures := queue.failures.get(stack.top.tree)):
        return []
    if len(entries) > 1:
        return [break_up(queue, entries, failures[-1])]
    (entry,) = entries
    if len(failures) < CONFIRMATIONS:
        if entry.wants != "check" or entry.failed_on or stack.obstacles or onto.tree not in queue.passed:
            return []
        queue.set_apart(entries)
        queue.update(entry, failed_on=onto)
        return [Regrouped((entry.task,), "it was red alone, and is tried once more on the same base")]
    if onto.commit == queue.tip.commit and onto.tree not in queue.passed:
        queue.base_in_doubt = True
        return _check_the_base(queue, now) or [Regrouped((entry.task,), "it is red, but so may the base be")]
    del queue.failures[stack.top.tree]
    return [rule(queue, entry, Ruling("red", failures[-1], onto.commit), "it was red twice, alone on a green base")]


# Spending the gate slots


def _cancel_needless_gates(queue: Queue, wanted: list[Stack[Change]]) -> Actions:
    trees = {stack.top.tree for stack in wanted}
    actions: Actions = []
    for gate in list(queue.gates.values()):
        if not gate.is_cancelled and gate.tree not in trees and (why := _why_needless(queue, gate, wanted)):
            actions.append(_cancel(queue, gate, why))
    return actions


def _why_needless(queue: Queue, gate: GateRun, wanted: list[Stack[Change]]) -> str | None:
    """For a gate whose own tree nobody waits for. A check may still be answered by it, though the tip has moved."""
    if gate.purpose == "early" or not gate.changes:
        return "it ran on a spare slot, and nothing can use its result" if queue.draining or not queue.entries else None
    if not any(entry.waits for entry in queue.entries_for(gate.changes)):
        return "nobody waits for it any more"
    if gate.purpose == "land" and not any(stack.points.keys() >= set(gate.changes) for stack in wanted):
        return "its stack can no longer land as it is"
    return None


def _start_a_gate(queue: Queue, wanted: list[Stack[Change]], now: float) -> Actions:
    if queue.draining:
        return []
    being_served = {entry for gate in queue.gates.values() if not gate.is_cancelled for entry in _serves(queue, gate)}
    for stack in wanted:
        served = served_by(queue.entries_for(stack.points))
        if stack.top.tree in queue.gates or stack.top.tree in queue.passed or being_served.issuperset(served):
            continue
        if not _may_start_a_gate(queue):
            return _make_room(queue, stack, wanted, now)
        purpose: Purpose = "land" if served[0].wants == "land" else "check"
        # A landing's gate runs under the lock and on the newest tip, so that no other run can make it useless.
        if purpose == "land" and queue.lock == "busy":
            continue
        if purpose == "land" and queue.lock == "free":
            return _take_the_lock(queue, "a landing needs a gate")
        if purpose == "land" and queue.lock == "held":
            return _fetch(queue, "a landing needs a gate on the newest tip")
        for entry in [entry for entry in queue.entries.values() if entry.waits]:
            if entry in served:
                queue.update(entry, due=now + queue.usual_seconds)
            else:
                queue.update(entry, passed_over=entry.passed_over + 1)
        why = f"{', '.join(entry.task for entry in served)} waited for it most urgently"
        return _start(queue, stack.top, tuple(stack.points), purpose, why, now)
    return []


def _make_room(queue: Queue, stack: Stack[Change], wanted: list[Stack[Change]], now: float) -> Actions:
    if any(gate.is_cancelled for gate in queue.gates.values()):
        return []  # a slot is about to be free
    for gate in queue.gates.values():
        if serves := _serves(queue, gate):
            progress = (now - gate.began) / queue.usual_seconds if queue.usual_seconds else 1
            why = reason_to_give_way(serves, progress, queue.entries_for(stack.points))
        elif all(gate.tree != other.top.tree for other in wanted):
            why = "someone waits for its slot, and nobody for its result"
        else:
            why = None
        if why:
            for entry in serves:
                queue.update(entry, restarts=entry.restarts + 1)
            return [_cancel(queue, gate, why)]
    return []


def _use_a_spare_slot(queue: Queue, now: float) -> Actions:
    if not _may_start_a_gate(queue):
        return []
    for batch in spare_batches(queue.free_entries()):
        stack = _stack(queue, batch, queue.tip)
        if stack.unbuilt:
            return _build(queue, *stack.unbuilt)
        if stack.points and not any(stack.top.tree in known for known in (queue.gates, queue.passed, queue.failures)):
            return _start(queue, stack.top, tuple(stack.points), "early", "a slot is spare", now)
    return []


def _serves(queue: Queue, gate: GateRun) -> Batch:
    """Those that it was started for, without those that ride along."""
    return [entry for entry in queue.entries_for(gate.changes) if entry.wants == gate.purpose]


def _may_start_a_gate(queue: Queue) -> bool:
    return not queue.draining and len(queue.gates) < queue.slots


# Each action, with the note that it leaves in the state


def _stack(queue: Queue, batch: Batch, onto: Point) -> Stack[Change]:
    return stack_up((entry.change for entry in batch), onto, queue.candidates)


def _build(queue: Queue, change: Change, onto: Point) -> Actions:
    queue.waits_for_git = True
    return [BuildCandidate(change, onto)]


def _fetch(queue: Queue, why: str) -> Actions:
    queue.waits_for_git, queue.tip_may_have_moved = True, False
    return [FetchTip(why)]


def _move_the_ref(queue: Queue, stack: dict[str, Point], why: str) -> Actions:
    queue.waits_for_git = True
    return [MoveRef(stack, why)]


def _take_the_lock(queue: Queue, why: str) -> Actions:
    return [] if queue.lock == "busy" else [TakeLock(why)]


def _release_the_lock(queue: Queue) -> Actions:
    if not queue.has_the_lock or any(gate.purpose == "land" for gate in queue.gates.values()):
        return []
    queue.lock = "free"
    return [ReleaseLock()]


def _start(queue: Queue, point: Point, changes: tuple[Change, ...], purpose: Purpose, why: str, now: float) -> Actions:
    gate = queue.gates[point.tree] = GateRun(point.tree, point.commit, purpose, now, changes)
    return [StartGate(gate, why)]


def _cancel(queue: Queue, gate: GateRun, why: str) -> CancelGate:
    queue.gates[gate.tree] = replace(gate, is_cancelled=True)
    return CancelGate(gate, why)
