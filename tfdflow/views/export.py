"""The journal as JSON lines, for other tools."""

import json
from collections.abc import Iterator

from tfdflow.model.events import read_event
from tfdflow.sidecar import event_rows
from tfdflow.sidecar.database import Database


def journal_lines(database: Database, run: str | None) -> Iterator[str]:
    """The journal stores no defaults. They are filled in here, so that a reader need not know them."""
    rows = event_rows.of_all_runs(database) if run is None else event_rows.of_run(database, run)
    for row in rows:
        event = read_event(row.kind, row.body).model_dump(mode="json")
        yield json.dumps({"seq": row.seq, "run": row.run, "at": row.at, "kind": row.kind, **event})
