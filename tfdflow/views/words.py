"""Figures, tables and commands as people read them."""

import os
import shlex
import sys
import textwrap
import time
from collections.abc import Sequence
from pathlib import Path

from tfdflow.model.text import one_line
from tfdflow.sidecar.layout import Sidecar

NARROWEST_COLUMN = 24


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def clock(at: float) -> str:
    """The time of day, with the date unless it is today."""
    then = time.localtime(at)
    return time.strftime("%H:%M:%S" if then[:3] == time.localtime()[:3] else "%b %d %H:%M:%S", then)


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = _widths(rows)
    padded = ((cell + " " * (width - _cells(cell)) for cell, width in zip(row, widths, strict=True)) for row in rows)
    return ["  ".join(row).rstrip() for row in padded]


def _widths(rows: Sequence[Sequence[str]]) -> list[int]:
    return [max(map(_cells, column)) for column in zip(*rows, strict=True)]


def _cells(text: str) -> int:
    """Its width on a terminal. Rich is slow to import, and most text does not need it."""
    if text.removesuffix("…").isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def cut(text: str, cells: int) -> str:
    """One line that is at most so wide on a terminal."""
    shortenings = (one_line(text, length) for length in range(cells, 1, -1))
    return next((line for line in shortenings if _cells(line) <= cells), "…")


def fitted(rows: Sequence[Sequence[str]]) -> list[str]:
    """A table whose last column wraps at the terminal's edge. In a pipe, each row stays one line."""
    columns = os.get_terminal_size(sys.stdout.fileno()).columns if sys.stdout.isatty() else 0
    indent = sum(width + 2 for width in _widths(rows)[:-1])
    if columns - indent < NARROWEST_COLUMN:
        return table(rows)
    wrapper = textwrap.TextWrapper(columns - indent, break_long_words=False, break_on_hyphens=False)
    wrapped: list[Sequence[str]] = []
    for *cells, last in rows:
        first, *rest = wrapper.wrap(last) or [""]
        wrapped += [(*cells, first), *((*[""] * len(cells), more) for more in rest)]
    return table(wrapped)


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
