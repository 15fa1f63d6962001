"""A worktree's submodules. Their commits belong to other repositories, so edits inside one cannot land."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tfdflow.repo.clone import NETWORK_SECONDS, Clone
from tfdflow.repo.git import Git, GitError
from tfdflow.repo.isolation import keep_submodule_state, restore_submodule_state, unhide_files
from tfdflow.repo.rescue import Patch, patch_options, stashed


def declared(git: Git) -> list[str]:
    if not (git.folder / ".gitmodules").is_file():
        return []
    listing = git.ask("config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$") or ""
    return [entry.partition("\n")[2] for entry in listing.split("\0")[:-1]]


def check_out(clone: Clone, worktree: Path, admin: Path, known: Path) -> None:
    """Put every submodule at its recorded commit. `known` holds the `.gitmodules` that was last registered."""
    if not (worktree / ".gitmodules").is_file():
        return
    restore_submodule_state(admin)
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
    keep_submodule_state(admin)


def _checked_out(outer: Git) -> Iterator[tuple[str, Git]]:
    for path in declared(outer):
        folder = outer.folder / path
        if (folder / ".git").exists() and folder.resolve().is_relative_to(outer.folder.resolve()):
            yield path, Git(folder, outer.settings)


def _unhide_within(outer: Git) -> None:
    for _, git in _checked_out(outer):
        unhide_files(git)
        _unhide_within(git)


def _own_work_since(outer: Git, commit: str, path: str, git: Git) -> str | None:
    """What `commit` records for a submodule, if that now stands at a commit that no other checkout could fetch."""
    recorded = outer.ask("rev-parse", "--verify", "--quiet", f"{commit}:{path}")
    recorded = recorded or git("hash-object", "-t", "tree", os.devnull)
    return recorded if git.ask("rev-list", "-1", "HEAD", "--not", "--remotes", recorded) != "" else None


def unpublished(outer: Git, commit: str) -> set[str]:
    return {path for path, git in _checked_out(outer) if _own_work_since(outer, commit, path, git)}


def edits_in(outer: Git, commit: str, above: str = "") -> Iterator[Patch]:
    """What was done in the submodules of `outer`, at any depth, and exists nowhere else."""
    for path, git in _checked_out(outer):
        since, prefix = _own_work_since(outer, commit, path, git) or "HEAD", f"{above}{path}/"
        yield from edits_in(git, since, prefix)
        with suppress(GitError):  # a damaged submodule must not cost the work outside it
            unhide_files(git)
            git("add", "--all")
        edits = git.attempt("diff-index", "--cached", *patch_options(prefix), since).out
        for text in dict.fromkeys(filter(None, (edits, *stashed(git, prefix)))):
            yield Patch(f"the submodule {above}{path}", text)
