"""What the shell offers after Tab. Where there is nothing to read, it offers nothing."""

from collections.abc import Callable, Iterable
from pathlib import Path

import typer

from tfdflow.model.errors import UserError
from tfdflow.sidecar.layout import project_folder
lazy from tfdflow.project.library import Library
lazy from tfdflow.project.settings import load_config
lazy from tfdflow.sidecar.database import Database, DatabaseError
lazy from tfdflow.sidecar.runs import newest_first
lazy from tfdflow.sidecar.tasks import all_ids
lazy from tfdflow.sources.registry import source_at


def _completer(choices: Callable[[Path], Iterable[str]]) -> Callable[[typer.Context, str], list[str]]:
    def complete(context: typer.Context, incomplete: str) -> list[str]:
        try:
            repo = project_folder(Path(context.params.get("repo") or "."))
            return [choice for choice in choices(repo) if choice.startswith(incomplete)]
        except UserError, OSError, DatabaseError:
            return []

    return complete


@_completer
def runs(repo: Path) -> Iterable[str]:
    return [run.id for run in newest_first(Database.of(repo))]


@_completer
def tasks(repo: Path) -> Iterable[str]:
    return all_ids(Database.of(repo))


@_completer
def roadmap_tasks(repo: Path) -> Iterable[str]:
    """The open ones, as the checkout's own roadmap has them."""
    backlog = source_at(load_config(repo).roadmap).read(lambda path: (repo / path).read_bytes())
    return (task.id for task in backlog.tasks.values() if not task.done)


@_completer
def workflows(repo: Path) -> Iterable[str]:
    return Library(repo).workflow_files()
