"""The table of tasks: what each run has, and the status that its coordinator last published."""

import json
from collections.abc import Mapping
from typing import NamedTuple

from tfdflow.model.status import OVER, TaskStatus
from tfdflow.model.text import one_line
from tfdflow.sidecar.database import Database


class TaskRow(NamedTuple):
    run: str
    id: str
    title: str
    origin: str
    status: str
    detail: str
    stored_needs: str
    """`needs` as JSON. Few readers want it, so it is parsed only on request."""
    next: str
    """What the operator can do about the task, as the arguments of a tfdflow command."""

    @property
    def needs(self) -> list[str]:
        """The tasks that this one waits for."""
        needs: list[str] = json.loads(self.stored_needs)
        return needs


def get(database: Database, run: str, task: str) -> TaskRow | None:
    return database.first(TaskRow, "SELECT * FROM tasks WHERE run = ? AND id = ?", run, task)


def of_run(database: Database, run: str) -> list[TaskRow]:
    """In the order in which they were added."""
    return database.select(TaskRow, "SELECT * FROM tasks WHERE run = ? ORDER BY rowid", run)


def with_status(database: Database, run: str, *statuses: str) -> list[TaskRow]:
    """In the order in which they were added."""
    query = "SELECT * FROM tasks WHERE run = ? AND status IN (SELECT value FROM json_each(?)) ORDER BY rowid"
    return database.select(TaskRow, query, run, json.dumps(statuses))


def not_over(database: Database, run: str) -> list[TaskRow]:
    """In the order in which they were added."""
    return database.select(TaskRow, f"SELECT * FROM tasks WHERE run = ? AND status NOT IN {OVER} ORDER BY rowid", run)


def count_by_status(database: Database, run: str) -> dict[str, int]:
    return database.mapping("SELECT status, count(*) FROM tasks WHERE run = ? GROUP BY status", run)


def with_id(database: Database, task: str) -> list[TaskRow]:
    """The task in each run that has it, the latest run first."""
    query = "SELECT tasks.* FROM runs JOIN tasks ON run = runs.id AND tasks.id = ? ORDER BY started DESC"
    return database.select(TaskRow, query, task)


def of_unfinished_runs(database: Database) -> list[TaskRow]:
    """In the order in which they were added."""
    query = "SELECT tasks.* FROM tasks JOIN runs ON run = runs.id WHERE state != 'finished' ORDER BY tasks.rowid"
    return database.select(TaskRow, query)


def landed_on(database: Database, target: str) -> list[TaskRow]:
    """What any run has landed on this target."""
    query = """SELECT tasks.* FROM tasks JOIN runs ON run = runs.id
               WHERE target = ? AND status IN ('landed', 'auditing')"""
    return database.select(TaskRow, query, target)


def started(database: Database, run: str) -> list[TaskRow]:
    """The run's tasks for which a job has been started."""
    query = """SELECT * FROM tasks WHERE run = ?1
               AND id IN (SELECT task FROM events WHERE kind = 'JobStarted' AND run = ?1)"""
    return database.select(TaskRow, query, run)


def last_completed(database: Database, workflow: str, most: int) -> list[TaskRow]:
    """The latest tasks of any run that went through the whole of this workflow, the latest first."""
    query = """SELECT tasks.* FROM tasks CROSS JOIN events INDEXED BY events_by_task
               ON events.run = tasks.run AND task = id AND kind = 'TaskAdded'
               WHERE status IN ('landed', 'done') AND json_extract(body, '$.spec.workflow') = ?
               ORDER BY tasks.rowid DESC LIMIT ?"""
    return database.select(TaskRow, query, workflow, most)


def all_ids(database: Database) -> list[str]:
    """Each id that any run has, once."""
    return database.column("SELECT DISTINCT id FROM tasks")


def publish(database: Database, run: str, statuses: Mapping[str, TaskStatus]) -> None:
    query = "UPDATE tasks SET status = ?, detail = ?, needs = ?, next = ? WHERE run = ? AND id = ?"
    rows = [(each.status, each.detail, json.dumps(each.needs), each.next, run, task) for task, each in statuses.items()]
    with database.transaction():
        database.sql.executemany(query, rows)


def set_status(database: Database, run: str, task: str, *, status: str, detail: str) -> None:
    """The task keeps its needs. Its next command belonged to the old status, so that is cleared."""
    query = "UPDATE tasks SET status = ?, detail = ?, next = '' WHERE run = ? AND id = ?"
    database.sql.execute(query, (status, detail, run, task))


def retitle(database: Database, run: str, titles: Mapping[str, str]) -> None:
    rows = [(one_line(title), run, task) for task, title in titles.items()]
    with database.transaction():
        database.sql.executemany("UPDATE tasks SET title = ? WHERE run = ? AND id = ?", rows)
