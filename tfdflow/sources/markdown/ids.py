"""Task ids: how they are written, compared and made up."""

import hashlib
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

from tfdflow.model.text import slug

type Form = Literal["dotted", "numbered", "spec-kit", "plain"]

NUMBER = r"(?:T[0-9]{2,6}|[0-9]{1,6})(?:[a-z]?\.[0-9]{1,6}){0,7}[a-z]?"
LEADING_ID = re.compile(
    rf"(?P<open>[*_`\[]{{0,4}})(?P<label>(?i:task)\s+)?(?P<id>{NUMBER})"
    r"(?P<close>[*_`\].:)]{0,6})(?:\s+(?:[-\u2013\u2014:]\s+)?|\u2014|$)"
)


def leading_id(text: str) -> re.Match[str] | None:
    """The id that a task's text starts with. A lone number needs a full stop or a label: `2 factor login` has none."""
    match = LEADING_ID.match(text)
    if match and match["id"][0] != "T" and "." not in match["id"] and not match["label"]:
        return match if set(match["close"]) & set(".):") else None
    return match


def parts(number: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall("[0-9]+", number))


def without_letter(number: str) -> str:
    return number[:-1] if number[-1].isalpha() else number


def prefixes(number: str) -> list[str]:
    """Every shorter name that covers this id: `2`, `2.1` and `2.1.1` for `2.1.1a`."""
    ends = (part.end() for part in re.finditer(r"[0-9]+|[a-z]", number))
    return [number[:end] for end in ends if end < len(number)]


def title_id(title: str) -> str:
    """An id that depends on the title alone. Where the slug loses part of the title, a hash stands for the rest."""
    title = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", title).lower())
    name = slug(title.encode("ascii", "ignore").decode(), len(title))
    name = name if name[:1].isalpha() else f"task-{name}".rstrip("-")
    if len(name) <= 40 and re.fullmatch(r"[a-z0-9 .,:;'\"`*_/()!?-]+", title):
        return name
    start = name if len(name) <= 32 else name[:33].rsplit("-", 1)[0]
    return f"{start}-{hashlib.sha256(title.encode()).hexdigest()[:6]}"


class Numbers:
    """The ids of a roadmap's tasks, steps and phases, sorted to expand ranges."""

    def __init__(self, ids: Iterable[str]) -> None:
        self.known = {name for number in ids for name in (number, *prefixes(number))}
        self._by_depth: dict[int, list[tuple[tuple[int, ...], str]]] = defaultdict(list)
        for key, number in sorted((parts(number), number) for number in self.known if number == without_letter(number)):
            self._by_depth[len(key)].append((key, number))

    def between(self, first: str, last: str) -> list[str]:
        """The ends as written, and the ids that exist between them."""
        if parts(first) == parts(last) and first[-1].isalpha() and last[-1].isalpha():
            lettered = (first[:-1] + chr(letter) for letter in range(ord(first[-1]) + 1, ord(last[-1])))
            return [first, *(number for number in lettered if number in self.known), last]
        row = self._by_depth[len(parts(first))]
        low = bisect_right(row, parts(first), key=lambda entry: entry[0])
        high = bisect_left(row, parts(last), key=lambda entry: entry[0])
        return [first, *(number for _, number in row[low:high]), last]
