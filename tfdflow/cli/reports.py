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
lazy from tfdflow.sidecar import runs
lazy from tfdflow.sidecar.database import Database
lazy from tfdflow.views.export import journal_lines
lazy from tfdflow.views.handover import notes_text
lazy from tfdflow.views.logs import Log, log_lines, raw_lines, raw_output, run_with
lazy from tfdflow.views.notes import add_note, checked_note, notes_facts, review, wait_for_a_decision
lazy from tfdflow.views.progress import watch
lazy from tfdflow.views.result import result_facts, result_text
lazy from tfdflow.views.runs import list_facts, list_text
lazy from tfdflow.views.spend import breakdown, call_log, spend_text
lazy from tfdflow.views.status import status_facts, status_text
lazy from tfdflow.views.words import command

commands = typer.Typer()


def exit_without_a_run(database: Database, as_json: bool, **empty_facts: object) -> NoReturn:
    if as_json:
        say_json(empty_facts)
    else:
        say(no_run_text(database))
    raise typer.Exit


def no_run_text(database: Database) -> str:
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
    database = Database.of(repo)
    found = runs.find(database, run) or exit_without_a_run(database, as_json, run=None, tasks=[])
    if watching and database.is_live(found.id):
        with redirect_stdout(sys.stderr if as_json else sys.stdout):
            watch(database, found.id)
    facts = status_facts(database, found)
    if spend:
        facts |= {"spend": breakdown(database, found.id), "call_log": call_log(database, found.id)}
    if as_json:
        say_json(facts)
        return
    say(status_text(database, facts, every_task=every_task))
    if spend:
        say(spend_text(facts["spend"], facts["call_log"]))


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
    database = Database.of(repo)
    if not (latest := runs.find(database)):
        if add is not None:
            raise UserError("notes belong to a run", no_run_text(database))
        exit_without_a_run(database, as_json, decisions=[], runs=[])
    if add is not None:
        add = checked_note(add)  # now, so that a bad note is refused before any news is marked as read
    wait_for_a_decision(database, wait)
    facts = review(database) if reviewed else None
    if add is not None:  # after the review, so that the next operator sees it
        add_note(database, latest.id, add)
    facts = facts or notes_facts(database)
    if as_json:
        say_json(facts)
        return
    if add is None or reviewed:
        say(notes_text(facts))
    if add:
        say(f"Noted in {database.sidecar.notes(latest.id)}")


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
    # The other reports take the repository as their argument, so a user may well give it here too.
    if task and (Path(task) / ".git").exists():
        repo = Path(task)
        task = None
    database = Database.of(repo)
    if job is not None:
        if task or follow:
            raise UserError("--job shows one job's output as it is now", "Leave out the task and --follow.")
        entries = raw_output(database, job, warn=warn)
        lines = raw_lines(entries)
    else:
        if task and not run:
            run = run_with(database, task)
        if not (found := runs.find(database, run or None)):
            say(no_run_text(database), error=as_json)
            return
        log = Log(database, found.id, task)
        entries = log.follow() if follow else log.more()
        lines = log_lines(entries)
    for line in map(json.dumps, entries) if as_json else lines:
        say(line)


@commands.command()
def result(repo: Repo = HERE, run: RunId = None, as_json: Json = False) -> None:
    """Show what landed and how to merge it, or a review's findings."""
    database = Database.of(repo)
    found = runs.find(database, run) or exit_without_a_run(
        database, as_json, run=None, landed=[], requests=[], reports=[]
    )
    facts = result_facts(database, found)
    if as_json:
        say_json(facts)
    else:
        say(result_text(facts) or f"Run {found.id} has no result so far.")


@commands.command("list")
def list_runs(repo: Repo = HERE, as_json: Json = False) -> None:
    """List the runs, the latest first."""
    database = Database.of(repo)
    listed = list_facts(database) or exit_without_a_run(database, as_json, runs=[])
    if as_json:
        say_json({"runs": listed})
    else:
        say(list_text(listed))


@commands.command()
def export(
    repo: Repo = HERE,
    run: Annotated[
        str | None, typer.Option(metavar="ID", help="Default: every run.", autocompletion=completion.runs)
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Changes nothing: the output is always JSON.")] = False,
) -> None:
    """Print the journal as JSON lines."""
    database = Database.of(repo)
    if not runs.find(database, run):
        say(no_run_text(database), error=True)
    for line in journal_lines(database, run):
        say(line)
