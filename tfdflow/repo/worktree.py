"""One worktree of the clone: putting it at a commit, and turning its edits into one."""

import os
import re
import shutil
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tfdflow.repo.clone import NETWORK_SECONDS, Clone
from tfdflow.repo.git import Git, GitError
from tfdflow.sidecar import locks

# `checkout --force` clears none of these.
_LEFT_HALF_WAY = {"index.lock", "HEAD.lock", "rebase-merge", "rebase-apply", "sequencer", "BISECT_LOG", "locked"}


@dataclass(frozen=True)
class Snapshot:
    commit: str
    changed: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()


class Worktree:
    def __init__(self, clone: Clone, path: Path) -> None:
        self.clone, self.path, self.name = clone, path, path.name
        self._admin = clone.sidecar.clone / "worktrees" / path.name
        # Named outright, so that a job which damages `.git` cannot send the host to another repository.
        self.git = Git(path, clone.git.settings, GIT_DIR=str(self._admin), GIT_WORK_TREE=str(path))

    def is_sound(self) -> bool:
        try:
            linked = (self.path / ".git").read_text().strip() == f"gitdir: {self._admin}"
            return linked and not _LEFT_HALF_WAY.intersection(entry.name for entry in self._admin.iterdir())
        except OSError:
            return False

    def create(self, commit: str) -> None:
        self.remove()
        with locks.held(self.clone.sidecar.lock("git")):  # concurrent adds fail
            self.clone.git("worktree", "add", "--quiet", "--force", "--detach", "--no-checkout", str(self.path), commit)

    def remove(self) -> None:
        remove_tree(self.path)
        with locks.held(self.clone.sidecar.lock("git")):
            remove_tree(self._admin)

    def reset(self, commit: str, *, spare: Sequence[str], keep_ignored: bool) -> None:
        """Make it a clean checkout of `commit`, but for the untracked files that match `spare`."""
        clean = ["clean", "-ffdq" if keep_ignored else "-ffdxq", *(f"--exclude={glob}" for glob in spare)]
        self.git("checkout", "--quiet", "--force", "--detach", "--no-recurse-submodules", commit, seconds=None)
        self.git(*clean)
        if (self.path / ".gitmodules").exists():
            inside = Git(self.path, self.git.settings)
            inside("submodule", "--quiet", "update", "--init", "--recursive", "--force", seconds=NETWORK_SECONDS)
            inside("submodule", "--quiet", "foreach", "--recursive", "git clean -ffdq")

    def untracked(self) -> list[str]:
        """Ignored files too. A wholly untracked folder is one entry."""
        return self.git.fields("ls-files", "-z", "--others", "--directory")

    def snapshot(
        self, parent: str, message: str, unwanted: Callable[[dict[str, str]], Collection[str]] = lambda _: ()
    ) -> Snapshot:
        """Commit whatever is here, a job's own commits included, on `parent`.

        `unwanted` is given the changes and picks those to drop.
        """
        (self._admin / "index.lock").unlink(missing_ok=True)
        self.path.mkdir(exist_ok=True)
        changes = self._stage(parent)
        if dropped := sorted(unwanted(changes)):
            self._on_paths(dropped, "reset", "--quiet", parent)
        changed = tuple(path for path in changes if path not in dropped)
        commit = self.clone.commit(self.git("write-tree"), parent, message=message) if changed else parent
        return Snapshot(commit, changed, tuple(dropped))

    def restage(self, paths: Iterable[str]) -> None:
        self._on_paths(paths, "add", "--force")

    def _on_paths(self, paths: Iterable[str], *command: str) -> None:
        names = b"\0".join(b":(literal)" + os.fsencode(path) for path in paths)
        self.git(*command, "--pathspec-from-file=-", "--pathspec-file-nul", stdin=names)

    def _stage(self, parent: str) -> dict[str, str]:
        added = self.git.attempt("add", "--all")
        if re.search("embedded git repository|does not have a commit checked out", added.err) and self._unnest():
            return self._stage(parent)
        if added.status:
            raise GitError("add", added.err)
        fields = self.git.fields("diff-index", "--cached", "-z", "--name-status", parent)
        return dict(zip(fields[1::2], fields[::2], strict=True))

    def _unnest(self) -> bool:
        """A scaffolding tool's `git init` in a subfolder would land as an empty link, so its files are taken."""
        declared = self.git.ask("config", "--file", ".gitmodules", "--get-regexp", r"\.path$") or ""
        submodules = {self.path / line.partition(" ")[2] for line in declared.splitlines()}
        nested = [p for p in self.path.glob("*/**/.git") if p.is_dir() and p.parent not in submodules]
        nested = [p for p in nested if self.git.ask("check-ignore", "--no-index", str(p.parent)) is None]
        for folder in nested:
            remove_tree(folder)
            self._on_paths([str(folder.parent.relative_to(self.path))], "rm", "-rfq", "--cached", "--ignore-unmatch")
        return bool(nested)


def remove_tree(path: Path) -> None:
    """Also where a tool made its folders read-only, as Go does with its module cache."""
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        for parent, folders, _ in os.walk(path):
            for folder in (Path(parent, name) for name in folders):
                if not folder.is_symlink():
                    folder.chmod(0o700)
        shutil.rmtree(path)


def literal(path: str) -> str:
    """A glob that matches just this path."""
    return "/" + re.sub(r"([\\*?\[\]! #])", r"\\\1", path)
