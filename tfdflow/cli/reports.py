"""Commands that report from the journal."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from tfdflow.cli import completion
from tfdflow.cli.output import HERE, Json, Repo, RepoOption, RunId, say, say_json, warn
from tfdflow.model.errors import UserError
from tfdflow.sidecar.database import Database
from tfdflow.views.words import command

commands = typer.Typer()


def no_run(database: Database, as_json: bool, **nothing: object) -> NoReturn:
    if as_json:
        say_json(nothing)
    else:
        say(there_was_none(database))
    raise typer.Exit


def there_was_none(database: Database) -> str:
    return f"There has been no run. Start one with: {command(database.sidecar, 'run', repo_as_option=False)}"


@commands.command()
def status(
    repo: Repo = HERE,
    run: RunId = None,
    every_task: Annotated[bool, typer.Option("--all", help="List every task.")] = False,
    spend: Annotated[bool, typer.Option("--spend", help="Break the spend down, and list each call.")] = False,
    watching: Annotated[bool, typer.Option("--watch", help="Show the live view until the run ends.")] = False,
    as_json: Json = False,
) -> None:
    """Show where the latest run stands."""
    from tfdflow.views.spend import breakdown, call_log, spend_text
    from tfdflow.views.status import status_facts, status_text

    database = Database.of(repo)
    found = database.find_run(run) or no_run(database, as_json, run=None, tasks=[])
    if watching and database.is_live(found["id"]):
        from tfdflow.views.progress import watch

        with redirect_stdout(sys.stderr if as_json else sys.stdout):
            watch(database, found["id"])
    facts = status_facts(database, found)
    if spend:
        facts |= {"spend": breakdown(database, found["id"]), "call_log": call_log(database, found["id"])}
    if as_json:
        return say_json(facts)
    say(status_text(database, facts, every_task=every_task))
    return say(spend_text(facts["spend"], facts["call_log"])) if spend else None


@commands.command()
def notes(
    repo: Repo = HERE,
    add: Annotated[str | None, typer.Option(metavar="TEXT", help="Leave a note for the next operator.")] = None,
    reviewed: Annotated[bool, typer.Option("--reviewed", help="Show the news, and mark it as read.")] = False,
    wait: Annotated[
        float, typer.Option(metavar="SECONDS", help="First wait up to so long for a new decision or the run's end.")
    ] = 0,
    as_json: Json = False,
) -> None:
    """Show what needs a decision, and what is new."""
    from tfdflow.views.handover import notes_text
    from tfdflow.views.notes import add_note, checked_note, notes_facts, review, wait_for_a_decision

    database = Database.of(repo)
    if not (latest := database.find_run()):
        if add is not None:
            raise UserError("notes belong to a run", there_was_none(database))
        no_run(database, as_json, decisions=[], runs=[])
    add = add if add is None else checked_note(add)  # before any news is marked as read
    wait_for_a_decision(database, wait)
    facts = review(database) if reviewed else None
    if add is not None:  # after the review, so that the next operator sees it
        add_note(database, latest["id"], add)
    facts = facts or notes_facts(database)
    if as_json:
        return say_json(facts)
    if add is None or reviewed:
        say(notes_text(facts))
    return say(f"Noted in {database.sidecar.notes(latest['id'])}") if add else None


@commands.command()
def logs(
    task: Annotated[
        str | None, typer.Argument(help="Also show what this task's jobs said.", autocompletion=completion.tasks)
    ] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on until the task or the run ends.")] = False,
    job: Annotated[str | None, typer.Option(metavar="ID", help="Show one job's whole output.")] = None,
    repo: RepoOption = HERE,
    run: Annotated[
        str | None,
        typer.Option(metavar="ID", help="Default: the latest that has the task.", autocompletion=completion.runs),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON lines.")] = False,
) -> None:
    """Show a run's events, or a task's output."""
    from tfdflow.views.logs import Log, log_lines, raw_lines, raw_output, run_with

    if task and (Path(task) / ".git").exists():  # as the other reports take it
        repo = Path(task)
        task = None
    database = Database.of(repo)
    if job is not None:
        if task or follow:
            raise UserError("--job shows one job's output as it is now", "Leave out the task and --follow.")
        entries = raw_output(database, job, warn=warn)
        lines = raw_lines(entries)
    elif found := database.find_run(run or (task and run_with(database, task)) or None):
        log = Log(database, found["id"], task)
        entries = log.follow() if follow else log.more()
        lines = log_lines(entries)
    else:
        return say(there_was_none(database), error=as_json)
    for line in map(json.dumps, entries) if as_json else lines:
        say(line)
    return None


@commands.command()
def result(repo: Repo = HERE, run: RunId = None, as_json: Json = False) -> None:
    """Show what landed and how to merge it, or a review's findings."""
    from tfdflow.views.result import result_facts, result_text

    database = Database.of(repo)
    found = database.find_run(run) or no_run(database, as_json, run=None, landed=[], requests=[], reports=[])
    facts = result_facts(database, found)
    return say_json(facts) if as_json else say(result_text(facts) or f"Run {found['id']} has no result so far.")


@commands.command("list")
def list_runs(repo: Repo = HERE, as_json: Json = False) -> None:
    """List the runs, the latest first."""
    from tfdflow.views.runs import list_facts, list_text

    database = Database.of(repo)
    runs = list_facts(database) or no_run(database, as_json, runs=[])
    return say_json({"runs": runs}) if as_json else say(list_text(runs))


@commands.command()
def export(
    repo: Repo = HERE,
    run: Annotated[
        str | None, typer.Option(metavar="ID", help="Default: every run.", autocompletion=completion.runs)
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Changes nothing: the output is always JSON.")] = False,
) -> None:
    """Print the journal as JSON lines."""
    from tfdflow.views.export import journal_lines

    database = Database.of(repo)
    if not database.find_run(run):
        say(there_was_none(database), error=True)
    for line in journal_lines(database, run):
        say(line)
