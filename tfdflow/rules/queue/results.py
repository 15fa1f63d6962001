"""What the queue makes of the results of its actions."""

from tfdflow.model.changes import Change, GateResult, Obstacle, Point, Ruling
from tfdflow.rules.queue.actions import GiveRuling, QueueAction, Regrouped, ReportFlaky
from tfdflow.rules.queue.batches import Batch, learn_about_the_other_half, split
from tfdflow.rules.queue.state import Queue, QueueEntry

CONFIRMATIONS = 2
"""A tree must fail this often before anyone is blamed, so that a flaky gate costs no fix call."""
_KEPT_CANDIDATES = 9
"""For each change. Those on commits that the tip has long left are of no more use."""


def candidate_built(queue: Queue, change: Change, onto: Point, candidate: Point | Obstacle) -> None:
    queue.waits_for_git = False
    if not queue.entries_for([change]):
        return
    built = queue.candidates.setdefault(change, {})
    if len(built) >= _KEPT_CANDIDATES:
        del built[next(iter(built))]
    built[onto.commit] = candidate


def tip_seen(queue: Queue, tip: Point, *, moved_by_us: bool = False) -> None:
    """After a fetch or a move of the ref, whether or not that got through."""
    queue.waits_for_git = False
    if tip.commit != queue.tip.commit and not moved_by_us:
        queue.tip_is_new = True
    queue.tip = tip
    if queue.lock == "held":
        queue.lock = "held since the fetch"


def action_failed(queue: Queue, *, tree: str | None = None) -> None:
    """The gate on `tree`, or else the git action, has met an error that stops the run."""
    queue.failed = True
    if tree:
        del queue.gates[tree]
    else:
        queue.waits_for_git = False


def lock_tried(queue: Queue, *, got_it: bool) -> None:
    queue.lock = "held" if got_it else "busy"


def time_passed(queue: Queue) -> None:
    """Another run may have let go of the host lock by now."""
    if queue.lock == "busy":
        queue.lock = "free"


def gate_ended(queue: Queue, tree: str, result: GateResult) -> list[QueueAction]:
    gate = queue.gates.pop(tree)
    if result.cancelled:
        return []
    if entries := queue.entries_for(gate.changes):
        learn_about_the_other_half(queue, entries[0].group, green=result.green)
    for entry in entries:
        if entry.wants == "preview":
            _preview_ended(queue, entry, result)
    entries = queue.entries_for(gate.changes)
    if not result.green:
        return _red(queue, tree, entries, result.output)
    queue.passed[tree], queue.usual_seconds = result.output, result.seconds
    actions: list[QueueAction] = [ReportFlaky(output) for output in queue.failures.pop(tree, [])[:1]]
    ruling = Ruling("green", result.output, gate.commit)
    return actions + [rule(queue, entry, ruling, "its gate passed") for entry in entries if entry.wants == "check"]


def _preview_ended(queue: Queue, entry: QueueEntry, result: GateResult) -> None:
    queue.unseat(entry.task)
    if result.green:
        queue.early_failures.pop(entry.task, None)
    else:
        queue.early_failures[entry.task] = result.output


def _red(queue: Queue, tree: str, entries: Batch, output: str) -> list[QueueAction]:
    failures = queue.failures.setdefault(tree, [])
    failures.append(output)
    if tree == queue.tip.tree and len(failures) >= CONFIRMATIONS:
        queue.tip_may_have_moved = True  # someone may have mended the base meanwhile
    return [break_up(queue, entries, output)] if entries else []


def break_up(queue: Queue, batch: Batch, output: str) -> Regrouped:
    how = split(queue, batch, output)
    return Regrouped(tuple(entry.task for entry in batch), f"the batch is red, and {how}")


def rule(queue: Queue, entry: QueueEntry, ruling: Ruling, why: str) -> GiveRuling:
    """End an entry's wait. One that passed keeps its seat in the train, free of all suspicion."""
    if ruling.result == "green" and not entry.change.onto:
        queue.entries[entry.task] = QueueEntry(entry.change, "seat", entry.priority, entry.due)
    else:
        queue.unseat(entry.task)
    return GiveRuling(entry.task, ruling, why)
