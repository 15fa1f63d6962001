"""Finding JSON in output that may be huge, cut short or not text at all."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pydantic_core

type Json = dict[str, Any]

MAX_BYTES = 4_000_000
"""The longest reply, and the longest line of a stream, that is read."""
_OBJECT_START = re.compile(r'\{\s*["}]')
_SKIP_WHEN_TOO_DEEP = 500
"""How far to skip after JSON that nests too deeply. Any nesting that exhausts the parser's stack is longer."""


class _TextWithoutLines(str):
    """Text that pretends to have no lines.

    Each JSON error counts the lines from the start of the text, so many errors would cost quadratic time.
    """

    def count(self, *_: object) -> int:
        return 0

    rfind = count


def objects_in(text: str) -> Iterator[tuple[int, int, Json]]:
    """Each JSON object in `text` that is not part of another, with its start and end, in linear time."""
    text = _TextWithoutLines(text)
    decoder = json.JSONDecoder()
    position = 0
    while start := _OBJECT_START.search(text, position):
        try:
            found, position = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            position = max(error.pos, start.start() + 1)
        except RecursionError, ValueError:
            position = start.start() + _SKIP_WHEN_TOO_DEEP
        else:
            yield start.start(), position, found


def last_object(text: str) -> Json | None:
    objects = [found for _, _, found in objects_in(text)]
    return storable(objects[-1]) if objects else None


def storable(value: object) -> Json | None:
    """The object with half surrogate pairs replaced, or None if it is no object or nests too deeply to journal."""
    try:
        clean = pydantic_core.from_json(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    except RecursionError, ValueError:
        return None
    return clean if isinstance(clean, dict) else None


def event(line: str | bytes) -> Json:
    """One line of a JSON-lines stream; empty if it is anything else."""
    try:
        value = json.loads(line)
    except RecursionError, ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def events(path: Path) -> Iterator[Json]:
    if not path.exists():
        return
    with path.open("rb") as file:
        while line := file.readline(MAX_BYTES):
            if line.startswith(b"{") and (found := event(line)):
                yield found


def dig(value: Any, *keys: str) -> Any:
    """A nested field, or None if any step is missing."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def tool_use(name: str, arguments: object) -> str:
    """A tool's name with the argument that says most."""
    values = (dig(arguments, key) for key in ("command", "pattern", "file_path", "path", "dir_path"))
    return next((f"{name}: {value}" for value in values if value), name)
