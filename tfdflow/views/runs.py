"""What every view needs to know of a run. Events are read as plain JSON, since their models are slow to import."""

import json
import sqlite3
import time
from typing import Any

from tfdflow.model.text import one_line
from tfdflow.sidecar.database import OVER, Database
from tfdflow.sidecar.files import tail
from tfdflow.sidecar.layout import Sidecar
from tfdflow.views.spend import cost_text, total_spend
from tfdflow.views.words import command, duration, fitted

Facts = dict[str, Any]
STATUSES = (
    *("approval", "parked", "working", "gating", "landing", "auditing", "requested", "blocked", "ready", "waiting"),
    *OVER,
)
"""Of a task, the most urgent first."""
NEEDS_THE_OPERATOR = ("approval", "parked", "blocked")
DEAD = "its coordinator is dead"
_COUNTED_AS = {"approval": "to approve", "requested": "in a pull request"}


def run_facts(database: Database, run: sqlite3.Row, *, ended: bool = False) -> Facts:
    """`state` is the journal's, or "dead" where the journal says running and no coordinator holds the run's lock.

    `ended` is for a coordinator that sums up its own run, and so still holds the lock.
    """
    name, live = run["id"], not ended and database.is_live(run["id"])
    # Read again after the lock, or a run that has just ended would look dead.
    state, reason, changed = database.rows("SELECT state, reason, changed FROM runs WHERE id = ?", name)[0]
    if dead := state == "running" and not live:
        changed = database.value("SELECT at FROM events WHERE +run = ? ORDER BY seq DESC LIMIT 1", name)
    if (state, reason) == ("paused", "by the operator") and not live:  # any other pause ends the coordinator
        reason += f"; {DEAD}"
    goes_on = state == "paused" or not (live or state == "finished")
    return {
        "run": name,
        "state": "dead" if dead else state,
        "reason": "" if state == "running" else reason,
        "live": live,
        "target": run["target"],
        "start": run["start"],
        "started": run["started"],
        "seconds": (time.time() if live else changed or run["started"]) - run["started"],
        "counts": database.mapping("SELECT status, count(*) FROM tasks WHERE run = ? GROUP BY status", name),
        "next": command(database.sidecar, f"resume --run {name}", repo_as_option=False) if goes_on else "",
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
    return reason if reason.startswith(state) else state + f" ({reason})" * bool(reason)


def task_events(database: Database, run: str, task: str, *kinds: str) -> list[Facts]:
    """A task's events of these kinds, oldest first. A field that has its default is missing."""
    query = f"""SELECT kind, at, body FROM events INDEXED BY events_by_task
                WHERE run = ? AND task = ? AND kind IN ({", ".join("?" * len(kinds))}) ORDER BY seq"""
    return [json.loads(body) | {"event": kind, "at": at} for kind, at, body in database.rows(query, run, task, *kinds)]


def worker_of(sidecar: Sidecar, job: str) -> str | None:
    """None for a job on this machine."""
    return one_line(tail(sidecar.job(job) / "worker", 200)) or None


def list_facts(database: Database) -> list[Facts]:
    runs = database.rows("SELECT * FROM runs ORDER BY started DESC")
    return [run_facts(database, run) | total_spend(database, run["id"]) for run in runs]


def list_text(runs: list[Facts]) -> str:
    """A run's id says when it started."""
    rows = [(r["run"], r["state"], duration(r["seconds"]), cost_text(r), counts_text(r["counts"])) for r in runs]
    return "\n".join(fitted([("Run", "State", "Took", "Cost", "Tasks"), *rows]))
