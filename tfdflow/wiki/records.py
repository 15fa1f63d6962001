"""The audit trail of questions and work. Records need no confirmation, and never change knowledge."""

import json
from collections.abc import Sequence
from typing import Any

from tfdflow.model.errors import UserError
from tfdflow.model.text import one_line
from tfdflow.teams.models import canonical, sha256
from tfdflow.wiki import credentials, log
from tfdflow.wiki.models import LONG, ActivityRecord, Actor, QueryRecord
from tfdflow.wiki.store import Wiki


def check_members(wiki: Wiki, actor: Actor, members: Sequence[str] = ()) -> None:
    for member in [*members, actor.id] if actor.type == "member" else members:
        if member not in wiki.team.members:
            raise UserError(
                f"{member} is not a member of team {wiki.folder.name}", f"Use one of: {', '.join(wiki.team.members)}"
            )


def record_query(wiki: Wiki, record: QueryRecord) -> log.LogEntry:
    """Call it inside `store.writing`, like `record_activity`."""
    entries = _admit(wiki, record)
    if record.baseline and record.baseline not in {wiki.baseline(), *(entry.baseline for entry in entries)}:
        raise UserError("this wiki never had the record's baseline", "Leave it out to record the present one.")
    brief = None
    if max(len(record.question), len(record.answer)) > LONG:
        brief = {"question_summary": one_line(record.question), "answer_summary": one_line(record.answer)}
    return _append(wiki, entries, record, brief)


def record_activity(wiki: Wiki, record: ActivityRecord) -> log.LogEntry:
    entries = _admit(wiki, record, record.members)
    if record.event == "delivery" and "delivery" in dict(steps(entries, record.work_id)):
        raise UserError(f"the delivery of {record.work_id} is already recorded", "Record an addition as a backfill.")
    brief = None
    if len(canonical(record)) > LONG:
        brief = record.model_dump(include={"event", "work_id", "workstream", "summary"})
    return _append(wiki, entries, record, brief)


def steps(entries: Sequence[log.LogEntry], work_id: str) -> list[tuple[str, str | None]]:
    """The event and workstream of each record of one piece of work."""
    records = (entry.record for entry in entries if entry.record.get("work_id") == work_id)
    return [(record.get("event", ""), record.get("workstream")) for record in records]


def _admit(wiki: Wiki, record: QueryRecord | ActivityRecord, members: Sequence[str] = ()) -> list[log.LogEntry]:
    wiki.require()
    check_members(wiki, record.actor, members)
    credentials.refuse(record.model_dump(), "the record")
    for path in record.references:
        if path not in wiki.files or not path.startswith(("pages/", "raw/")):
            raise UserError(
                f"the reference {one_line(path)} is not a page or source of this wiki",
                "Give paths such as pages/NAME.md or raw/DIGEST.md",
            )
    return log.sound_entries(wiki)


def _append(
    wiki: Wiki, entries: list[log.LogEntry], record: QueryRecord | ActivityRecord, brief: dict[str, Any] | None
) -> log.LogEntry:
    kind, folder = ("query", "queries") if isinstance(record, QueryRecord) else ("activity", "activity")
    content = record.model_dump(mode="json", exclude={"actor", "at", "baseline"})
    files = {}
    if brief:
        text = f"# {kind.title()}\n\n```json\n{json.dumps(content, indent=2, ensure_ascii=False)}\n```\n"
        path = f"{folder}/{sha256(text)}.md"
        wiki.files[path], files[path] = text, sha256(text)
        content = brief | {"references": content["references"], "detail": path}
    baseline = getattr(record, "baseline", None) or wiki.baseline()
    at = record.at.isoformat()
    return log.append(
        wiki, entries, kind=kind, at=at, actor=record.actor, baseline=baseline, files=files, record=content
    )
