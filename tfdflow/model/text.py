"""Rules for text that comes from users, repositories and agents."""

import re
import unicodedata

from tfdflow.model.errors import UserError

_ESCAPE_SEQUENCES = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"
_CONTROLS = re.compile(_ESCAPE_SEQUENCES + r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_UNUSUAL = re.compile(r"[^\t\n -~]")
# Letters and marks that draw nothing: the grapheme joiner, Hangul fillers, the blank Braille cell, variation selectors.
_BLANKS = re.compile("[\u034f\u115f\u1160\u2800\u3164\uffa0\ufe00-\ufe0f\U000e0100-\U000e01ef]")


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


def spelled_out(text: str) -> str:
    """For text that someone must see all of: each character that a screen would obey or hide is given by name."""
    return _UNUSUAL.sub(_name_if_unseen, text)


def _name_if_unseen(found: re.Match[str]) -> str:
    character, code = found[0], ord(found[0])
    if character == "\r":
        return "<CR>"
    if 0xDC80 <= code <= 0xDCFF:  # how Python decodes a byte that is not UTF-8
        return f"<0x{code - 0xDC00:02X}>"
    is_unseen = unicodedata.category(character)[0] in "CZ" or _BLANKS.match(character)
    return f"<U+{code:04X}>" if is_unseen else character


def one_line(text: str, width: int = 200) -> str:
    line = " ".join(printable(text).split())
    return line if len(line) <= width else line[: width - 1] + "…"


def slug(text: str, width: int = 40) -> str:
    """A name that is safe in a path, a git ref and a shell command. It may be empty."""
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:width].strip("-")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
