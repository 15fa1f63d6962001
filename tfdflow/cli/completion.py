"""What the shell offers after Tab. Where there is nothing to read, it offers nothing."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from tfdflow.model.errors import UserError
from tfdflow.sidecar.layout import Sidecar, repository_root

if TYPE_CHECKING:
    from tfdflow.sidecar.database import Database


def _completer(choices: Callable[[Path], Iterable[str]]) -> Callable[[typer.Context, str], list[str]]:
    def complete(context: typer.Context, incomplete: str) -> list[str]:
        try:
            repo = repository_root(Path(context.params.get("repo") or "."))
            return [choice for choice in choices(repo) if choice.startswith(incomplete)]
        except UserError:
            return []

    return complete


def _database(repo: Path) -> "Database":
    from tfdflow.sidecar.database import Database

    return Database(Sidecar.beside(repo))


@_completer
def runs(repo: Path) -> Iterable[str]:
    return (row[0] for row in _database(repo).rows("SELECT id FROM runs ORDER BY started DESC"))


@_completer
def tasks(repo: Path) -> Iterable[str]:
    return (row[0] for row in _database(repo).rows("SELECT DISTINCT id FROM tasks"))


@_completer
def workflows(repo: Path) -> Iterable[str]:
    from tfdflow.engine.library import Library

    return Library(repo).workflow_files()
