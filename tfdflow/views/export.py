"""The journal as JSON lines, for other tools."""

import json
from collections.abc import Iterator

from tfdflow.model.events import read_event
from tfdflow.sidecar.database import Database


def journal_lines(database: Database, run: str | None) -> Iterator[str]:
    """The journal stores no defaults. They are filled in here, so that a reader need not know them."""
    query = "SELECT seq, run, at, kind, body FROM events WHERE run = coalesce(?, run) ORDER BY seq"
    for seq, name, at, kind, body in database.sql.execute(query, (run,)):
        event = read_event(kind, body).model_dump(mode="json")
        yield json.dumps({"seq": seq, "run": name, "at": at, "kind": kind, **event})
