"""What every view needs to know of a run, and the list of runs."""

import time

from tfdflow.model.status import OVER
from tfdflow.model.text import one_line
from tfdflow.sidecar import runs, tasks
from tfdflow.sidecar.database import Database
from tfdflow.sidecar.layout import Sidecar
from tfdflow.sidecar.runs import RunRow
from tfdflow.views.facts import Facts
from tfdflow.views.spend import cost_text, total_spend
from tfdflow.views.words import command, duration, fitted
lazy from tfdflow.sidecar import event_rows
lazy from tfdflow.sidecar.files import tail

STATUSES = (
    "approval",
    "parked",
    "working",
    "gating",
    "landing",
    "auditing",
    "requested",
    "blocked",
    "ready",
    "waiting",
    *OVER,
)
"""The statuses of a task, the most urgent first."""
NEEDS_THE_OPERATOR = ("approval", "parked", "blocked")
DEAD = "its coordinator is dead"
NOTHING_IS_LOST = "Nothing new starts, and no work is lost: resume collects the open jobs."
_COUNTED_AS = frozendict(approval="to approve", requested="in a pull request")


def run_facts(database: Database, run: RunRow, *, ended: bool = False) -> Facts:
    """`state` is the journal's, or "dead" where the journal says running and no coordinator holds the run's lock.

    `ended` is for a coordinator that sums up its own run, and so still holds the lock.
    """
    live = not ended and database.is_live(run.id)
    # The run may have ended since the caller read it. With its old state and a free lock, it would look dead.
    run = runs.named(database, run.id)
    state, reason, last_change = run.state, run.reason, run.changed
    if state == "running":
        reason = ""
        if not live:
            state = "dead"
            last_event = event_rows.latest(database, run.id)
            last_change = last_event.at if last_event else None
    elif state == "paused" and reason == "by the operator" and not live:
        # Only this kind of pause keeps the coordinator alive, so only here is its absence news.
        reason += f"; {DEAD}"
    end = time.time() if live else last_change or run.started
    can_resume = state == "paused" or (not live and state != "finished")
    return {
        "run": run.id,
        "state": state,
        "reason": reason,
        "live": live,
        "target": run.target,
        "start": run.start,
        "started": run.started,
        "seconds": end - run.started,
        "counts": tasks.count_by_status(database, run.id),
        "next": command(database.sidecar, f"resume --run {run.id}", repo_as_option=False) if can_resume else "",
    }


def counts_text(counts: dict[str, int]) -> str:
    """What is over, then the rest by urgency."""
    ordered = sorted(counts, key=lambda status: (status not in OVER, urgency(status)))
    return ", ".join(f"{counts[status]:,} {_COUNTED_AS.get(status, status)}" for status in ordered) or "no tasks"


def urgency(status: str) -> int:
    return STATUSES.index(status) if status in STATUSES else len(STATUSES)


def state_text(state: str, reason: str) -> str:
    """As in "waiting (the cap of 50 calls is reached)", from the reason's first line."""
    reason = one_line(reason.partition("\n")[0], 500).removesuffix(":")
    if state == "dead":
        return DEAD
    if reason.startswith(state):
        return reason
    return f"{state} ({reason})" if reason else state


def state_details(facts: Facts) -> str:
    """What there is to say about a run's state after `state_text`: the rest of its reason."""
    if facts["state"] == "dead":
        return NOTHING_IS_LOST
    reason: str = facts["reason"]
    return reason.partition("\n")[2]


def worker_of(sidecar: Sidecar, job: str) -> str | None:
    """None for a job on this machine."""
    return one_line(tail(sidecar.job(job) / "worker", 200)) or None


def list_facts(database: Database) -> list[Facts]:
    return [run_facts(database, run) | total_spend(database, run.id) for run in runs.newest_first(database)]


def list_text(listed: list[Facts]) -> str:
    """There is no column for the start, because a run's id says when it started."""
    rows = [
        (run["run"], run["state"], duration(run["seconds"]), cost_text(run), counts_text(run["counts"]))
        for run in listed
    ]
    return "\n".join(fitted([("Run", "State", "Took", "Cost", "Tasks"), *rows]))
