"""Figures, tables and commands as people read them."""

import shlex
import time
from collections.abc import Sequence
from pathlib import Path

from tfdflow.sidecar.layout import Sidecar


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def clock(at: float) -> str:
    """The time of day, with the date unless it is today."""
    then = time.localtime(at)
    return time.strftime("%H:%M:%S" if then[:3] == time.localtime()[:3] else "%b %d %H:%M:%S", then)


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def indented(text: str, by: int = 4) -> list[str]:
    return [(" " * by + line).rstrip() for line in text.strip("\n").splitlines()]


def command(sidecar: Sidecar, arguments: str, *, repo_as_option: bool = True) -> str:
    """A tfdflow command that works from the folder in which the operator stands."""
    if _stands_in(sidecar.repo):
        return f"tfdflow {arguments}"
    return f"tfdflow {arguments} {'--repo ' * repo_as_option}{shlex.quote(str(sidecar.repo))}"


def git_command(sidecar: Sidecar, *arguments: str) -> str:
    """The same for git."""
    return shlex.join(["git", *([] if _stands_in(sidecar.repo) else ["-C", str(sidecar.repo)]), *arguments])


def _stands_in(repo: Path) -> bool:
    """A submodule or another checkout inside the repository does not count."""
    here = Path.cwd()
    return repo == next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), None)
