"""The sidecar's one SQLite database. It imports nothing heavy, so that reports start fast."""

import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import starmap
from pathlib import Path
from typing import Any

from tfdflow.model.errors import UserError
from tfdflow.sidecar import locks
from tfdflow.sidecar.layout import Sidecar, package_of

FORMAT_VERSION = 1
AFTER_DAMAGE = "Restore it, or move the sidecar away: `tfdflow assess` then finds the work on task branches."
DatabaseError = sqlite3.Error
"""Any failure of the database."""
StorageError = sqlite3.OperationalError
"""A failure of what lies under the database, such as a full disk or a lock that is never released."""
_SCHEMA = """
-- The journal. `note` is the event in words, and `noteworthy` says that it is in the operator's notes.
CREATE TABLE events (seq INTEGER PRIMARY KEY, run TEXT, task TEXT, kind TEXT, at REAL, body TEXT, note TEXT,
                     noteworthy INTEGER);
CREATE INDEX events_by_task ON events (run, task);
CREATE INDEX events_by_kind ON events (kind, run);
CREATE INDEX noteworthy_events ON events (run) WHERE noteworthy;

-- Summaries of the journal, so that neither a report nor a resume reads all of it.
CREATE TABLE runs (id TEXT PRIMARY KEY, started REAL, target TEXT, start TEXT, state TEXT DEFAULT 'running',
                   reason TEXT DEFAULT '', changed REAL);
CREATE TABLE tasks (run TEXT, id TEXT, title TEXT, origin TEXT, status TEXT, detail TEXT, needs TEXT, next TEXT,
                    PRIMARY KEY (run, id));
CREATE TABLE spend (run TEXT, task TEXT, role TEXT, agent TEXT, model TEXT, calls INTEGER, seconds REAL,
                    tokens INTEGER, cost REAL, priced INTEGER, PRIMARY KEY (run, task, role, agent, model))
                    WITHOUT ROWID;
CREATE TABLE open_gates (job TEXT PRIMARY KEY, run TEXT, body TEXT);

CREATE TRIGGER run_changed AFTER INSERT ON events WHEN new.kind = 'RunChanged' BEGIN
    UPDATE runs SET state = json_extract(new.body, '$.state'), changed = new.at,
                    reason = coalesce(json_extract(new.body, '$.reason'), '') WHERE id = new.run;
END;
CREATE TRIGGER task_added AFTER INSERT ON events WHEN new.kind = 'TaskAdded' BEGIN
    INSERT INTO tasks VALUES (new.run, new.task, json_extract(new.body, '$.spec.title'),
                              coalesce(json_extract(new.body, '$.spec.origin'), 'roadmap'), 'waiting', '', '[]', '');
END;
CREATE TRIGGER gate_started AFTER INSERT ON events WHEN new.kind = 'GateStarted' BEGIN
    INSERT INTO open_gates VALUES (json_extract(new.body, '$.job'), new.run, new.body);
END;
CREATE TRIGGER gate_finished AFTER INSERT ON events WHEN new.kind = 'GateFinished' BEGIN
    DELETE FROM open_gates WHERE job = json_extract(new.body, '$.job');
END;
CREATE TRIGGER call_finished AFTER INSERT ON events
WHEN new.kind = 'JobFinished' AND json_extract(new.body, '$.agent') != '' BEGIN
    INSERT INTO spend VALUES (
        new.run, new.task, json_extract(new.body, '$.role'), json_extract(new.body, '$.agent'),
        coalesce(json_extract(new.body, '$.outcome.answer.model'), ''),
        coalesce(json_extract(new.body, '$.outcome.answer.fault.kind'), '') NOT IN ('limit', 'overload'),
        coalesce(json_extract(new.body, '$.outcome.seconds'), 0),
        coalesce(json_extract(new.body, '$.outcome.answer.usage.input_tokens'), 0)
            + coalesce(json_extract(new.body, '$.outcome.answer.usage.output_tokens'), 0),
        coalesce(json_extract(new.body, '$.outcome.answer.usage.cost'), 0),
        json_extract(new.body, '$.outcome.answer.usage.cost') IS NOT NULL
    ) ON CONFLICT DO UPDATE SET calls = calls + excluded.calls, seconds = seconds + excluded.seconds,
        tokens = tokens + excluded.tokens, cost = cost + excluded.cost, priced = priced + excluded.priced;
END;

-- Shared by all runs.
CREATE TABLE claims (scope TEXT, task TEXT, run TEXT, landed REAL, PRIMARY KEY (scope, task));
CREATE TABLE pauses (agent TEXT PRIMARY KEY, until REAL, reason TEXT);
CREATE TABLE passes (key TEXT PRIMARY KEY, job TEXT, seconds REAL, excerpt TEXT);
CREATE TABLE proposals (scope TEXT, key TEXT, run TEXT, task TEXT, step TEXT, title TEXT, text TEXT, decision TEXT,
                        PRIMARY KEY (scope, key));
"""


