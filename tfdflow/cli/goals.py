"""`plan`, `map` and `review`: runs of one goal through a workflow that is made for it."""

from pathlib import Path
from typing import Annotated

import typer

from tfdflow.cli.output import HERE, ConfigFile, Json, Repo, RepoOption
from tfdflow.cli.run import Detach, DryRun, start
from tfdflow.model.errors import UserError
lazy from tfdflow.launch.prepare import RunRequest
lazy from tfdflow.repo.checkout import Checkout

commands = typer.Typer()
Workflow = Annotated[str, typer.Option(metavar="NAME|FILE", help="A workflow of your own to use instead.")]


@commands.command()
def plan(
    goal: Annotated[str, typer.Option(metavar="TEXT", help="What the roadmap should deliver.")],
    repo: Repo = HERE,
    doc: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="A committed design document. Repeatable.")
    ] = None,
    config: ConfigFile = None,
    workflow: Workflow = "plan",
    dry_run: DryRun = False,
    detach: Detach = False,
    as_json: Json = False,
) -> None:
    """Draft a reviewed roadmap from a goal and design documents."""
    text = f"Plan: {goal.strip()}" if goal.strip() else ""  # an empty goal is refused when the run is prepared
    if text and doc:
        text += "\n\nDesign documents:" + "".join(f"\n- {_committed(repo, file)}" for file in doc)
    start(RunRequest(repo, config, workflow, goal=text), dry_run=dry_run, detach=detach, as_json=as_json)


def _committed(repo: Path, file: Path) -> str:
    """The file's path in the repository. It must be committed, because agents see nothing else."""
    checkout = Checkout(repo)
    path = (file if file.exists() else checkout.root / file).resolve()
    name = path.relative_to(checkout.root).as_posix() if path.is_relative_to(checkout.root) else None
    if not name or checkout.git.ask("cat-file", "-e", f"HEAD:{name}") is None:
        raise UserError(f"{file} is not a committed file of {checkout.root}", "Check the path, or commit the file.")
    return name


@commands.command("map")
def map_repository(
    repo: Repo = HERE,
    update: Annotated[bool, typer.Option("--update", help="Only mend what has become untrue or is missing.")] = False,
    config: ConfigFile = None,
    workflow: Workflow = "map",
    dry_run: DryRun = False,
    detach: Detach = False,
    as_json: Json = False,
) -> None:
    """Write ARCHITECTURE.md, topic docs and an AGENTS.md index."""
    goal = (
        "Update the map of the repository\n\nCompare the existing map with the code. Change only what has become "
        "untrue or is missing, and keep its structure and wording."
        if update
        else "Map the repository"
    )
    start(RunRequest(repo, config, workflow, goal=goal), dry_run=dry_run, detach=detach, as_json=as_json)


@commands.command()
def review(
    revisions: Annotated[
        str, typer.Argument(metavar="[BRANCH|OLD..NEW]", help="Default: what HEAD adds to the base.")
    ] = "HEAD",
    goal: Annotated[str, typer.Option(metavar="TEXT", help="What the change is meant to do.")] = "",
    repo: RepoOption = HERE,
    config: ConfigFile = None,
    workflow: Workflow = "review",
    dry_run: DryRun = False,
    detach: Detach = False,
    as_json: Json = False,
) -> None:
    """Review a branch or a range of commits, and only report."""
    revisions = revisions or "HEAD"
    request = RunRequest(repo, config, workflow, goal=f"Review {revisions}\n\n{goal}", revisions=revisions)
    start(request, dry_run=dry_run, detach=detach, as_json=as_json)
