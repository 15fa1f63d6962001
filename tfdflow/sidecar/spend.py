"""What agents' calls have used. A trigger adds each call to its row when the call finishes."""

from typing import NamedTuple

from tfdflow.sidecar.database import Database

_SUMS = "coalesce(sum(calls), 0), total(seconds), coalesce(sum(tokens), 0), total(cost), coalesce(sum(priced), 0)"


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
