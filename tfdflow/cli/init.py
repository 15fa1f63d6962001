"""`tfdflow init` and `tfdflow schema`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from tfdflow.cli.output import HERE, Json, Repo, say, say_json
lazy from tfdflow.model.config import Config
lazy from tfdflow.model.workflow import Workflow
lazy from tfdflow.project.starter import initialise
lazy from tfdflow.repo.checkout import Checkout

commands = typer.Typer()


@commands.command()
def init(
    repo: Repo = HERE,
    force: Annotated[bool, typer.Option("--force", help="Replace files that exist.")] = False,
    df12: Annotated[
        Path | None, typer.Option("--from-df12", metavar="SIDECAR", help="Convert a df12-build sidecar's settings.")
    ] = None,
    skill: Annotated[bool, typer.Option("--skill", help="Install the skill for Claude Code and Codex.")] = False,
    here: Annotated[bool, typer.Option("--here", help="For this folder alone, as a package of a monorepo.")] = False,
    as_json: Json = False,
) -> None:
    """Write a tfdflow.toml from what the repository holds."""
    checkout = Checkout(repo)
    root = repo.expanduser().resolve() if here else checkout.project
    started = initialise(root, force=force, df12=df12, skill=skill)
    if as_json:
        say_json(asdict(started))
        return
    for name in started.written:
        say(f"Wrote {root / name}")
    found = started.settings | {"agents": started.agents}
    for key in "base", "roadmap", "land", "gates", "setup", "format", "agents":
        if value := found.get(key):
            values = [value] if isinstance(value, str) else value
            label = f"  {key:<8} "
            say(label + ("\n" + " " * len(label)).join(values))
    for heading, lines in ("Not found", started.missing), ("No counterpart", started.not_converted):
        if lines:
            say("\n  ".join([f"\n{heading}:", *lines]))
    say("\nNext: tfdflow run --dry-run")


@commands.command()
def schema(kind: Annotated[Literal["config", "workflow"], typer.Argument()]) -> None:
    """Print the JSON Schema of tfdflow.toml or of a workflow file, for an editor."""
    model = Config if kind == "config" else Workflow
    say_json(model.model_json_schema())
