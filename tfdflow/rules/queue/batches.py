"""Which waiting changes are gated together, which batch goes first, and how a red one is split.

Entries stand in the order in which they came: the *train*. A task that passed its gate keeps its seat while it is
reviewed, and later gates run on top of it. So the tree that it finally lands on has usually been gated already.
"""

from collections import defaultdict
from typing import NamedTuple

from tfdflow.rules.queue.state import TRAIN, Queue, QueueEntry

type Batch = list[QueueEntry]

MAX_PASSED_OVER = 2
"""How often an entry gives way to more urgent ones before it goes first."""
MAX_RESTARTS = 3
"""How often the gate that an entry waits for may be cut short."""
MAX_GUESSES = 2
"""How often a red gate's output is believed about which entries are at fault, before the batch is simply halved."""
RESTART_FOR_LATECOMERS_UNTIL = 0.25
"""Up to this share of its usual time, a gate is restarted so that it can serve more tasks at once."""
GIVE_WAY_TO_LONGER_PATHS_UNTIL = 0.7
"""Up to this share of its usual time, a gate gives way to a task with a longer path ahead of it."""


def batches(entries: list[QueueEntry]) -> list[Batch]:
    """The batches that someone may be waiting for, most urgent first."""
    groups = defaultdict(list)
    for entry in entries:
        if entry.wants != "preview":
            groups[entry.group].append(entry)
    train = groups.pop(TRAIN, [])
    # A landing needs a pass on its own exact tree, so landings are also offered without the rest of the train.
    offers = [[entry for entry in train if entry.wants == "land"], *groups.values()]
    if any(entry.wants == "check" for entry in train):
        offers.append(train)
    return sorted(filter(None, offers), key=urgency, reverse=True)


def spare_batches(entries: list[QueueEntry]) -> list[Batch]:
    """What is worth gating when nobody waits: the train as it will probably land, then unfinished work."""
    train = [entry for entry in entries if entry.wants in ("seat", "land") and entry.group == TRAIN]
    previews = [[entry] for entry in entries if entry.wants == "preview"]
    return [train, *previews] if train else previews


def served_by(batch: Batch) -> Batch:
    """Those whose wait a pass would end."""
    return [entry for entry in batch if entry.wants == "check"] or [entry for entry in batch if entry.wants == "land"]


class Urgency(NamedTuple):
    has_waited_too_long: bool = False
    priority: int = 0
    is_a_check: bool = False
    """On paths of equal length a check goes before a landing, since its reviews are still ahead of it."""


def urgency(batch: Batch) -> Urgency:
    each = (Urgency(e.passed_over >= MAX_PASSED_OVER, e.priority, e.wants == "check") for e in served_by(batch))
    return max(each, default=Urgency())


def reason_to_give_way(serving: Batch, progress: float, wanted: Batch) -> str | None:
    """Why a gate that is `progress` through its usual time should be cut short for another batch, if it should."""
    if any(entry.restarts >= MAX_RESTARTS for entry in serving):
        return None
    if set(serving) < set(served_by(wanted)) and progress < RESTART_FOR_LATECOMERS_UNTIL:
        return "it has only just begun, and can be restarted for more tasks at once"
    theirs, ours = urgency(wanted), urgency(serving)
    if theirs.priority > ours.priority and theirs > ours and progress < GIVE_WAY_TO_LONGER_PATHS_UNTIL:
        return "a task with a longer path ahead of it waits"
    return None


def split(queue: Queue, batch: Batch, output: str) -> str:
    """Regroup a red batch so that the next gates find the culprit, and say how.

    Nobody is blamed on a guess: the guesses only choose what is gated next.
    """
    named = [entry for entry in batch if any(path in output for path in entry.change.paths)]
    if 0 < len(named) < len(batch) and all(entry.guesses < MAX_GUESSES for entry in batch):
        for entry in batch:
            queue.update(entry, guesses=entry.guesses + 1)
        for entry in named:
            queue.set_apart([entry])
        suspects, how = named, f"its output names files of {', '.join(entry.task for entry in named)}"
    else:
        _halve(queue, served_by(batch))  # landings have passed a gate before, so the checks are the likelier
        suspects, how = batch, "it is halved"
    for entry in suspects:
        if entry.wants == "seat":  # it may be the culprit, and would then turn every later batch red
            queue.unseat(entry.task)
    return how


def _halve(queue: Queue, batch: Batch) -> None:
    if not batch:
        return
    middle = (len(batch) + 1) // 2
    first, second = queue.set_apart(batch[:middle]), queue.set_apart(batch[middle:])
    queue.other_half |= {first: second, second: first}


def learn_about_the_other_half(queue: Queue, group: int, *, green: bool) -> None:
    """If one half of a red batch is green, the other holds the culprit. If it is red, the other is let off."""
    if (other := queue.other_half.pop(group, None)) is None:
        return
    del queue.other_half[other]
    entries = [entry for entry in queue.entries.values() if entry.group == other]
    if green:
        _halve(queue, entries)
    else:
        for entry in entries:
            queue.update(entry, group=TRAIN)
