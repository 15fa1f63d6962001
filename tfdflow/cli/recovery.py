"""The commands on work that has not landed, and `gc`."""

import shlex
from collections import Counter
from dataclasses import asdict
from typing import Annotated

import typer

from tfdflow.cli.output import HERE, ConfigFile, Json, Repo, RepoOption, RunId, TaskId, say, say_json, warn
from tfdflow.model.text import count
lazy from tfdflow.recovery import adoption
lazy from tfdflow.recovery.gc import collect
lazy from tfdflow.recovery.survey import Survey
lazy from tfdflow.views.words import command, indented

commands = typer.Typer()
Branch = Annotated[str | None, typer.Option(metavar="NAME", help="Default: the task's own.")]
_ON_A_RUN = ("notes", "status", "resume")
"""These take the repository as an argument, where the commands on a task take it as an option."""


@commands.command()
def assess(
    repo: Repo = HERE,
    config: ConfigFile = None,
    no_agent: Annotated[bool, typer.Option("--no-agent", help="Go by the evidence alone.")] = False,
    no_gates: Annotated[bool, typer.Option("--no-gates", help="Use only gate results that are on record.")] = False,
    as_json: Json = False,
) -> None:
    """Say what each unlanded task branch is worth, and what to run next. Changes nothing."""
    survey = Survey(repo, config, agent=not no_agent, gates=not no_gates, tell=warn)
    branches = []
    for found in survey.assess():
        step = command(survey.database.sidecar, found.next, repo_as_option=not found.next.startswith(_ON_A_RUN))
        if config and found.next.startswith("adopt"):
            step += f" --config {shlex.quote(str(config))}"
        branches.append(found.facts() | {"next": step})
        if not as_json:
            headline = f"{found.task} {found.branch or f'(in run {found.run})'}: {found.assessment.classification}"
            details = [f"Why: {found.assessment.reason}", *found.evidence.lines(), f"$ {step}"]
            say("\n".join([headline, *indented("\n".join(details)), ""]))
    if as_json:
        say_json({"branches": branches, "remarks": survey.remarks})
        return
    for remark in survey.remarks:
        say(remark)
    if not branches:
        say("No task has unlanded work on a branch.")


@commands.command()
def adopt(
    task: TaskId,
    branch: Branch = None,
    unfinished: Annotated[bool, typer.Option("--partial", help="Have an agent finish the work first.")] = False,
    note: Annotated[str, typer.Option(metavar="TEXT", help="Words for the agents, and for the notes.")] = "",
    goal: Annotated[
        str | None, typer.Option(metavar="TEXT", help="What the work is for, if no roadmap or run says so.")
    ] = None,
    config: ConfigFile = None,
    repo: RepoOption = HERE,
    run: RunId = None,
) -> None:
    """Take in a surviving or hand-finished branch. It is gated and reviewed before it lands."""
    say(adoption.adopt(repo, task, branch=branch, partial=unfinished, note=note, goal=goal, config=config, run=run))


@commands.command("open")
def open_task(task: TaskId, branch: Branch = None, repo: RepoOption = HERE, run: RunId = None) -> None:
    """Make a worktree in which to mend a task by hand, and print its path."""
    folder, advice = adoption.open_task(repo, task, branch=branch, run=run)
    say(str(folder))
    for line in advice:
        say(line, error=True)
    adopting = f"tfdflow adopt {shlex.quote(task)}"
    say(f"Commit there, then run `{adopting}`. Add --partial to have an agent finish the work.", error=True)


@commands.command()
def discard(
    task: TaskId,
    branch: Annotated[str | None, typer.Option(metavar="NAME", help="Default: all of the task's.")] = None,
    repo: RepoOption = HERE,
    run: RunId = None,
) -> None:
    """Drop a task's work and delete its branch, so that a later run starts it afresh."""
    say(adoption.discard(repo, task, branch=branch, run=run))


@commands.command()
def gc(
    repo: Repo = HERE,
    days: Annotated[float, typer.Option(min=0, metavar="N", help="Keep the logs of the last N days.")] = 7,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would go, and remove nothing.")] = False,
    as_json: Json = False,
) -> None:
    """Free idle worktrees and old logs. Unlanded work is never touched."""
    freed = list(collect(repo, days=days, dry_run=dry_run))
    size = sum(each.size for each in freed)
    if as_json:
        say_json({"freed": list(map(asdict, freed)), "bytes": size, "dry_run": dry_run})
        return
    if not freed:
        say("There is nothing to free.")
        return
    kinds = Counter(each.kind for each in freed)
    parts = []
    if kinds["worktree"]:
        parts.append(count(kinds["worktree"], "worktree"))
    if kinds["logs"]:
        parts.append(f"old logs of {count(kinds['logs'], 'run')}")
    parts += [f"the landed branch {each.name}" for each in freed if each.kind == "branch"]
    amount = f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size / 1e3:,.0f} kB"
    say(f"{'Would free' if dry_run else 'Freed'} {amount}: {', '.join(parts)}.")
