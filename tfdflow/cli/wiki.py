"""`tfdflow wiki`: a team's wiki."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal
lazy from datetime import datetime

import typer

from tfdflow.cli.output import HERE, ConfigFile, Json, say, say_json
from tfdflow.model.text import count, decode
lazy from tfdflow.model.documents import from_json, validated
lazy from tfdflow.project.ask import ask
lazy from tfdflow.sidecar.files import read_text
lazy from tfdflow.wiki import asking, changes, records, store
lazy from tfdflow.wiki.asking import Ask
lazy from tfdflow.wiki.lint import lint as lint_wiki
lazy from tfdflow.wiki.log import LogEntry
lazy from tfdflow.wiki.models import ActivityRecord, Actor, QueryRecord, Signed, Source, WikiProposal
lazy from tfdflow.wiki.store import Wiki

commands = typer.Typer()
wiki = typer.Typer(help="Keep and query a team's wiki.", no_args_is_help=True, rich_markup_mode=None)
commands.add_typer(wiki, name="wiki")


def _project(path: Path) -> Path:
    return store.project_of(Path(path))


Root = Annotated[
    Path,
    typer.Option("--project-root", "--repo", callback=_project, help="The folder that holds .tfd/, or a subfolder."),
]
TeamId = Annotated[str, typer.Option("--team-id", metavar="TEAM", help="The team's folder in .tfd/.")]
ActorType = Annotated[Literal["user", "coordinator", "member"], typer.Option("--actor-type")]
ActorId = Annotated[str, typer.Option("--actor-id", metavar="ID")]
At = Annotated[str | None, typer.Option("--at", metavar="UTC", help="Such as 2030-01-31T09:00:00Z. Default: now.")]
Input = Annotated[str, typer.Option(metavar="FILE", help="JSON. '-' is standard input.")]
MAX_INPUT_BYTES = 20_000_000


@wiki.command()
def init(
    team_id: TeamId,
    root: Root = HERE,
    actor_type: ActorType = "user",
    actor_id: ActorId = "user",
    at: At = None,
    as_json: Json = False,
) -> None:
    """Print the proposal that starts a wiki. Nothing is written."""
    found = store.read(root, team_id)
    _offer(found, changes.propose_init(found, *_signed(actor_type, actor_id, at)), as_json)


@wiki.command()
def propose(
    team_id: TeamId,
    source: Annotated[list[Path] | None, typer.Option(metavar="FILE", help="A text file. May be repeated.")] = None,
    request: Annotated[str, typer.Option(metavar="TEXT", help="What the agent should do.")] = "",
    kind: Literal["ingest", "repair", "resolution"] = "ingest",
    root: Root = HERE,
    actor_type: ActorType = "user",
    actor_id: ActorId = "user",
    at: At = None,
    config: ConfigFile = None,
    as_json: Json = False,
) -> None:
    """Have an agent draft pages from sources, and print the proposal. Nothing is written."""
    found = store.read(root, team_id)
    sources = [validated(Source, {"name": file.name, "text": read_text(file)}, str(file)) for file in source or ()]
    actor, time = _signed(actor_type, actor_id, at)
    _offer(found, asking.propose(found, _ask(root, config), actor, time, sources, request, kind), as_json)


@wiki.command()
def validate(team_id: TeamId, proposal: Input, root: Root = HERE, as_json: Json = False) -> None:
    """Check a proposal, and show what it would change and its digest."""
    offered = from_json(WikiProposal, *read_input(proposal))
    preview = changes.preview(store.read(root, team_id), offered)
    _report(as_json, preview, digest=offered.digest, fingerprint=offered.fingerprint, preview=preview)


@wiki.command()
def apply(
    team_id: TeamId,
    proposal: Input,
    approval_digest: Annotated[str, typer.Option(metavar="SHA256", help="The proposal's complete digest.")],
    root: Root = HERE,
    as_json: Json = False,
) -> None:
    """Apply a proposal that you have confirmed."""
    offered = from_json(WikiProposal, *read_input(proposal))
    applied = changes.apply(root, team_id, offered, approval_digest)
    text = f"{'Applied' if applied else 'Already applied'} {offered.fingerprint}"
    _report(as_json, text, digest=offered.digest, already_applied=not applied)


@wiki.command()
def query(
    question: str,
    team_id: TeamId,
    root: Root = HERE,
    actor_type: ActorType = "user",
    actor_id: ActorId = "user",
    at: At = None,
    config: ConfigFile = None,
    as_json: Json = False,
) -> None:
    """Have an agent answer from the wiki, with citations, and record the exchange."""
    exchange = asking.query(root, team_id, _ask(root, config), *_signed(actor_type, actor_id, at), question)
    cited = [f"  {path} (disputed)" if path in exchange.disputed else f"  {path}" for path in exchange.citations]
    _report(as_json, "\n".join([exchange.answer, "", *cited]).rstrip(), **exchange.model_dump())
    if exchange.record_error:
        say(f"The answer stands, but it was not recorded: {exchange.record_error}", error=True)
        raise typer.Exit(1)


@wiki.command()
def record_query(team_id: TeamId, record: Input, root: Root = HERE, as_json: Json = False) -> None:
    """Record a question and its answer."""
    given = from_json(QueryRecord, *read_input(record))
    _record(root, team_id, given, records.record_query, as_json)


@wiki.command()
def record_activity(team_id: TeamId, record: Input, root: Root = HERE, as_json: Json = False) -> None:
    """Record a milestone of work."""
    given = from_json(ActivityRecord, *read_input(record))
    _record(root, team_id, given, records.record_activity, as_json)


@wiki.command()
def lint(team_id: TeamId, root: Root = HERE, as_json: Json = False) -> None:
    """Check the wiki without changing it. Exit status 1 means findings."""
    report = lint_wiki(store.read(root, team_id))
    totals = [count(report.sources, "source"), count(report.pages, "page"), count(len(report.findings), "finding")]
    lines = [str(finding) for finding in report.findings]
    lines += [f"note: {path} is disputed" for path in report.disputed]
    lines.append(", ".join(totals))
    facts = dict(report) | {"findings": [finding._asdict() for finding in report.findings]}
    _report(as_json, "\n".join(lines), **facts)
    raise typer.Exit(1 if report.findings else 0)


def read_input(file: str) -> tuple[str, str]:
    """The text of a file or of standard input, and its name for errors."""
    if file != "-":
        return read_text(Path(file), MAX_INPUT_BYTES), file
    return decode(sys.stdin.buffer.read(MAX_INPUT_BYTES + 1), "the input", MAX_INPUT_BYTES), "the input"


def _signed(actor_type: str, actor_id: str, at: str | None) -> tuple[Actor, datetime]:
    """Who acts and when, from the options."""
    fields: dict[str, object] = {"actor": {"type": actor_type, "id": actor_id}}
    if at:
        fields["at"] = at
    signed = validated(Signed, fields, "the options")
    return signed.actor, signed.at


def _ask(root: Path, config: Path | None) -> Ask:
    return partial(ask, root, config)


def _offer(found: Wiki, proposal: WikiProposal, as_json: bool) -> None:
    """The proposal goes to standard output, so that it can be saved. Its preview goes to standard error."""
    text = changes.preview(found, proposal)
    say_json(proposal.model_dump(mode="json") | {"digest": proposal.digest, "fingerprint": proposal.fingerprint})
    if not as_json:
        command = f"tfdflow wiki apply --team-id {proposal.team} --proposal FILE --approval-digest {proposal.digest}"
        say(f"{text}\n\nTo go ahead, save the JSON as FILE and run: {command}", error=True)


def _record[R](root: Path, team_id: str, given: R, append: Callable[[Wiki, R], LogEntry], as_json: bool) -> None:
    with store.writing(root, team_id) as found:
        entry = append(found, given)
    _report(as_json, f"Recorded in {entry.record.get('detail', 'log.md')}", **entry.model_dump())


def _report(as_json: bool, text: str, /, **data: Any) -> None:
    if as_json:
        say_json(data)
    else:
        say(text)
