"""`tfdflow wiki`: a team's wiki."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from tfdflow.cli.output import HERE, ConfigFile, Json, say, say_json
from tfdflow.model.text import count, decode

if TYPE_CHECKING:
    from datetime import datetime

    from tfdflow.wiki.asking import Ask
    from tfdflow.wiki.log import Entry
    from tfdflow.wiki.models import Actor, Proposal
    from tfdflow.wiki.store import Wiki

commands = typer.Typer()
wiki = typer.Typer(help="Keep and query a team's wiki.", no_args_is_help=True, rich_markup_mode=None)
commands.add_typer(wiki, name="wiki")


def _project(path: Path) -> Path:
    from tfdflow.wiki.store import project_of

    return project_of(Path(path))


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
    from tfdflow.wiki import changes, store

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
    from tfdflow.model.documents import validated
    from tfdflow.sidecar.files import read_text
    from tfdflow.wiki import asking, store
    from tfdflow.wiki.models import Source

    found = store.read(root, team_id)
    sources = [validated(Source, {"name": file.name, "text": read_text(file)}, str(file)) for file in source or ()]
    actor, time = _signed(actor_type, actor_id, at)
    _offer(found, asking.propose(found, _ask(root, config), actor, time, sources, request, kind), as_json)


@wiki.command()
def validate(team_id: TeamId, proposal: Input, root: Root = HERE, as_json: Json = False) -> None:
    """Check a proposal, and show what it would change and its digest."""
    from tfdflow.wiki import changes, store
    from tfdflow.wiki.models import Proposal, from_json

    offered = from_json(Proposal, *read_input(proposal))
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
    from tfdflow.wiki import changes
    from tfdflow.wiki.models import Proposal, from_json

    offered = from_json(Proposal, *read_input(proposal))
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
    from tfdflow.wiki import asking

    exchange = asking.query(root, team_id, _ask(root, config), *_signed(actor_type, actor_id, at), question)
    cited = [f"  {path}{' (disputed)' if path in exchange.disputed else ''}" for path in exchange.citations]
    _report(as_json, "\n".join([exchange.answer, "", *cited]).rstrip(), **exchange.model_dump())
    if exchange.record_error:
        say(f"The answer stands, but it was not recorded: {exchange.record_error}", error=True)
        raise typer.Exit(1)


@wiki.command()
def record_query(team_id: TeamId, record: Input, root: Root = HERE, as_json: Json = False) -> None:
    """Record a question and its answer."""
    from tfdflow.wiki import models, records

    _record(root, team_id, models.from_json(models.QueryRecord, *read_input(record)), records.record_query, as_json)


@wiki.command()
def record_activity(team_id: TeamId, record: Input, root: Root = HERE, as_json: Json = False) -> None:
    """Record a milestone of work."""
    from tfdflow.wiki import models, records

    _record(
        root, team_id, models.from_json(models.ActivityRecord, *read_input(record)), records.record_activity, as_json
    )


@wiki.command()
def lint(team_id: TeamId, root: Root = HERE, as_json: Json = False) -> None:
    """Check the wiki without changing it. Exit status 1 means findings."""
    from tfdflow.wiki import store
    from tfdflow.wiki.lint import lint

    report = lint(store.read(root, team_id))
    totals = [count(report.sources, "source"), count(report.pages, "page"), count(len(report.findings), "finding")]
    lines = [*map(str, report.findings), *(f"note: {path} is disputed" for path in report.disputed), ", ".join(totals)]
    _report(as_json, "\n".join(lines), **dict(report) | {"findings": [item._asdict() for item in report.findings]})
    raise typer.Exit(1 if report.findings else 0)


def read_input(file: str) -> tuple[str, str]:
    """The text of a file or of standard input, and its name for errors."""
    from tfdflow.sidecar.files import read_text

    if file != "-":
        return read_text(Path(file), MAX_INPUT_BYTES), file
    return decode(sys.stdin.buffer.read(MAX_INPUT_BYTES + 1), "the input", MAX_INPUT_BYTES), "the input"


def _signed(actor_type: str, actor_id: str, at: str | None) -> tuple[Actor, datetime]:
    from tfdflow.model.documents import validated
    from tfdflow.wiki.models import Signed

    fields = {"actor": {"type": actor_type, "id": actor_id}, **({"at": at} if at else {})}
    signed = validated(Signed, fields, "the options")
    return signed.actor, signed.at


def _ask(root: Path, config: Path | None) -> Ask:
    from tfdflow.project.ask import ask

    return partial(ask, root, config)


def _offer(found: Wiki, proposal: Proposal, as_json: bool) -> None:
    """The proposal goes to standard output, to be saved, and what it would do to the terminal."""
    from tfdflow.wiki.changes import preview

    text = preview(found, proposal)
    say_json(proposal.model_dump(mode="json") | {"digest": proposal.digest, "fingerprint": proposal.fingerprint})
    if not as_json:
        command = f"tfdflow wiki apply --team-id {proposal.team} --proposal FILE --approval-digest {proposal.digest}"
        say(f"{text}\n\nTo go ahead, save the JSON as FILE and run: {command}", error=True)


def _record[R](root: Path, team_id: str, given: R, append: Callable[[Wiki, R], Entry], as_json: bool) -> None:
    from tfdflow.wiki import store

    with store.writing(root, team_id) as found:
        entry = append(found, given)
    _report(as_json, f"Recorded in {entry.record.get('detail', 'log.md')}", **entry.model_dump())


def _report(as_json: bool, text: str, /, **data: Any) -> None:
    if as_json:
        say_json(data)
    else:
        say(text)
