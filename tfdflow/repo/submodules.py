"""A worktree's submodules. Their commits belong to other repositories, so edits inside one cannot land."""

from collections.abc import Iterator, Sequence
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


def _checked_out(outer: Git) -> Iterator[tuple[str, Git]]:
    for path in declared(outer):
        folder = outer.folder / path
        if (folder / ".git").exists() and outer.folder.resolve() in folder.resolve().parents:
            yield path, Git(folder, outer.settings)


def within(outer: Git, above: str = "") -> Iterator[tuple[str, Git]]:
    """Each submodule at any depth, with its path from the root and a closing slash."""
    for path, git in _checked_out(outer):
        yield f"{above}{path}/", git
        yield from within(git, f"{above}{path}/")


def root_and_within(root: Git) -> list[tuple[str, Git]]:
    return [("", root), *within(root)]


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
    # `sync` and `init` needed the origin to resolve relative URLs. `update` must not see it, because nested
    # submodules would take it for their own origin.
    git = Git(worktree, clone.settings_without_origin)
    for _, submodule in within(git):
        unhide_files(submodule)
    git("submodule", "--quiet", "update", "--init", "--recursive", "--force", seconds=NETWORK_SECONDS)
    keep_submodule_state(admin)


def undo_commits(outer: Git, commit: str) -> set[str]:
    """Turn each submodule's unpublished commits back into edits, leaving it at the last published one.

    Nobody else could fetch an unpublished commit, so only a move to a published one can land.
    Returns the submodules with nothing published to go back to.
    """
    unpublished = set()
    for path, git in _checked_out(outer):
        recorded = outer.ask("rev-parse", "--verify", "--quiet", f"{commit}:{path}") or ""
        listing = git.ask("rev-list", "--ignore-missing", "--boundary", "HEAD", "--not", "--remotes", *recorded.split())
        published = [line[1:] for line in (listing or "").split() if line.startswith("-")]
        if listing != "":  # it has commits of its own, or git cannot tell
            moved_back = published and git.ask("update-ref", "--no-deref", "HEAD", published[0]) is not None
            if not moved_back:
                unpublished.add(path)
        undo_commits(git, "HEAD")
    return unpublished


def edits_in(root: Git, unpublished: set[str], without: Sequence[str]) -> Iterator[Patch]:
    """What was done in the submodules and exists nowhere else, `without` some paths."""
    for prefix, git in within(root):
        paths = [path.removeprefix(prefix) for path in without if path.startswith(prefix)]
        with suppress(GitError):  # a damaged submodule must not cost the work outside it
            unhide_files(git)
            git("add", "--all")
            if paths:  # they are unstaged again, or the next checkout would delete them
                git.on_paths(paths, "reset", "--quiet")
        since = git.empty_tree() if prefix[:-1] in unpublished else "HEAD"
        edits = git.attempt("diff-index", "--cached", *patch_options(prefix), since).out
        for text in dict.fromkeys(filter(None, (edits, *stashed(git, prefix, paths)))):
            yield Patch(text, prefix)
