"""A run's journal together with the states folded from it. Whoever records, everyone folds in the journal's order."""

from collections import deque

from tfdflow.model.events import Event, Landed, Landing
from tfdflow.model.graph import TaskGraph
from tfdflow.model.run_settings import RunSettings
from tfdflow.model.state import TaskState, fold_into
from tfdflow.sidecar import tasks
from tfdflow.sidecar.claims import Claims
from tfdflow.sidecar.database import Database
from tfdflow.sidecar.files import write_atomically
from tfdflow.sidecar.journal import Journal


def read_settings(database: Database, run: str) -> RunSettings:
    return RunSettings.model_validate_json((database.sidecar.run(run) / "charter.json").read_bytes())


def write_settings(database: Database, run: str, settings: RunSettings) -> None:
    database.sidecar.run(run).mkdir(exist_ok=True)
    write_atomically(database.sidecar.run(run) / "charter.json", settings.model_dump_json(indent=1), sync=True)


class StoredRun:
    def __init__(self, database: Database, run: str) -> None:
        self.database = database
        self.run = run
        self.settings = read_settings(database, run)
        self.journal = Journal(database, run)
        self.claims = Claims(database, self.settings.scope, run)
        self.states: dict[str, TaskState] = {}
        self.graph = TaskGraph(self.states, self.fold)
        self.news: deque[Event] = deque()
        """Events that are in `states` already, until the coordinator's loop takes them to react to."""
        self._seen = self.journal.end()

    def fold(self, task: str) -> TaskState | None:
        states: dict[str, TaskState] = {}
        for event in self.journal.of_task(task, self._seen):
            fold_into(states, event, self.settings.workflows)
        return states.get(task)

    def load(self) -> None:
        """Fold the tasks that are not over, and any that may have landed after all. The rest is never read."""
        in_doubt = set(self.journal.tasks_with(Landing)).difference(self.journal.tasks_with(Landed))
        for task in dict.fromkeys([*(row.id for row in tasks.not_over(self.database, self.run)), *sorted(in_doubt)]):
            if state := self.fold(task):
                self.states[task] = state

    def record(self, *events: Event) -> None:
        if not events:
            return
        end = self.journal.append(*events)
        nobody_else_wrote = end - len(events) == self._seen
        self._take_in(list(events) if nobody_else_wrote else self.journal.between(self._seen, end), end)

    def catch_up(self) -> None:
        """Take in what the operator's commands have appended."""
        if (end := self.journal.end()) > self._seen:
            self._take_in(self.journal.between(self._seen, end), end)

    def _take_in(self, events: list[Event], end: int) -> None:
        self._seen = end
        for event in events:
            fold_into(self.states, event, self.settings.workflows)
        self.news += events
