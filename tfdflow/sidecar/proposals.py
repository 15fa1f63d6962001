"""Follow-up work that agents have proposed. Proposals outlive their run: a later run may decide on them."""

from typing import NamedTuple

from tfdflow.sidecar.database import Database


class ProposalRow(NamedTuple):
    scope: str
    """The base and the roadmap, as for a claim."""
    key: str
    run: str
    task: str
    step: str
    title: str
    text: str


def add(database: Database, proposal: ProposalRow) -> None:
    """Does nothing if the scope has a proposal with this key, whether or not that one is decided."""
    database.sql.execute("INSERT OR IGNORE INTO proposals VALUES (?, ?, ?, ?, ?, ?, ?, NULL)", proposal)


def decide(database: Database, scope: str, key: str, decision: str) -> str | None:
    """Returns the proposal's title, or None if there is no such proposal or it was decided before."""
    query = "UPDATE proposals SET decision = ? WHERE scope = ? AND key = ? AND decision IS NULL RETURNING title"
    title: str | None = database.value(query, decision, scope, key)
    return title


def undecided(database: Database, scope: str | None = None) -> list[ProposalRow]:
    """Those of one scope or of all, the oldest first."""
    query = """SELECT scope, key, run, task, step, title, text FROM proposals
               WHERE scope = coalesce(?, scope) AND decision IS NULL ORDER BY rowid"""
    return database.select(ProposalRow, query, scope)
