"""One run's events. The coordinator and the operator's commands both append here."""

import time

from tfdflow.model.events import Event, read_event
from tfdflow.sidecar.database import Database
from tfdflow.sidecar.notes import append_note


class Journal:
    def __init__(self, database: Database, run: str) -> None:
        self.database = database
        self.run = run

    def append(self, *events: Event) -> int:
        """Durably record all of the events or none, and return the last one's place."""
        at, place = time.time(), 0
        notes = [event.describe() for event in events]
        with self.database.transaction():
            for event, note in zip(events, notes, strict=True):
                body = event.model_dump_json(exclude_defaults=True)
                row = (self.run, event.task, type(event).__name__, at, body, note, bool(note) and event.is_noteworthy())
                place = self.database.value("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?) RETURNING seq", *row)
        for event, note in zip(events, notes, strict=True):
            if note and event.is_noteworthy():
                append_note(self.database.sidecar.notes(self.run), at, event.task, note)
        return place

    def end(self) -> int:
        return int(self.database.value("SELECT coalesce(max(seq), 0) FROM events"))

    def between(self, after: int, until: int) -> list[Event]:
        query = "SELECT kind, body FROM events WHERE seq > ? AND seq <= ? AND +run = ? ORDER BY seq"
        return [read_event(*row) for row in self.database.rows(query, after, until, self.run)]

    def orders_since(self, after: int) -> list[str]:
        query = "SELECT json_extract(body, '$.to') FROM events WHERE kind = 'OperatorAsked' AND run = ? AND seq > ?"
        return [row[0] for row in self.database.rows(query, self.run, after)]

    def of_task(self, task: str, until: int | None = None) -> list[Event]:
        query = "SELECT kind, body FROM events WHERE run = ? AND task = ? AND seq <= coalesce(?, seq) ORDER BY seq"
        return [read_event(*row) for row in self.database.rows(query, self.run, task, until)]
