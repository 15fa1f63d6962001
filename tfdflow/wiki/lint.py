"""Every rule that a wiki at rest must keep. Nothing here writes."""

from collections.abc import Iterator, Mapping

from tfdflow.model.base import Data
from tfdflow.model.text import one_line
from tfdflow.teams.models import sha256
from tfdflow.wiki import credentials, log, pages
from tfdflow.wiki.models import INDEX, LOG, SCHEMA, WikiProblem
from tfdflow.wiki.store import PENDING, Wiki

# By folder: the rule that a file breaks if it is not as the log says.
_HISTORY_RULES = {"raw": "immutable-source", "queries": "detail-record", "activity": "detail-record"}


class Report(Data):
    findings: list[WikiProblem]
    disputed: list[str]
    """Open disputes, which are no fault."""
    baseline: str
    sources: int
    pages: int
    entries: int


def lint(wiki: Wiki) -> Report:
    wiki.require()
    entries, findings = log.check(wiki)
    parsed = pages.parse_all(wiki.files)
    findings += [*wiki.problems, *check_files(wiki.files, parsed), *_check_history(wiki.files, entries)]
    if (wiki.folder / PENDING).exists():
        findings.append(WikiProblem(f"../{PENDING}", "structure", "a write was cut short; any write finishes it"))
    return Report(
        findings=sorted(findings),
        disputed=sorted(path for path, page in parsed.items() if page.disputed),
        baseline=wiki.baseline(),
        sources=len(wiki.under("raw")),
        pages=len(parsed),
        entries=len(entries),
    )


def check_files(files: Mapping[str, str], parsed: Mapping[str, pages.Parsed]) -> Iterator[WikiProblem]:
    for path in (SCHEMA, INDEX, LOG):
        if not files.get(path):
            yield WikiProblem(path, "structure", "is missing or empty")
    if files.get(INDEX) and files[INDEX] != pages.index(parsed):
        yield WikiProblem(INDEX, "index", "does not list the pages as they are")
    for path, text in files.items():
        if kind := credentials.find(text):
            yield WikiProblem(path, "credential", f"seems to hold {kind}")
        if path in parsed:
            yield from _check_page(path, parsed[path], files)
        elif path.startswith("pages/"):
            yield WikiProblem(path, "structure", "does not begin with a title, a summary and a status")


def _check_page(path: str, page: pages.Parsed, files: Mapping[str, str]) -> Iterator[WikiProblem]:
    for link in page.links:
        if link.startswith(("../../", "/")) or ":" in link:
            yield WikiProblem(path, "cross-team", f"links outside the team's folder: {one_line(link)}")
        elif link not in files:
            yield WikiProblem(path, "link", f"links to {one_line(link)}, which is not in the wiki")
    if not page.citations:
        yield WikiProblem(path, "provenance", "cites no source; link one as [name](../raw/DIGEST.md)")
    elif page.disputed and len(page.citations) < 2:
        yield WikiProblem(path, "dispute", "is disputed, so it must cite a source for each side")


def _check_history(files: Mapping[str, str], entries: list[log.LogEntry]) -> Iterator[WikiProblem]:
    logged = {path: digest for entry in entries for path, digest in entry.files.items()}
    for path in {*files, *logged} - {LOG}:
        digest = sha256(files[path]) if path in files else None
        folder, _, name = path.partition("/")
        rule = _HISTORY_RULES.get(folder, "provenance")
        if folder in _HISTORY_RULES and digest and name != f"{digest}.md":
            yield WikiProblem(path, rule, "was rewritten: its text does not have the digest in its name")
        elif digest != logged.get(path):
            verb = "removed" if not digest else "changed" if logged.get(path) else "added"
            yield WikiProblem(path, rule, f"was {verb} with no entry in the log")
