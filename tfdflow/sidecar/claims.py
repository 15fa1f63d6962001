"""Which run has which task. A claim outlives a crash, and other runs skip claimed tasks."""

import time

from tfdflow.sidecar.database import Database


class Claims:
    def __init__(self, database: Database, scope: str, run: str) -> None:
        """`scope` names the base and the roadmap, since ids repeat from one roadmap to the next."""
        self._database = database
        self._scope = scope
        self._run = run

    def take(self, task: str, roadmap_read_at: float) -> bool:
        """False if another run holds the task.

        Also false if another run landed it after this one read the roadmap, where the task then still looked open.
        """
        query = """INSERT INTO claims VALUES (?1, ?2, ?3, NULL) ON CONFLICT DO UPDATE SET run = ?3, landed = NULL
                   WHERE run = ?3 OR landed < ?4 RETURNING 1"""
        return bool(self._database.value(query, self._scope, task, self._run, roadmap_read_at))

    def mark_landed(self, task: str) -> None:
        query = "UPDATE claims SET landed = ? WHERE scope = ? AND task = ? AND run = ?"
        self._database.sql.execute(query, (time.time(), self._scope, task, self._run))

    def release(self, task: str) -> None:
        query = "DELETE FROM claims WHERE scope = ? AND task = ? AND run = ? AND landed IS NULL"
        self._database.sql.execute(query, (self._scope, task, self._run))

    def of_others(self) -> dict[str, str]:
        """The unlanded tasks that other runs hold, each with its run."""
        query = "SELECT task, run FROM claims WHERE scope = ? AND run != ? AND landed IS NULL"
        return self._database.mapping(query, self._scope, self._run)


def runs_in_scope(database: Database, scope: str) -> list[str]:
    """The runs that hold an unlanded task of this scope."""
    return database.column("SELECT DISTINCT run FROM claims WHERE scope = ? AND landed IS NULL", scope)


def runs_holding(database: Database, task: str) -> list[str]:
    """The runs that hold an unlanded task with this id, in any scope."""
    return database.column("SELECT run FROM claims WHERE task = ? AND landed IS NULL", task)
