"""`run` and `resume`."""

import gc
import sys
from contextlib import closing, redirect_stdout
from pathlib import Path
from typing import Annotated
lazy import subprocess

import typer
lazy import anyio

from tfdflow.cli import completion
from tfdflow.cli.output import HERE, ConfigFile, Json, Repo, RunId, say, say_json, warn
from tfdflow.model.errors import UserError
lazy from tfdflow.engine.coordinator import Coordinator
lazy from tfdflow.engine.site import Site
lazy from tfdflow.features import features_of
lazy from tfdflow.jobs.processes import Processes
lazy from tfdflow.launch.begin import begin, take_over
lazy from tfdflow.launch.idle import bring_up_to_date
lazy from tfdflow.launch.preflight import check_launch
lazy from tfdflow.launch.prepare import RunRequest, prepare
lazy from tfdflow.launch.reopen import reopen
lazy from tfdflow.model.events import Noted, OperatorAsked, RunChanged
lazy from tfdflow.sidecar import runs
lazy from tfdflow.sidecar.database import Database
lazy from tfdflow.sidecar.journal import Journal
lazy from tfdflow.sidecar.stored_run import StoredRun, read_settings
lazy from tfdflow.views.launch import launch_facts, launch_text
lazy from tfdflow.views.progress import progress
lazy from tfdflow.views.result import result_facts
lazy from tfdflow.views.status import closing_text, status_facts
lazy from tfdflow.views.words import command

commands = typer.Typer()
Detach = Annotated[bool, typer.Option("--detach", help="Go on in the background.")]
Wait = Annotated[bool, typer.Option("--wait", help="Stay alive while work waits for the operator.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would be done, and write nothing.")]


@commands.command()
def run(
    repo: Repo = HERE,
    config: ConfigFile = None,
    base: Annotated[
        str | None, typer.Option(metavar="BRANCH", help="The branch to build on. Default: the one that you are on.")
    ] = None,
    workflow: Annotated[
        str | None,
        typer.Option(metavar="NAME|FILE", help="See `tfdflow workflow list`.", autocompletion=completion.workflows),
    ] = None,
    task: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="Only this task or step. Repeatable.", autocompletion=completion.roadmap_tasks),
    ] = None,
    goal: Annotated[str | None, typer.Option(metavar="TEXT", help="Build this instead of the roadmap.")] = None,
    dry_run: DryRun = False,
    detach: Detach = False,
    wait: Wait = False,
    as_json: Json = False,
) -> None:
    """Take the roadmap's open tasks, or one goal, to landed and gated commits."""

    request = RunRequest(repo, config, workflow, task or (), goal, base=base)
    start(request, dry_run=dry_run, detach=detach, wait=wait, as_json=as_json)


def start(
    request: RunRequest, *, dry_run: bool = False, detach: bool = False, wait: bool = False, as_json: bool = False
) -> None:

    processes = Processes()
    if not dry_run and not detach:
        processes.warm_up()
    with prepare(request, dry_run=dry_run) as prepared:
        facts = launch_facts(prepared)
        if as_json and (dry_run or not prepared.tasks):
            say_json(facts)
        else:
            idle = "Nothing else is open." if prepared.kept_by_others else "Nothing to do: no selected task is open."
            say(launch_text(facts) if prepared.tasks else "\n".join([*prepared.notices, idle]), error=as_json)
        if not dry_run and not prepared.tasks:
            bring_up_to_date(prepared.site, warn)
        if dry_run or not prepared.tasks:
            raise typer.Exit(int(prepared.kept_by_others and not dry_run))
        prepared.notices += check_launch(prepared.site, prepared.settings, warn)
        lock = take_over(prepared.site.clone.sidecar, prepared.id)
        database = begin(prepared)
    if detach:
        return _detach(database, prepared.id, lock, wait=wait, as_json=as_json)
    status = _coordinate(prepared.site, database, prepared.id, processes, orders_after=0, wait=wait, as_json=as_json)
    raise typer.Exit(status or int(prepared.kept_by_others))


@commands.command()
def resume(
    repo: Repo = HERE,
    run: RunId = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="A corrected configuration to apply.")] = None,
    detach: Detach = False,
    wait: Wait = False,
    as_json: Json = False,
    locked: Annotated[bool, typer.Option(hidden=True)] = False,
) -> None:
    """Go on with the latest unfinished run, repeating nothing that is done."""

    database = Database.of(repo)
    found = runs.to_resume(database, run)
    if not found or found.state == "finished":
        return say_json({"run": None}) if as_json else say("There is no unfinished run.")

    run = found.id
    journal = Journal(database, run)
    if found.state == "paused" and not config and not locked and database.is_live(run):
        journal.append(OperatorAsked(to="continue"))
        return say_json({"run": run}) if as_json else say(f"Run {run} goes on.")
    # A detached coordinator also obeys what was ordered since the command that started it changed the run's state.
    orders_after = journal.end()
    if locked:
        changed = journal.last(RunChanged)
        orders_after = changed.seq if changed else 0
    lock = -1 if locked else take_over(database.sidecar, run)
    processes = Processes()
    try:
        site = reopen(database, run, config, warn)
        if not locked:
            notes = check_launch(site, read_settings(database, run), warn)
            journal.append(RunChanged(state="running", reason="resumed"), *(Noted(text=text) for text in notes))
    except UserError as error:
        journal.append(RunChanged(state="paused", reason=str(error)))
        raise
    if detach:
        return _detach(database, run, lock, wait=wait, as_json=as_json)
    say("\n".join([f"Resuming run {run}, which lands on {site.target.name}.", *site.target.remarks]), error=as_json)
    status = _coordinate(site, database, run, processes, orders_after=orders_after, wait=wait, as_json=as_json)
    for other in runs.unfinished(database):
        if other.id != run and not database.is_live(other.id):
            warn(f"Run {other.id} is unfinished too. Go on with: tfdflow resume --run {other.id}")
    raise typer.Exit(status)


def _detach(database: Database, run: str, lock: int, *, wait: bool, as_json: bool) -> None:
    """The new coordinator inherits the run's lock, so the run is never seen without one."""

    sidecar = database.sidecar
    argv = [sys.executable, "-P", "-m", "tfdflow", "resume", str(sidecar.repo), "--run", run, "--locked"]
    if wait:
        argv.append("--wait")
    with (sidecar.run(run) / "output.txt").open("ab") as output:
        subprocess.Popen(
            argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output, pass_fds=[lock], start_new_session=True
        )
    watch = command(sidecar, "status", repo_as_option=False)
    return say_json({"run": run}) if as_json else say(f"Run {run} goes on in the background. Watch it with: {watch}")


def _coordinate(
    site: Site, database: Database, run: str, processes: Processes, *, orders_after: int, wait: bool, as_json: bool
) -> int:

    stored = StoredRun(database, run)
    with (
        closing(processes),
        redirect_stdout(sys.stderr if as_json else sys.stdout),
        progress(database, run) as (show, redraw),
    ):
        features = features_of(stored.settings)
        coordinator = Coordinator(site, stored, processes, features, orders_after, wait, show, redraw)
        gc.freeze()  # or the collector would go through all that was imported, again and again and at the exit
        ending = anyio.run(coordinator.coordinate)
    found = runs.named(database, run)
    facts = status_facts(database, found, ended=True)
    if as_json:
        say_json(facts if stored.settings.lands else facts | {"reports": result_facts(database, found)["reports"]})
    else:
        say("\n" + closing_text(database, facts))
    if ending.status == 2:
        say(f"error: {ending.reason}", error=True)
    return ending.status
