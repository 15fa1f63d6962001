"""`log.md`: entries that each hold the hash of the one before.

The chain shows an edit in the middle. It cannot show a rewritten or dropped end, so git's copy is checked too.
"""

from typing import Any, Literal

from pydantic import ValidationError

from tfdflow.model.base import Data
from tfdflow.model.errors import UserError
from tfdflow.repo.git import Git
from tfdflow.teams.models import canonical, sha256
from tfdflow.wiki import credentials
from tfdflow.wiki.models import LOG, Actor, ChangeKind, WikiProblem, normalised
from tfdflow.wiki.store import Wiki

HEADING = "# Log\n"
START = "0" * 64


class LogEntry(Data):
    kind: ChangeKind | Literal["query", "activity"]
    record: dict[str, Any]
    """The whole record, or a summary of it with `detail` naming the file that holds it."""
    at: str
    actor: Actor
    baseline: str
    """The wiki before this entry."""
    files: dict[str, str | None]
    """The digest of each file that this entry wrote, or None for one that it removed."""
    previous: str


def render(entry: LogEntry) -> str:
    body = canonical(entry)
    title = f"{entry.at} {entry.kind} by {entry.actor.type} {entry.actor.id}"
    link = f"[The whole record]({entry.record['detail']})\n\n" if "detail" in entry.record else ""
    return f"\n## {title}\n\n```json\n{body}\n```\n\n{link}SHA-256: {sha256(body)}\n"


def check(wiki: Wiki) -> tuple[list[LogEntry], list[WikiProblem]]:
    """The entries that can be read, and what is wrong with the log."""
    text = wiki.files.get(LOG, "")
    entries, findings, previous = [], [], START
    heading, *blocks = text.split("\n## ")
    if text and (heading != HEADING or not blocks):
        findings.append(WikiProblem(LOG, "chain", "its beginning was edited"))
    for number, block in enumerate(blocks, 1):
        body = block.partition("```json\n")[2].partition("\n")[0]
        try:
            entry = LogEntry.model_validate_json(body)
        except ValidationError:
            findings.append(WikiProblem(LOG, "chain", f"entry {number} cannot be read"))
        else:
            entries.append(entry)
            if render(entry) != f"\n## {block}":
                findings.append(WikiProblem(LOG, "chain", f"entry {number} was edited"))
            elif entry.previous != previous:
                findings.append(WikiProblem(LOG, "chain", f"entry {number} does not follow the entry before it"))
        previous = block.rstrip()[-64:]
    if not text.startswith(_committed(wiki)):
        findings.append(WikiProblem(LOG, "committed-prefix", "does not begin with the log that git's HEAD holds"))
    return entries, findings


def sound_entries(wiki: Wiki) -> list[LogEntry]:
    """The entries of a log that is fit to append to."""
    entries, findings = check(wiki)
    if wiki.exists and not entries:
        findings.append(WikiProblem(LOG, "structure", "is missing or empty"))
    if findings := wiki.problems + findings:
        raise refusal(findings, "Restore or remove these files with git, then check with: tfdflow wiki lint")
    return entries


def append(wiki: Wiki, entries: list[LogEntry], **fields: Any) -> LogEntry:
    credentials.refuse(fields["record"], "the record")
    entry = LogEntry(previous=sha256(canonical(entries[-1])) if entries else START, **fields)
    wiki.files[LOG] = wiki.files.get(LOG, HEADING) + render(entry)
    entries.append(entry)
    return entry


def refusal(findings: list[WikiProblem], fix: str) -> UserError:
    more = [f"and {len(findings) - 10:,} more"] if len(findings) > 10 else []
    return UserError("\n".join([*map(str, findings[:10]), *more]), fix)


def _committed(wiki: Wiki) -> str:
    """Empty outside git, and for a wiki that is new or has moved since the last commit."""
    return normalised((Git(wiki.folder).read("HEAD", f"./wiki/{LOG}") or b"").decode(errors="replace"))
