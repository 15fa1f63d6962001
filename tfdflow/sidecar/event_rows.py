"""The journal's events as they are stored.

Reports read these instead of the typed events of `journal.py`, because importing the events' models takes longer than
a whole report. In the queries, a `+` before a column keeps SQLite from using an index on it.
"""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from tfdflow.model.status import OVER
from tfdflow.sidecar.database import Database

_COLUMNS = "seq, events.run, task, kind, at, body, note"


class EventRow(NamedTuple):
    seq: int
    run: str
    task: str
    kind: str
    """The name of the event's class."""
    at: float
    body: str
    note: str
    """The event in words. It may be empty."""

    def fields(self) -> dict[str, Any]:
        """The parsed body. A field that has its default value is absent."""
        fields: dict[str, Any] = json.loads(self.body)
        return fields


def of_all_runs(database: Database) -> Iterator[EventRow]:
    return database.stream(EventRow, f"SELECT {_COLUMNS} FROM events ORDER BY seq")


def of_run(database: Database, run: str, *, after: int = 0) -> Iterator[EventRow]:
    query = f"SELECT {_COLUMNS} FROM events WHERE seq > ? AND +run = ? ORDER BY seq"
    return database.stream(EventRow, query, after, run)


def of_kind(database: Database, run: str, kind: str) -> list[EventRow]:
    query = f"SELECT {_COLUMNS} FROM events INDEXED BY events_by_kind WHERE kind = ? AND run = ? ORDER BY seq"
    return database.select(EventRow, query, kind, run)


def of_task(database: Database, run: str, task: str, *kinds: str) -> list[EventRow]:
    """The task's events of these kinds, oldest first."""
    query = f"""SELECT {_COLUMNS} FROM events INDEXED BY events_by_task
                WHERE run = ? AND task = ? AND kind IN (SELECT value FROM json_each(?)) ORDER BY seq"""
    return database.select(EventRow, query, run, task, json.dumps(kinds))


def of_task_and_gates(database: Database, run: str, task: str, *, after: int = 0) -> Iterator[EventRow]:
    """The task's events, and those of all the run's gates. A gate may serve many tasks, so it is stored under none."""
    select = f"SELECT {_COLUMNS} FROM events WHERE seq > ?1 AND run = ?2"
    query = f"{select} AND task = ?3 UNION ALL {select} AND kind IN ('GateStarted', 'GateFinished') ORDER BY seq"
    return database.stream(EventRow, query, after, run, task)


def latest(database: Database, run: str) -> EventRow | None:
    return database.first(EventRow, f"SELECT {_COLUMNS} FROM events WHERE +run = ? ORDER BY seq DESC LIMIT 1", run)


def open_jobs(database: Database, run: str) -> list[EventRow]:
    """The `JobStarted` of each job that has not finished. Tasks that are over are not read."""
    query = f"""SELECT {_COLUMNS} FROM events INDEXED BY events_by_task
                WHERE run = ?1 AND task IN (SELECT id FROM tasks WHERE run = ?1 AND status NOT IN {OVER})
                AND kind IN ('JobStarted', 'JobFinished') GROUP BY json_extract(body, '$.job') HAVING count(*) = 1"""
    return database.select(EventRow, query, run)


def open_gates(database: Database, run: str) -> list[EventRow]:
    """The `GateStarted` of each gate that has not finished."""
    query = (
        f"SELECT {_COLUMNS} FROM events WHERE kind = 'GateStarted' AND run = ? AND body = ? ORDER BY seq DESC LIMIT 1"
    )
    bodies = database.column("SELECT body FROM open_gates WHERE run = ?", run)
    return [row for body in bodies for row in database.select(EventRow, query, run, body)]


def has_job(database: Database, run: str, job: str) -> bool:
    """Whether the run has started a job or a gate with this id."""
    query = """SELECT 1 FROM events WHERE kind IN ('JobStarted', 'GateStarted') AND run = ?
               AND json_extract(body, '$.job') = ?"""
    return bool(database.value(query, run, job))


def exact_hold(database: Database, fingerprint: str) -> EventRow | None:
    """Among the tasks that are not over, the latest `Held` that must be answered with a fingerprint that begins so."""
    query = f"""SELECT {_COLUMNS} FROM events JOIN tasks ON tasks.run = events.run AND id = task
                WHERE kind = 'Held' AND status NOT IN {OVER} AND json_extract(body, '$.exact')
                AND json_extract(body, '$.fingerprint') GLOB ? ORDER BY seq DESC LIMIT 1"""
    return database.first(EventRow, query, f"{fingerprint}*")
