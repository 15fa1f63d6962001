"""A worktree's submodules. Their commits belong to other repositories, so edits inside one cannot land."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tfdflow.repo.clone import NETWORK_SECONDS, Clone
from tfdflow.repo.git import Git, GitError
from tfdflow.repo.isolation import unhide_files


@dataclass(frozen=True)
class Edits:
    """What was done inside one submodule and exists nowhere else."""

    folder: Path
    patch: bytes
    unpublished: bool
    """It stands at a commit that no other checkout could fetch."""


def declared(git: Git) -> list[str]:
    if not (git.folder / ".gitmodules").is_file():
        return []
    listing = git.ask("config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$") or ""
    return [entry.partition("\n")[2] for entry in listing.split("\0")[:-1]]


def check_out(clone: Clone, worktree: Path, known: Path) -> None:
    """Put every submodule at its recorded commit. `known` holds the `.gitmodules` that was last registered."""
    if not (worktree / ".gitmodules").is_file():
        return
    listing = (worktree / ".gitmodules").read_bytes()
    if not known.exists() or known.read_bytes() != listing:
        for verb in ("sync", "init"):
            Git(worktree, clone.git.settings)("submodule", "--quiet", verb)
        known.write_bytes(listing)
    # The origin has resolved the relative URLs. Further down it would pass for each submodule's own.
    git = Git(worktree, clone.settings_without_origin)
    _unhide_within(git)
    git("submodule", "--quiet", "update", "--init", "--recursive", "--force", seconds=NETWORK_SECONDS)
    git("submodule", "--quiet", "foreach", "--recursive", "git clean -ffdq")


def _checked_out(outer: Git) -> Iterator[tuple[str, Git]]:
    for path in declared(outer):
        folder = outer.folder / path
        if (folder / ".git").exists() and folder.resolve().is_relative_to(outer.folder.resolve()):
            yield path, Git(folder, outer.settings)


def _unhide_within(outer: Git) -> None:
    for _, git in _checked_out(outer):
        unhide_files(git)
        _unhide_within(git)


def edits_in(outer: Git, commit: str) -> Iterator[Edits]:
    """In the submodules of `outer` at any depth, against what `commit` records."""
    for path, git in _checked_out(outer):
        recorded = outer.ask("rev-parse", "--verify", "--quiet", f"{commit}:{path}")
        recorded = recorded or git("hash-object", "-t", "tree", os.devnull)
        unpublished = git.ask("rev-list", "-1", "HEAD", "--not", "--remotes", recorded) != ""
        since = recorded if unpublished else "HEAD"
        yield from edits_in(git, since)
        with suppress(GitError):  # a damaged submodule must not cost the work outside it
            unhide_files(git)
            git("add", "--all")
        patch = git.attempt("diff-index", "--cached", "--binary", "--ignore-submodules", since).out
        if patch or unpublished:
            yield Edits(git.folder, patch, unpublished)
