"""`tfdflow roadmap`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from tfdflow.cli.output import HERE, Json, say, say_json
from tfdflow.model.errors import UserError
lazy from tfdflow.project.settings import load_config
lazy from tfdflow.repo.checkout import Checkout
lazy from tfdflow.sources.markdown.outline import MAX_BYTES
lazy from tfdflow.sources.registry import source_at
lazy from tfdflow.views.roadmap import roadmap_json, roadmap_text

commands = typer.Typer()


@commands.command()
def roadmap(
    file: Annotated[Path | None, typer.Argument(help="A Markdown task list. Default: this project's roadmap.")] = None,
    json: Json = False,
) -> None:
    """Show what is ready in a roadmap, what blocks the rest, and its problems."""

    file, data = (file, _read(file)) if file else _projects_roadmap()
    parsed = source_at(str(file)).read(lambda path: data if path == str(file) else _read(Path(path)))
    if json:
        say_json(roadmap_json(parsed))
    else:
        say(roadmap_text(parsed, str(file)))


def _read(file: Path) -> bytes:

    try:
        with file.open("rb") as stream:
            return stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise UserError(f"cannot read {file}: {error.strerror}", "Give the path of a Markdown roadmap.") from None


def _projects_roadmap() -> tuple[Path, bytes]:

    checkout = Checkout(HERE)
    path = checkout.project / load_config(checkout.project).roadmap
    file = Path(os.path.relpath(path))
    # A sparse checkout may leave it off the disk.
    committed = None if path.exists() else checkout.git.read("HEAD", os.path.relpath(path, checkout.root))
    return file, committed or _read(file)
