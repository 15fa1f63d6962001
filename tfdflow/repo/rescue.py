"""Edits that no commit of the task can hold, as patches that apply at the root of the repository."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tfdflow.model.text import slug
from tfdflow.repo.git import Git


@dataclass(frozen=True)
class Patch:
    text: bytes
    submodule: str = ""
    """The path of the submodule that held the edits, with a closing slash. Empty outside any submodule."""

    def save(self, folder: Path, title: str) -> Path:
        file = folder / f"{slug(title, 80)}-{hashlib.sha256(self.text).hexdigest()[:8]}.patch"
        folder.mkdir(exist_ok=True)
        file.write_bytes(self.text)
        return file


def patch_options(prefix: str) -> tuple[str, ...]:
    """`prefix` is a submodule's path, with its slash."""
    return "--binary", "--ignore-submodules", f"--src-prefix=a/{prefix}", f"--dst-prefix=b/{prefix}"


def stashed(git: Git, prefix: str = "", without: Sequence[str] = ()) -> Iterator[bytes]:
    """Each entry of the stash, newest first, `without` some paths."""
    left_out = [f":(exclude,literal){path}" for path in without]
    for entry in (git.ask("rev-list", "--walk-reflogs", "refs/stash") or "").split():
        pairs = [(f"{entry}^", entry)]
        # A stash keeps untracked files in a third parent.
        if untracked := git.resolve(f"{entry}^3"):
            pairs.append((git.empty_tree(), untracked))
        parts = [git.attempt("diff-tree", *patch_options(prefix), *pair, "--", *left_out).out for pair in pairs]
        if text := b"".join(parts):
            yield text
