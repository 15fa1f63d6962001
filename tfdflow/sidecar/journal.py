"""One run's events. The coordinator and the operator's commands both append here.

The events' models are imported lazily, since they are slow to import and some commands only ask where the journal ends.
"""

import time
from typing import Any, NamedTuple

from tfdflow.sidecar.database import Database
from tfdflow.sidecar.notes import append_note
lazy from tfdflow.model.events import Event, GateStarted, read_event


class Recorded[E: Event](NamedTuple):
    """An event with its place in the journal and its time."""

    seq: int
    at: float
    event: E


class Journal:
    def __init__(self, database: Database, run: str) -> None:
        self.database = database
        self.run = run

    def append(self, *events: Event) -> int:
        """Durably record all of the events or none, and return the last one's place."""
        at = time.time()
        place = 0
        for_the_notes_file = []
        insert = "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?) RETURNING seq"
        with self.database.transaction():
            for event in events:
                kind = type(event).__name__
                body = event.model_dump_json(exclude_defaults=True)
                note = event.describe()
                is_noteworthy = bool(note) and event.is_noteworthy()
                place = self.database.value(insert, self.run, event.task, kind, at, body, note, is_noteworthy)
                if is_noteworthy:
                    for_the_notes_file.append((event.task, note))
        for task, note in for_the_notes_file:
            append_note(self.database.sidecar.notes(self.run), at, task, note)
        return place

    def end(self) -> int:
        return end(self.database)

    def between(self, after: int, until: int) -> list[Event]:
        # The + keeps SQLite from using the index on runs, by which it would go through all of the run's events.
        query = "SELECT kind, body FROM events WHERE seq > ? AND seq <= ? AND +run = ? ORDER BY seq"
        return self.database.select(read_event, query, after, until, self.run)

    def orders_since(self, after: int) -> list[str]:
        """What the operator has asked of the run after this place, such as "pause"."""
        query = "SELECT json_extract(body, '$.to') FROM events WHERE kind = 'OperatorAsked' AND run = ? AND seq > ?"
        return self.database.column(query, self.run, after)

    def of_task(self, task: str, until: int | None = None) -> list[Event]:
        query = "SELECT kind, body FROM events WHERE run = ? AND task = ? AND seq <= coalesce(?, seq) ORDER BY seq"
        return self.database.select(read_event, query, self.run, task, until)

    def recorded_for[E: Event](self, task: str, kind: type[E]) -> list[Recorded[E]]:
        """The task's events of one kind, with their times. The kind `Event` gives them all."""
        query = """SELECT seq, at, kind, body FROM events INDEXED BY events_by_task
                   WHERE run = ? AND task = ? AND kind = coalesce(?, kind) ORDER BY seq"""
        return self.database.select(_recorded, query, self.run, task, None if kind is Event else kind.__name__)

    def last[E: Event](self, kind: type[E]) -> Recorded[E] | None:
        query = """SELECT seq, at, kind, body FROM events INDEXED BY events_by_kind
                   WHERE kind = ? AND run = ? ORDER BY seq DESC LIMIT 1"""
        return self.database.first(_recorded, query, kind.__name__, self.run)

    def tasks_with(self, kind: type[Event]) -> list[str]:
        """The task of each event of this kind. No event is parsed, so this is cheap enough to ask often."""
        query = "SELECT task FROM events INDEXED BY events_by_kind WHERE kind = ? AND run = ? ORDER BY seq"
        return self.database.column(query, kind.__name__, self.run)

    def gate_keys(self) -> list[str]:
        """The key of each gate that the run has started, as often as it was started."""
        query = "SELECT json_extract(body, '$.key') FROM events WHERE kind = 'GateStarted' AND run = ?"
        return self.database.column(query, self.run)

    def open_gates(self) -> list[GateStarted]:
        """The gates that have started and not finished."""
        query = "SELECT body FROM open_gates WHERE run = ?"
        return self.database.select(GateStarted.model_validate_json, query, self.run)


def _recorded(seq: int, at: float, kind: str, body: str) -> Recorded[Any]:
    return Recorded(seq, at, read_event(kind, body))


# The reads below span all runs.


def end(database: Database) -> int:
    """The place of the last event, or zero."""
    return int(database.value("SELECT coalesce(max(seq), 0) FROM events"))


def open_gate_jobs(database: Database) -> list[str]:
    return database.column("SELECT job FROM open_gates")


def run_notes_since(database: Database, after: int) -> list[str]:
    """The notes after this place that are about a whole run and not about one task."""
    return database.column("SELECT note FROM events WHERE seq > ? AND +kind = 'Noted' AND task = ''", after)


def run_that_kept(database: Database, task: str, branch: str) -> str | None:
    """The run that last put the task's work on this branch."""
    query = """SELECT run FROM events INDEXED BY events_by_kind WHERE kind = 'BranchKept' AND task = ?
               AND json_extract(body, '$.branch') = ? ORDER BY seq DESC LIMIT 1"""
    run: str | None = database.value(query, task, branch)
    return run


def last_landings(database: Database) -> dict[str, str]:
    """The commit that was last landed on each target."""
    # With max(), SQLite takes the other columns from the row that has the maximum.
    query = """SELECT target, json_extract(body, '$.commit'), max(seq) FROM events JOIN runs ON runs.id = run
               WHERE kind = 'Landed' GROUP BY target"""
    return database.mapping(query)
