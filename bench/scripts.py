"""What each task's calls will take and answer, and the least time in which that can be done."""

import random
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tfdflow.rules.forecast import Effort
from tfdflow.rules.queue.results import CONFIRMATIONS

REVIEWERS = ("code-review", "expert-review")
MOST_SETBACKS = 3
"""More would park the task."""
Script = dict[str, Any]


@dataclass(frozen=True)
class Weather:
    seconds: float = 1
    """The mean time of an agent call, and the time of a gate."""
    independent: bool = False
    """Whether a task's three work items may run at once."""
    rough: bool = False
    """Calls take 0.3 to 1.7 times the mean, 30% of reviews send the work back, and 10% of attempts fail the gate."""
    folders: int = sys.maxsize
    """Each task writes three files in a folder. Past this many folders, the old ones are used again."""


def script(task: str, weather: Weather) -> Script:
    chance = random.Random(task)

    def seconds() -> float:
        return weather.seconds * (chance.uniform(0.3, 1.7) if weather.rough else 1)

    def odds(setbacks: int) -> Callable[[float], bool]:
        return lambda share: weather.rough and setbacks < MOST_SETBACKS and chance.random() < share

    drafts, attempts = [], []
    while not drafts or odds(len(drafts) - 1)(0.3):
        drafts.append({"plan": seconds(), "review": seconds()})
    while not attempts or attempts[-1]["red"] or any(refuses for _, refuses in attempts[-1]["reviews"].values()):
        happens = odds(len(attempts))
        red = happens(0.1)
        reviews = {} if red else {name: (seconds(), happens(0.3)) for name in REVIEWERS}
        fault = red and chance.choice(["RED-named", "RED-unnamed"])  # by the gate's output
        attempts.append({"fix": seconds() if attempts else 0, "red": fault, "reviews": reviews})
    items = {item: seconds() for item in "abc"}
    return {"drafts": drafts, "items": items, "attempts": attempts, "audit": seconds(), **vars(weather)}


def least_effort(script: Script) -> Effort:
    """With no wait, no overhead, one gate run for each attempt and none for the landing."""
    attempts, items = script["attempts"], script["items"].values()
    reviews = [[seconds for seconds, _ in attempt["reviews"].values()] for attempt in attempts]
    planning = sum(draft["plan"] + draft["review"] for draft in script["drafts"])
    building = max(items) if script["independent"] else sum(items)
    fixing = sum(attempt["fix"] for attempt in attempts)
    reviewing = sum(max(times, default=0) for times in reviews)
    return Effort(
        planning=planning,
        building=building,
        checking=fixing + reviewing + len(attempts) * script["seconds"],
        auditing=script["audit"],
        agent_seconds=planning + sum(items) + fixing + sum(map(sum, reviews)) + script["audit"],
        slot_seconds=planning + building + fixing + reviewing,
        own_gate_seconds=CONFIRMATIONS * script["seconds"] * sum(bool(attempt["red"]) for attempt in attempts),
        calls=2 * len(script["drafts"]) + len(items) + len(attempts) + sum(map(len, reviews)),
    )
