"""What agents' calls have used. A trigger adds each call to its row when the call finishes."""

from typing import Literal, NamedTuple

from tfdflow.sidecar.database import Database

_SUMS = "coalesce(sum(calls), 0), total(seconds), coalesce(sum(tokens), 0), total(cost), coalesce(sum(priced), 0)"
_GIVEN_UP = ("parked", "blocked", "skipped", "discarded")

type Grouping = Literal["task", "role", "agent", "model"]


class Spent(NamedTuple):
    calls: int
    """Calls that a provider turned away are not counted."""
    seconds: float
    tokens: int
    cost: float
    priced: int
    """How many of the calls reported a cost."""


def of_run(database: Database, run: str) -> Spent:
    return database.select(Spent, f"SELECT {_SUMS} FROM spend WHERE run = ?", run)[0]


def of_all_runs(database: Database) -> Spent:
    return database.select(Spent, f"SELECT {_SUMS} FROM spend")[0]


def grouped(database: Database, run: str, by: Grouping) -> dict[str, Spent]:
    query = f"SELECT {by}, {_SUMS} FROM spend WHERE run = ? GROUP BY {by}"
    return dict(database.stream(lambda name, *sums: (name, Spent(*sums)), query, run))


def calls_redone(database: Database, run: str) -> dict[str, int]:
    """For each task, how many calls its `Reset` events threw away."""
    query = """SELECT task, coalesce(sum(json_extract(body, '$.wasted')), 0) FROM events INDEXED BY events_by_kind
               WHERE kind = 'Reset' AND run = ? GROUP BY task"""
    return database.mapping(query, run)


def calls_ahead_in_vain(database: Database, run: str) -> dict[str, int]:
    """For each unlanded task that needs one which is not going to land, how many calls were made ahead of time."""
    query = f"""SELECT task, count(*) FROM events INDEXED BY events_by_task
                WHERE run = ?1 AND kind = 'JobStarted' AND json_extract(body, '$.ahead') AND task IN (
                    SELECT tasks.id FROM tasks, json_each(needs) WHERE run = ?1 AND status NOT IN ('landed', 'auditing')
                    AND value IN (SELECT id FROM tasks WHERE run = ?1 AND status IN {_GIVEN_UP})
                ) GROUP BY task"""
    return database.mapping(query, run)