def _refuse_if_emptied(sidecar: Sidecar) -> None:
    """SQLite takes an empty file for a new database, and would delete the log beside it that may hold the runs."""
    is_empty = sidecar.database.exists() and not sidecar.database.stat().st_size
    if is_empty and any(sidecar.root.glob("runs/*/charter.json")):
        raise UserError(f"the journal {sidecar.database} is empty, although runs have used it", AFTER_DAMAGE)


class Database:
    """For one thread. Reading a sidecar that does not exist finds nothing and creates nothing."""

    def __init__(self, sidecar: Sidecar, *, create: bool = False, package: str = "") -> None:
        self.sidecar = sidecar
        self.package = package
        """The package of a monorepo that the command was given. Only its runs are found by default."""
        self._packages: dict[str, str] = {}
        if create:
            sidecar.create()
        _refuse_if_emptied(sidecar)
        stored = create or sidecar.database.exists()
        self.sql = sqlite3.connect(sidecar.database if stored else ":memory:", timeout=60, isolation_level=None)
        self.sql.execute("PRAGMA synchronous = FULL")
        if not stored:
            self.sql.executescript(_SCHEMA)
        elif self.value("PRAGMA user_version") != FORMAT_VERSION:
            self._prepare()

    @classmethod
    def of(cls, repo: Path) -> Database:
        return cls(Sidecar.beside(repo), package=package_of(repo))

    def _prepare(self) -> None:
        """Create the tables, or refuse a newer format. The lock keeps two processes from both creating them."""
        with locks.held(self.sidecar.lock("database")):
            version = self.value("PRAGMA user_version")
            if version > FORMAT_VERSION:
                cause = f"{self.sidecar.database} has format {version}; this tfdflow reads up to {FORMAT_VERSION}"
                raise UserError(cause, "Upgrade tfdflow.")
            if version == 0:
                self.sql.execute("PRAGMA journal_mode = WAL")
                self.sql.executescript(f"BEGIN; {_SCHEMA} PRAGMA user_version = {FORMAT_VERSION}; COMMIT;")

    # The methods that take SQL are for the other modules of this package.

    def stream[T](self, row_type: Callable[..., T], query: str, *values: object) -> Iterator[T]:
        """The query begins when its first row is asked for."""
        yield from starmap(row_type, self.sql.execute(query, values))

    def select[T](self, row_type: Callable[..., T], query: str, *values: object) -> list[T]:
        return list(self.stream(row_type, query, *values))

    def first[T](self, row_type: Callable[..., T], query: str, *values: object) -> T | None:
        found = self.select(row_type, query, *values)
        return found[0] if found else None

    def column(self, query: str, *values: object) -> list[Any]:
        return [row[0] for row in self.sql.execute(query, values)]

    def mapping(self, query: str, *values: Any) -> dict[Any, Any]:
        return {row[0]: row[1] for row in self.sql.execute(query, values)}

    def value(self, query: str, *values: Any) -> Any:
        found = self.column(query, *values)
        return found[0] if found else None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of the block's writes are stored, or none. Inside another transaction, it becomes part of that one."""
        if self.sql.in_transaction:
            yield
            return
        self.sql.execute("BEGIN IMMEDIATE")
        with self.sql:
            yield

    def close(self) -> None:
        self.sql.close()

    def package_of_run(self, run: str) -> str:
        """The package of a monorepo that the run builds. Empty if it builds the whole repository."""
        if run not in self._packages:
            file = self.sidecar.run(run) / "charter.json"
            settings = json.loads(file.read_bytes()) if file.exists() else {}
            self._packages[run] = settings.get("project", "")
        return self._packages[run]

    def is_in_view(self, run: str) -> bool:
        """Whether the run belongs to the package that the command was given. At the root, every run does."""
        return not self.package or self.package_of_run(run) == self.package

    def is_live(self, run: str) -> bool:
        """Whether the run has a coordinator at this instant."""
        return not locks.is_free(self.sidecar.lock(run))
