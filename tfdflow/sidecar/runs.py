"""The table of runs. A trigger keeps each run's state in step with its last `RunChanged` event."""

import time
from typing import NamedTuple

from tfdflow.model.errors import UserError
from tfdflow.sidecar.database import Database


class RunRow(NamedTuple):
    id: str
    started: float
    target: str
    start: str
    """The commit at which the target stood when the run began."""
    state: str
    reason: str
    changed: float | None
    """When its state last changed."""


def add(database: Database, run: str, *, target: str, start: str) -> None:
    query = "INSERT INTO runs (id, started, target, start) VALUES (?, ?, ?, ?)"
    database.sql.execute(query, (run, time.time(), target, start))


def get(database: Database, run: str) -> RunRow | None:
    return database.first(RunRow, "SELECT * FROM runs WHERE id = ?", run)


def named(database: Database, run: str) -> RunRow:
    """Like `get`, but it is the user's error if there is no such run."""
    if found := get(database, run):
        return found
    raise UserError(f"there is no run '{run}'", "See the runs with `tfdflow list`.")


def newest_first(database: Database) -> list[RunRow]:
    """The runs of every package."""
    return database.select(RunRow, "SELECT * FROM runs ORDER BY started DESC")


def unfinished(database: Database) -> list[RunRow]:
    """The unfinished runs of every package, in the order in which they were added."""
    return database.select(RunRow, "SELECT * FROM runs WHERE state != 'finished' ORDER BY rowid")


def find(database: Database, run: str | None = None) -> RunRow | None:
    """The named run, else the latest of the package in hand."""
    if run is not None:
        return named(database, run)
    return next((each for each in newest_first(database) if database.is_in_view(each.id)), None)


def to_resume(database: Database, run: str | None = None) -> RunRow | None:
    """The named run, else the package's latest unfinished one. A run that is at work is chosen last."""
    if run is not None:
        return named(database, run)
    candidates = [each for each in newest_first(database) if each.state != "finished" and database.is_in_view(each.id)]
    return min(candidates, key=lambda each: each.state == "running" and database.is_live(each.id), default=None)
