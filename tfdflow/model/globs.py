"""Path globs, which everywhere follow the rules of `.gitignore`."""

import re
from collections.abc import Iterable, Iterator, Sequence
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


def literal(path: str) -> str:
    """A glob that matches just this path."""
    return "/" + re.sub(r"([\\*?\[\]! #])", r"\\\1", path)


def beneath(folder: str, globs: Iterable[str]) -> Iterator[str]:
    """The globs that reach into `folder`, which ends in a slash, as seen from there."""
    for whole in globs:
        glob = whole.removeprefix("!")
        parts = glob.removeprefix("./").lstrip("/").split("/")
        depth = min(folder.count("/"), [*parts, "**"].index("**"))
        above, rest = "/".join(parts[:depth]), "/".join(parts[depth:])
        if not folder or "/" not in glob.rstrip("/"):
            yield whole
        elif rest and (not above or matching([f"/{above}"], [folder[:-1]])):
            yield f"{whole.removesuffix(glob)}/{rest}"


def under(folder: str, glob: str) -> str:
    """A glob that was written in `folder`, as seen from the root. One that matches at any depth stays as it is."""
    pattern = glob.removeprefix("!")
    if not folder or "/" not in pattern.rstrip("/"):
        return glob
    return f"{glob.removesuffix(pattern)}{literal(folder)}/{pattern.removeprefix('./').lstrip('/')}"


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
