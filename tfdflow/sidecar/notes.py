"""`operator-notes.md`. The host only ever appends, so what a person types there is never overwritten."""

import os
import re
import time
from collections.abc import Iterable
from pathlib import Path

from tfdflow.model.text import printable
from tfdflow.sidecar.files import bundled, read_text

_STAMP = re.compile(r"^- \d{4}-\d\d-\d\d \d\d:\d\d:\d\d ")


def append_note(path: Path, at: float, task: str, text: str) -> None:
    first, *rest = _entry(task, text)
    entry = f"- {time.strftime('%Y-%m-%d %H:%M:%S', time.localtime(at))} {first}\n"
    if rest:  # an indented code block, in which nothing is markup
        entry += "\n" + "".join(f"      {line}\n" for line in rest) + "\n"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:
        if file.seek(0, os.SEEK_END) == 0:
            entry = f"{_header(path)}\n{entry}"
        else:
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":  # a person's editor may save no last newline
                entry = f"\n{entry}"
        file.write(entry.encode())


def typed_lines(path: Path, notes: Iterable[tuple[str, str]]) -> list[str]:
    """The lines that a person wrote or changed: those that the host's `notes`, each a task and a text, do not explain.

    `notes` is read after the file, so that an entry which the host adds meanwhile is not taken for a person's.
    """
    if not path.exists():
        return []
    lines = path.read_text("utf-8-sig", errors="replace").splitlines()
    by_the_host = {"", *_header(path).splitlines()}
    for task, text in notes:
        by_the_host.update(line.strip() for line in _entry(task, text))
    stripped = (line.strip() for line in lines)
    return [line for line in stripped if line not in by_the_host and _STAMP.sub("", line).strip() not in by_the_host]


def _header(path: Path) -> str:
    return read_text(bundled("sidecar_templates") / "operator-notes.md").format(run=path.parent.name)


def _entry(task: str, text: str) -> list[str]:
    """The lines of a note. The first is Markdown, so what would become a tag or a link there is escaped."""
    first, *rest = printable(text).strip().splitlines() or [""]
    first = first.replace("<", "\\<").replace("](", "]\\(")
    if task:
        first = f"**{task}** {first}"
    return [first, *rest]
