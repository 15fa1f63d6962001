"""`tfdflow workflow`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from tfdflow.cli import completion
from tfdflow.cli.output import Json, say, say_json
from tfdflow.model.errors import UserError
from tfdflow.model.text import count, one_line
from tfdflow.sidecar.layout import project_folder
lazy from tfdflow.project.library import Library
lazy from tfdflow.views.words import fitted
lazy from tfdflow.views.workflow import mermaid, workflow_text

commands = typer.Typer()
group = typer.Typer(help="List, show and check workflows.", no_args_is_help=True)
commands.add_typer(group, name="workflow")
Project = Annotated[Path | None, typer.Option("--repo", help="The repository whose own workflows count too.")]


def _library(repo: Path | None) -> Library:
    """Outside a repository there are still the built-in workflows."""
    try:
        return Library(project_folder(repo or Path()))
    except UserError:
        if repo:
            raise
        return Library(None)


def _examine(library: Library, name: str) -> dict[str, Any]:
    facts = {"name": name, "file": str(library.workflow_files().get(name, name)), "description": "", "problem": None}
    try:
        return facts | {"description": library.workflow(name).description}
    except UserError as error:
        return facts | {"problem": str(error)}


@group.command("list")
def list_workflows(repo: Project = None, as_json: Json = False) -> None:
    """List the project's workflows and the built-in ones."""
    library = _library(repo)
    found = [_examine(library, name) for name in library.workflow_files()]
    if as_json:
        say_json({"workflows": found})
        return
    rows = []
    for workflow in found:
        words = f"BROKEN: {workflow['problem']}" if workflow["problem"] else workflow["description"]
        rows.append((workflow["name"], one_line(words)))
    say("\n".join(fitted(rows)))


@group.command()
def show(
    name: Annotated[str, typer.Argument(metavar="NAME|FILE", autocompletion=completion.workflows)],
    as_chart: Annotated[bool, typer.Option("--mermaid", help="Print a Mermaid flowchart.")] = False,
    repo: Project = None,
    as_json: Json = False,
) -> None:
    """Show a workflow's nodes."""
    workflow = _library(repo).workflow(name)
    if as_json:
        facts = workflow.model_dump(mode="json")
        if as_chart:
            facts["mermaid"] = mermaid(workflow)
        say_json(facts)
    else:
        say(mermaid(workflow) if as_chart else workflow_text(workflow))


@group.command()
def check(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME|FILE]...", help="Default: all.", autocompletion=completion.workflows),
    ] = None,
    repo: Project = None,
    as_json: Json = False,
) -> None:
    """Check workflows. Exits with 2 if one has a problem."""
    library = _library(repo)
    found = [_examine(library, name) for name in names or library.workflow_files()]
    problems = [workflow["problem"] for workflow in found if workflow["problem"]]
    if as_json:
        say_json({"workflows": found})
    elif not problems:
        say(f"{count(len(found), 'workflow')} checked: no problems.")
    if problems:
        raise UserError("\n\n".join(problems))
