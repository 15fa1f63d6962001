"""`operator-notes.md`. The host only ever appends, so what a person types there is never overwritten."""

import time
from pathlib import Path

from tfdflow.model.text import printable


def append_note(path: Path, at: float, task: str, text: str) -> None:
    first, *rest = printable(text).strip().splitlines() or [""]
    first = first.replace("<", "\\<").replace("](", "]\\(")
    stamp = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(at))
    entry = f"- {stamp} {f'**{task}** ' if task else ''}{first}\n"
    if rest:  # an indented code block, in which nothing is markup
        entry += "\n" + "".join(f"      {line}\n" for line in rest) + "\n"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:
        if not file.tell():
            entry = f"# Run {path.parent.name}\n\ntfdflow adds to the end of this file. Write in it freely.\n\n{entry}"
        elif file.seek(-1, 2) and file.read(1) != b"\n":
            entry = f"\n{entry}"
        file.write(entry.encode())
