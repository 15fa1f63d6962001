"""The journal's noteworthy events, which make up the operator's notes, and how far the operator has reviewed them."""

from collections.abc import Iterator
from typing import NamedTuple

from tfdflow.sidecar.database import Database
from tfdflow.sidecar.runs import RunRow

_NOTES = "SELECT seq, at, task, kind, note FROM events WHERE run = ? AND noteworthy"
_LAST_REVIEW = "(SELECT coalesce(max(seq), 0) FROM events WHERE kind = 'NotesReviewed' AND run = runs.id)"


class NoteRow(NamedTuple):
    seq: int
    at: float
    task: str
    kind: str
    text: str


class LastReview(NamedTuple):
    seq: int
    """Zero if the notes were never reviewed."""
    at: float | None


def of_run(database: Database, run: str, *, after: int = 0) -> Iterator[NoteRow]:
    """Oldest first."""
    return database.stream(NoteRow, f"{_NOTES} AND seq > ? ORDER BY seq", run, after)


def texts(database: Database, run: str) -> Iterator[tuple[str, str]]:
    """The task and the text of every note. Nothing is read until the first one is asked for."""
    yield from database.sql.execute("SELECT task, note FROM events WHERE run = ? AND noteworthy", (run,))


def latest(database: Database, run: str, most: int) -> list[NoteRow]:
    """Newest first."""
    return database.select(NoteRow, f"{_NOTES} ORDER BY seq DESC LIMIT ?", run, most)


def last_review(database: Database, run: str) -> LastReview:
    query = "SELECT seq, at FROM events WHERE kind = 'NotesReviewed' AND run = ? ORDER BY seq DESC LIMIT 1"
    return database.first(LastReview, query, run) or LastReview(0, None)


def runs_to_hand_over(database: Database) -> list[RunRow]:
    """The latest run, and every other that is unfinished or has unreviewed notes. Oldest first."""
    query = f"""SELECT * FROM runs WHERE state != 'finished' OR started = (SELECT max(started) FROM runs) OR EXISTS (
                    SELECT 1 FROM events WHERE run = runs.id AND noteworthy AND seq > {_LAST_REVIEW}
                ) ORDER BY started"""
    return database.select(RunRow, query)


def has_new_decision(database: Database) -> bool:
    """Whether a task of any run is parked or waits for approval, and has been so only since the last review."""
    query = f"""SELECT 1 FROM runs JOIN tasks ON tasks.run = runs.id AND status IN ('approval', 'parked') WHERE EXISTS (
                    SELECT 1 FROM events INDEXED BY events_by_task WHERE run = runs.id AND task = tasks.id
                    AND kind IN ('Held', 'Parked') AND seq > {_LAST_REVIEW}
                )"""
    return bool(database.value(query))
