"""Reading many commits, with what each one changes, in one git process."""

import re
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from tfdflow.repo.git import Git, revisions

TRAILER = "Tfdflow-Task"
# A squash's default message quotes the commits that went into it, indented.
_TRAILERS = re.compile(rf"(?m)^[ \t]*{TRAILER}: (\S+)")
_FORMAT = "%H%x00%P%x00%an%x00%ae%x00%ad%x00%B"


class Author(NamedTuple):
    name: str
    email: str
    date: str


@dataclass(frozen=True, eq=False)
class Commit:
    id: str
    parents: tuple[str, ...]
    author: Author
    message: str
    files: dict[str, str]
    """Each path that it changes, with its new blob. A merge lists none."""

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]

    @property
    def tasks(self) -> list[str]:
        return _TRAILERS.findall(self.message)

    @property
    def is_merge(self) -> bool:
        return len(self.parents) > 1


def read_commits(git: Git, tips: Iterable[str], without: Iterable[str | None]) -> list[Commit]:
    """Those that `tips` reach and `without` do not, each after its parents."""
    order = ("--topo-order", "--reverse", "--ignore-missing", "--stdin")
    shape = ("-z", "--raw", "--no-abbrev", "--no-renames", "--no-show-signature", "--no-notes", "--encoding=UTF-8")
    listing = git("log", *order, *shape, "--date=raw", f"--format={_FORMAT}", stdin=revisions(tips, without))
    fields = deque(listing.split("\0")[:-1])
    commits = []
    while fields:
        commit, parents, name, email, date, message = (fields.popleft() for _ in range(6))
        files = {}
        while fields and fields[0].lstrip("\n").startswith(":"):
            blob = fields.popleft().split()[3]
            files[fields.popleft()] = blob
        commits.append(Commit(commit, tuple(parents.split()), Author(name, email, f"@{date}"), message, files))
    return commits
