"""The operator's commands on a run and on its tasks."""

from typing import Annotated

import typer

from tfdflow.cli.output import HERE, Repo, RepoOption, RunId, TaskId, say, warn
lazy from tfdflow.recovery import orders

commands = typer.Typer()
Note = Annotated[str, typer.Option(metavar="TEXT", help="Words for the agents, and for the notes.")]
HeldNode = Annotated[str | None, typer.Argument(help="Needed only if several approvals wait.")]


@commands.command()
def stop(
    repo: Repo = HERE,
    now: Annotated[bool, typer.Option("--now", help="End the jobs now. Their edits are kept.")] = False,
    run: Annotated[str | None, typer.Option(metavar="ID", help="Default: every run.")] = None,
) -> None:
    """Let the jobs under way finish, and start no more. Returns when done."""
    stopped = orders.stop(repo, now=now, run=run, warn=warn)
    say(f"Stopped {', '.join(stopped)}. Go on with: tfdflow resume" if stopped else "No run is going.")


@commands.command()
def pause(
    repo: Repo = HERE, run: Annotated[str | None, typer.Option(metavar="ID", help="Default: every run.")] = None
) -> None:
    """Start no more agent calls until `resume`, and keep the coordinator alive."""
    paused = orders.tell(repo, "pause", run)
    say(f"Paused {', '.join(paused)}. Go on with: tfdflow resume" if paused else "No run is going.")


@commands.command()
def retry(
    task: TaskId,
    node: Annotated[
        str | None, typer.Option("--from", metavar="NODE", help="Do this node and all after it again.")
    ] = None,
    note: Note = "",
    repo: RepoOption = HERE,
    run: RunId = None,
) -> None:
    """Give a parked task fresh rounds and retries."""
    say(orders.retry(repo, task, node=node, note=note, run=run))


@commands.command()
def approve(
    task: TaskId,
    node: HeldNode = None,
    note: Note = "",
    fingerprint: Annotated[str | None, typer.Option(help="Approve only if this is what waits.")] = None,
    repo: RepoOption = HERE,
    run: RunId = None,
) -> None:
    """Approve what a task waits for."""
    say(orders.answer(repo, task, approved=True, node=node, note=note, fingerprint=fingerprint, run=run))


@commands.command()
def reject(task: TaskId, node: HeldNode = None, note: Note = "", repo: RepoOption = HERE, run: RunId = None) -> None:
    """Send back what a task waits to have approved."""
    say(orders.answer(repo, task, approved=False, node=node, note=note, run=run))


@commands.command()
def override(
    task: TaskId,
    node: Annotated[str, typer.Argument(help="The review node.")],
    why: Annotated[str, typer.Option(metavar="TEXT", help="Your reason, for the notes.")],
    repo: RepoOption = HERE,
    run: RunId = None,
) -> None:
    """Pass a review that refuses the work. Gates cannot be overridden."""
    say(orders.override(repo, task, node, why, run=run))


@commands.command()
def skip(task: TaskId, repo: RepoOption = HERE, run: RunId = None) -> None:
    """Leave a task, and what needs it, out of the run. Its branch stays."""
    say(orders.skip(repo, task, run=run))
