"""A run's journal together with the states folded from it. Whoever records, everyone folds in the journal's order."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from tfdflow.model.events import Event, Noted, TaskAdded
from tfdflow.model.graph import TaskGraph
from tfdflow.model.run_settings import RunSettings
from tfdflow.model.state import TaskState
from tfdflow.model.text import one_line
from tfdflow.sidecar.claims import Claims
from tfdflow.sidecar.database import OVER, Database
from tfdflow.sidecar.files import write_atomically
from tfdflow.sidecar.journal import Journal


@dataclass(frozen=True)
class TaskStatus:
    """A task as reports show it."""

    status: str
    detail: str = ""
    needs: tuple[str, ...] = ()
    next: str = ""
    """What the operator can do about it, as the arguments of a tfdflow command."""


def read_settings(database: Database, run: str) -> RunSettings:
    return RunSettings.model_validate_json((database.sidecar.run(run) / "charter.json").read_bytes())


def write_settings(database: Database, run: str, settings: RunSettings) -> None:
    database.sidecar.run(run).mkdir(exist_ok=True)
    write_atomically(database.sidecar.run(run) / "charter.json", settings.model_dump_json(indent=1), sync=True)


class StoredRun:
    def __init__(self, database: Database, run: str) -> None:
        self.database, self.run = database, run
        self.settings = read_settings(database, run)
        self.journal = Journal(database, run)
        self.claims = Claims(database, self.settings.scope, run)
        self.listeners: list[Callable[[Event], None]] = []
        self.states: dict[str, TaskState] = {}
        self.graph = TaskGraph(self.states, self.fold)
        self._seen = self.journal.end()

    def fold(self, task: str) -> TaskState | None:
        state = None
        for event in self.journal.of_task(task, self._seen):
            if isinstance(event, TaskAdded):
                state = TaskState(event.spec, self.settings.workflows[event.spec.workflow])
            elif state:
                state.apply(event)
        return state

    def load(self) -> None:
        """Fold the tasks that are not over. The rest of the journal is never read."""
        for task, status in self.database.rows("SELECT id, status FROM tasks WHERE run = ? ORDER BY rowid", self.run):
            if status not in OVER and (state := self.fold(task)):
                self.states[task] = state

    def record(self, *events: Event) -> None:
        if not events:
            return
        end = self.journal.append(*events)
        self._absorb(list(events) if end - len(events) == self._seen else self.journal.between(self._seen, end), end)

    def note(self, text: str) -> None:
        self.record(Noted(text=text))

    def catch_up(self) -> None:
        """Take in what the operator's commands have appended."""
        if (end := self.journal.end()) > self._seen:
            self._absorb(self.journal.between(self._seen, end), end)

    def _absorb(self, events: list[Event], end: int) -> None:
        self._seen = end
        for event in events:
            if isinstance(event, TaskAdded):
                self.states[event.task] = TaskState(event.spec, self.settings.workflows[event.spec.workflow])
            elif event.task in self.states:
                self.states[event.task].apply(event)
        for event in events:
            for listener in self.listeners:
                listener(event)

    def retitle(self, titles: dict[str, str]) -> None:
        """Reports show a task's title as the roadmap has it now."""
        rows = [(one_line(title), self.run, task) for task, title in titles.items()]
        with self.database.transaction():
            self.database.sql.executemany("UPDATE tasks SET title = ? WHERE run = ? AND id = ?", rows)

    def publish(self, standings: dict[str, TaskStatus]) -> None:
        rows = [(s.status, s.detail, json.dumps(s.needs), s.next, self.run, task) for task, s in standings.items()]
        with self.database.transaction():
            update = "UPDATE tasks SET status = ?, detail = ?, needs = ?, next = ? WHERE run = ? AND id = ?"
            self.database.sql.executemany(update, rows)
