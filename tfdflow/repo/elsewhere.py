"""Work that a builder left outside its worktree's files: on a branch, in a worktree or on a commit of its own."""

import os
import re
from pathlib import Path

from tfdflow.model.text import one_line
from tfdflow.repo.git import Git
from tfdflow.repo.worktree import Worktree
from tfdflow.sidecar.files import remove_tree, tail

_LEFT_A_COMMIT = re.compile(r"(?m)^(\w+) .*\tcheckout: moving from \1 to ")


def tips(worktree: Worktree) -> dict[str, str]:
    """The last commit in each such place, with a description. Extra worktrees are committed and removed."""
    log = tail(worktree.admin / "logs/HEAD", 1_000_000)
    found = {commit: f"the commit {commit[:10]}, which the agent left" for commit in _LEFT_A_COMMIT.findall(log)}
    if worktree.common.watch.is_unchanged():
        return found  # the builder has made no branch or worktree
    listing = ("for-each-ref", "--format=%(objectname) %(refname:lstrip=2)", "refs/heads/")
    branches_of_the_clone = set(worktree.clone.git(*listing).splitlines())
    for line in (worktree.git.ask(*listing) or "").splitlines():
        if line not in branches_of_the_clone:
            commit, branch = line.split(" ")
            found[commit] = f"the agent's branch {one_line(branch)}"
    for admin in worktree.common.path.glob("worktrees/*"):
        folder = Path(tail(admin / "gitdir", 4096).strip()).parent
        if tail(folder / ".git", 4096).strip() == f"gitdir: {admin.resolve()}":
            head, commit = _commit_all(worktree, admin, folder)
            found.pop(head, None)
            found[commit] = f"the agent's worktree {one_line(folder.name)}"
            if folder.resolve().is_relative_to(worktree.clone.sidecar.worktrees.resolve()):
                remove_tree(folder)
    return found


def _commit_all(worktree: Worktree, admin: Path, folder: Path) -> tuple[str, str]:
    git = Git(folder, worktree.git.settings, GIT_DIR=os.fspath(admin), GIT_WORK_TREE=os.fspath(folder))
    git.attempt("add", "--all", "--ignore-errors")
    head = git("rev-parse", "HEAD")
    return head, worktree.clone.commit(git("write-tree"), head, message="As it was left")


def unmerged(worktree: Worktree, tips: dict[str, str], start: str, result: str) -> dict[str, tuple[str, str]]:
    """The places whose edits `result` lacks, each with the commits before and after those edits."""
    if not tips:
        return {}
    clone = worktree.clone
    head = worktree.git.resolve("HEAD") or start
    found = {}
    for tip in clone.git("merge-base", "--independent", *tips).split():
        since = clone.git.ask("merge-base", tip, start, head) or start
        if clone.replay(since, tip, result).tree != clone.tree(result):
            found[tips[tip]] = since, tip
    return found
