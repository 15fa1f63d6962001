"""`tfdflow roadmap`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from tfdflow.cli.output import HERE, Json, say, say_json
from tfdflow.model.errors import UserError

commands = typer.Typer()


@commands.command()
def roadmap(
    file: Annotated[Path | None, typer.Argument(help="A Markdown task list. Default: this project's roadmap.")] = None,
    json: Json = False,
) -> None:
    """Show what is ready in a roadmap, what blocks the rest, and its problems."""
    from tfdflow.model.roadmap import MAX_BYTES, parse_roadmap
    from tfdflow.views.roadmap import roadmap_json, roadmap_text

    file = file or _projects_roadmap()
    try:
        with file.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise UserError(f"cannot read {file}: {error.strerror}", "Give the path of a Markdown roadmap.") from None
    parsed = parse_roadmap(data, str(file))
    if json:
        say_json(roadmap_json(parsed))
    else:
        say(roadmap_text(parsed, str(file)))


def _projects_roadmap() -> Path:
    from tfdflow.engine.project.settings import load_config
    from tfdflow.repo.checkout import Checkout

    root = Checkout(HERE).project
    return Path(os.path.relpath(root / load_config(root).roadmap))
