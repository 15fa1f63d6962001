"""The cache of gates that passed, shared by all runs. A key stands for a tree and the commands that judged it."""

from tfdflow.sidecar.database import Database


def add(database: Database, key: str, *, job: str, seconds: float, excerpt: str) -> None:
    database.sql.execute("INSERT OR REPLACE INTO passes VALUES (?, ?, ?, ?)", (key, job, seconds, excerpt))


def excerpt(database: Database, key: str) -> str | None:
    """What the gates said when they passed, or None if they never did."""
    said: str | None = database.value("SELECT excerpt FROM passes WHERE key = ?", key)
    return said


def latest_seconds(database: Database) -> float:
    """How long the latest pass took. Zero if there is none."""
    return database.value("SELECT seconds FROM passes ORDER BY rowid DESC LIMIT 1") or 0


def mean_seconds(database: Database) -> float:
    """How long a pass takes on average. Zero if there is none."""
    return database.value("SELECT avg(seconds) FROM passes") or 0
