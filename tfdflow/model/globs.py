"""Path globs, which everywhere follow the rules of `.gitignore`."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from pathspec import GitIgnoreSpec


@lru_cache(maxsize=512)
def _compile(globs: tuple[str, ...]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(glob.removeprefix("./") for glob in globs)


def check_glob(glob: str) -> str:
    """A pydantic validator: pathspec reports a malformed glob as a ValueError."""
    _compile((glob,))
    return glob


def matching(globs: Sequence[str], paths: Iterable[str]) -> list[str]:
    return list(filter(_compile(tuple(globs)).match_file, paths))


def may_overlap(first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether two write scopes could name one file. A scope that is empty could name any."""
    return not first or not second or any(_overlap(a, b) for a in first for b in second)


def _overlap(first: str, second: str) -> bool:
    # Text before the first wildcard and after the last is fixed, so a difference there proves them apart.
    a, b = (re.split(r"\[.*?\]|[*?]+", glob.removeprefix("./").lstrip("/")) for glob in (first, second))
    if not (a[0].startswith(b[0]) or b[0].startswith(a[0])):
        return False
    if len(a) == len(b) == 1:
        return bool(matching([first], b) or matching([second], a) or a == b)
    ends = a[-1], b[-1]
    return not all("." in end for end in ends) or ends[0].endswith(ends[1]) or ends[1].endswith(ends[0])
