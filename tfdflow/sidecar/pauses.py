"""Agents that must not be called for a while. All runs share them, as they share the providers' limits."""

from typing import NamedTuple

from tfdflow.sidecar.database import Database


class PauseRow(NamedTuple):
    agent: str
    until: float
    reason: str


def put(database: Database, agent: str, *, until: float, reason: str) -> None:
    """Replaces the agent's earlier pause."""
    database.sql.execute("INSERT OR REPLACE INTO pauses VALUES (?, ?, ?)", (agent, until, reason))


def latest(database: Database) -> list[PauseRow]:
    """Each agent's latest pause, even if it is over, in the order in which they end."""
    return database.select(PauseRow, "SELECT * FROM pauses ORDER BY until")
