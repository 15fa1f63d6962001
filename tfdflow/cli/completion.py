"""What the shell offers after Tab. Where there is nothing to read, it offers nothing."""

import sqlite3
from collections.abc import Callable, Iterable
from pathlib import Path

import typer

from tfdflow.model.errors import UserError
from tfdflow.sidecar.database import Database
from tfdflow.sidecar.layout import project_folder


def _completer(choices: Callable[[Path], Iterable[str]]) -> Callable[[typer.Context, str], list[str]]:
    def complete(context: typer.Context, incomplete: str) -> list[str]:
        try:
            repo = project_folder(Path(context.params.get("repo") or "."))
            return [choice for choice in choices(repo) if choice.startswith(incomplete)]
        except UserError, OSError, sqlite3.Error:
            return []

    return complete


@_completer
def runs(repo: Path) -> Iterable[str]:
    return (row[0] for row in Database.of(repo).rows("SELECT id FROM runs ORDER BY started DESC"))


@_completer
def tasks(repo: Path) -> Iterable[str]:
    return (row[0] for row in Database.of(repo).rows("SELECT DISTINCT id FROM tasks"))


@_completer
def roadmap_tasks(repo: Path) -> Iterable[str]:
    """The open ones, as the checkout's own roadmap has them."""
    from tfdflow.project.settings import load_config
    from tfdflow.sources.markdown import parse_roadmap

    file = repo / load_config(repo).roadmap
    return (task.id for task in parse_roadmap(file.read_bytes(), str(file)).tasks.values() if not task.done)


@_completer
def workflows(repo: Path) -> Iterable[str]:
    from tfdflow.project.library import Library

    return Library(repo).workflow_files()
