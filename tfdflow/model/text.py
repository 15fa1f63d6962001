"""Rules for text that comes from users, repositories and agents."""

import re

from tfdflow.model.errors import UserError

_ESCAPE_SEQUENCES = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"
_CONTROLS = re.compile(_ESCAPE_SEQUENCES + r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def decode(data: bytes, name: str, max_bytes: int = 1_000_000) -> str:
    """Read a file that a person saved, with or without a byte-order mark."""
    if len(data) > max_bytes:
        raise UserError(f"{name} is larger than {max_bytes:,} bytes", "Check that it is the right file, or split it.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UserError(f"{name}:{line}: the file is not UTF-8 text", "Save it as UTF-8.") from None


def printable(text: str) -> str:
    """Drop whatever a terminal would obey rather than show."""
    return _CONTROLS.sub("", text)


def one_line(text: str, width: int = 200) -> str:
    line = " ".join(printable(text).split())
    return line if len(line) <= width else line[: width - 1] + "…"


def slug(text: str, width: int = 40) -> str:
    """A name that is safe in a path, a git ref and a shell command. It may be empty."""
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:width].strip("-")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
