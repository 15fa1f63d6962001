"""The two jobs that need an agent: drafting pages and answering a question. The host checks both replies."""

import math
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Literal, Protocol

from pydantic import BaseModel

from tfdflow.model.base import Data
from tfdflow.model.documents import validated
from tfdflow.model.errors import UserError
from tfdflow.teams.models import Filled, Ids
from tfdflow.wiki import changes, credentials, log, pages, store
from tfdflow.wiki.models import SCHEMA, Actor, Page, QueryRecord, Source, Summary, WikiProposal
from tfdflow.wiki.records import check_members, record_query
from tfdflow.wiki.store import Wiki

MAX_PAGES = 12
MAX_CHARACTERS = 200_000  # of the pages in one prompt, and again of its sources
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")  # scripts without spaces match by character


class Ask(Protocol):
    def __call__[M: BaseModel](self, role: str, reply: type[M], data: Mapping[str, str], /) -> M: ...


class Edit(Data):
    summary: Summary
    pages: tuple[Page, ...]
    remove: Ids = ()


class LibrarianReply(Data):
    answer: Filled
    found: bool
    """Whether the pages hold the answer."""
    citations: tuple[str, ...]


class Exchange(LibrarianReply):
    disputed: tuple[str, ...]
    """The cited pages that are disputed."""
    baseline: str
    record_error: str | None


def select(wiki: Wiki, text: str) -> dict[str, str]:
    """The pages that share most words with `text`, where a rare word counts for more."""
    wanted = set(_WORD.findall(text.casefold()))
    shared = {path: wanted & {*_WORD.findall(page.casefold())} for path, page in sorted(wiki.under("pages").items())}
    spread = Counter(word for words in shared.values() for word in words)
    ranked = sorted(shared, key=lambda path: -math.fsum(math.log1p(len(shared) / spread[w]) for w in shared[path]))
    chosen, room = {}, MAX_CHARACTERS
    for path in ranked[:MAX_PAGES]:
        if len(page := wiki.files[path]) <= room:
            chosen[path], room = page, room - len(page)
    return chosen


def propose(
    wiki: Wiki,
    ask: Ask,
    actor: Actor,
    at: datetime,
    sources: Sequence[Source],
    request: str = "",
    kind: Literal["ingest", "repair", "resolution"] = "ingest",
) -> WikiProposal:
    """Have an agent draft pages. Nothing is written."""
    wiki.require()
    log.sound_entries(wiki)
    check_members(wiki, actor)
    if not (sources or request.strip()):
        raise UserError("there is nothing to propose", "Give --source FILE, --request TEXT or both.")
    if sum(len(source.text) for source in sources) > MAX_CHARACTERS:
        raise UserError(f"the sources have more than {MAX_CHARACTERS:,} characters", "Propose them in parts.")
    for source in sources:
        credentials.refuse(source.text, source.name)
    shown = select(wiki, "\n".join([request, *(source.text for source in sources)]))
    data = {"kind": kind, "request": request, SCHEMA: wiki.files.get(SCHEMA, ""), **shown}
    data |= {f"new source {source.path} ({source.name})": source.text for source in sources}

    def accept(edit: Edit) -> WikiProposal:
        touched = {f"pages/{name}.md" for name in (*edit.remove, *(page.name for page in edit.pages))}
        if unseen := (touched & wiki.files.keys()) - shown.keys():
            raise UserError(f"{min(unseen)} exists and was not among the pages given", "Use another name.")
        standing = {"team": wiki.folder.name, "kind": kind, "actor": actor, "at": at, "baseline": wiki.baseline()}
        proposal = validated(WikiProposal, {**standing, **dict(edit), "sources": sources}, "the reply")
        changes.validate(wiki, proposal)
        return proposal

    return _ask_until_valid(ask, "wiki-editor", Edit, data, accept)


def query(project_root: Path, team_id: str, ask: Ask, actor: Actor, at: datetime, question: str) -> Exchange:
    """Answer from the wiki and record the exchange. An answer is returned even if its record fails."""
    wiki = store.read(project_root, team_id)
    wiki.require()
    check_members(wiki, actor)
    if not question.strip():
        raise UserError("the question is empty", "Give it in quotes.")
    if not (shown := select(wiki, question)):
        raise UserError("the wiki has no pages to answer from", "Add some with: tfdflow wiki propose")
    parsed = pages.parse_all(shown)
    citable = {*shown, *(path for page in parsed.values() for path in page.citations if path in wiki.files)}

    def accept(reply: LibrarianReply) -> LibrarianReply:
        if unknown := set(reply.citations) - citable:
            raise UserError(f"{min(unknown)} is neither a page that was given nor a source that one cites")
        if reply.found and not reply.citations:
            raise UserError("an answer needs at least one citation")
        return reply

    reply = _ask_until_valid(ask, "wiki-librarian", LibrarianReply, {"question": question, **shown}, accept)
    baseline, failure = wiki.baseline(), None
    fields = {"actor": actor, "at": at, "question": question, "answer": reply.answer, "references": reply.citations}
    try:
        with store.writing(project_root, team_id) as latest:
            record_query(latest, validated(QueryRecord, fields | {"baseline": baseline}, "the record"))
    except (UserError, OSError) as error:
        failure = str(error)
    disputed = tuple(path for path in reply.citations if path in parsed and parsed[path].disputed)
    return Exchange(**dict(reply), disputed=disputed, baseline=baseline, record_error=failure)


def _ask_until_valid[M: BaseModel, T](
    ask: Ask, role: str, model: type[M], data: Mapping[str, str], accept: Callable[[M], T]
) -> T:
    """A reply that breaks a rule is sent back once."""
    for _ in range(2):
        reply = ask(role, model, data)
        try:
            return accept(reply)
        except UserError as error:
            data = {**data, "refused reply": reply.model_dump_json(), "why it was refused": str(error)}
    raise UserError(f"the {role} broke a rule twice:\n{data['why it was refused']}", "Nothing was written. Try again.")
