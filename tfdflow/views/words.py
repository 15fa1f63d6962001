"""Figures, tables and commands as people read them."""

import os
import shlex
import sys
import textwrap
import time
from collections.abc import Sequence
from pathlib import Path

lazy from rich.cells import cell_len

from tfdflow.model.text import one_line
from tfdflow.sidecar.layout import Sidecar
from tfdflow.views.facts import Facts

NARROWEST_COLUMN = 24


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"


def fine_duration(seconds: float) -> str:
    """A duration, with tenths of a second where it is short."""
    return f"{seconds:.1f} s" if 0 < seconds < 10 else duration(seconds)


def joined(separator: str, *parts: str | None) -> str:
    """The parts that are not empty."""
    return separator.join(part for part in parts if part)


def step_name(job: Facts) -> str:
    """The node of a job's event, with the work item if there is one."""
    return joined(" ", job["node"], job.get("item"))


def clock(at: float) -> str:
    """The time of day, with the date unless it is today."""
    then = time.localtime(at)
    is_today = then[:3] == time.localtime()[:3]
    return time.strftime("%H:%M:%S" if is_today else "%b %d %H:%M:%S", then)


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = _column_widths(rows)
    lines = []
    for row in rows:
        padded = [cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        lines.append("  ".join(padded).rstrip())
    return lines


def _column_widths(rows: Sequence[Sequence[str]]) -> list[int]:
    return [max(map(_width, column)) for column in zip(*rows, strict=True)]


def _width(text: str) -> int:
    """How many columns of a terminal the text fills. ASCII is measured without Rich, which is slow to import."""
    if text.removesuffix("…").isascii():
        return len(text)
    return cell_len(text)


def cut(text: str, width: int) -> str:
    """One line that fills at most `width` columns of a terminal, where a character may fill two."""
    for length in range(width, 1, -1):
        line = one_line(text, length)
        if _width(line) <= width:
            return line
    return "…"


def fitted(rows: Sequence[Sequence[str]]) -> list[str]:
    """A table whose last column wraps at the terminal's edge. In a pipe, each row stays one line."""
    columns = os.get_terminal_size(sys.stdout.fileno()).columns if sys.stdout.isatty() else 0
    indent = sum(width + 2 for width in _column_widths(rows)[:-1])
    if columns - indent < NARROWEST_COLUMN:
        return table(rows)
    wrapper = textwrap.TextWrapper(columns - indent, break_long_words=False, break_on_hyphens=False)
    wrapped: list[Sequence[str]] = []
    for *cells, last in rows:
        first, *rest = wrapper.wrap(last) or [""]
        blanks = [""] * len(cells)
        wrapped.append([*cells, first])
        wrapped += [[*blanks, line] for line in rest]
    return table(wrapped)


def indented(text: str, by: int = 4) -> list[str]:
    return [(" " * by + line).rstrip() for line in text.strip("\n").splitlines()]


def command(sidecar: Sidecar, arguments: str, *, repo_as_option: bool = True) -> str:
    """A tfdflow command that works from the folder in which the operator stands."""
    if _stands_in(sidecar.repo):
        return f"tfdflow {arguments}"
    repo = shlex.quote(str(sidecar.repo))
    return f"tfdflow {arguments} --repo {repo}" if repo_as_option else f"tfdflow {arguments} {repo}"


def git_command(sidecar: Sidecar, *arguments: str) -> str:
    """A git command that works from the folder in which the operator stands."""
    if _stands_in(sidecar.repo):
        return shlex.join(["git", *arguments])
    return shlex.join(["git", "-C", str(sidecar.repo), *arguments])


def _stands_in(repo: Path) -> bool:
    """Whether the current folder is in this repository, and not in a submodule or another checkout inside it."""
    here = Path.cwd()
    return repo == next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), None)
