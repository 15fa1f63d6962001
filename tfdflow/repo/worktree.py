"""One worktree of the clone: putting it at a commit, and turning its edits into one."""

import hashlib
import os
import re
import shutil
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tfdflow.model.text import one_line, slug
from tfdflow.repo import submodules
from tfdflow.repo.clone import Clone
from tfdflow.repo.git import Git, GitError
from tfdflow.repo.isolation import Stamps, make_common_folder, stamps, unhide_files
from tfdflow.sidecar import locks
from tfdflow.sidecar.files import write_atomically

# `checkout --force` clears none of these.
_LEFT_HALF_WAY = {"index.lock", "HEAD.lock", "rebase-merge", "rebase-apply", "sequencer", "BISECT_LOG", "locked"}
# It does clear these.
_LEFT_OPEN = ("CHERRY_PICK_HEAD", "REVERT_HEAD")
_LINK_MODE = "160000"
_SET_UP_CONFIG = "config.set-up"
_MAX_LISTED = 1000


@dataclass(frozen=True)
class Snapshot:
    commit: str
    changed: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()
    """What could not be taken as it stood, for the operator."""


class Worktree:
    def __init__(self, clone: Clone, path: Path) -> None:
        self.clone, self.path, self.name = clone, path, path.name
        self._admin = clone.sidecar.clone / "worktrees" / path.name
        # Named outright, so that a job which damages `.git` cannot send the host to another repository.
        self.git = Git(path, clone.git.settings, GIT_DIR=str(self._admin), GIT_WORK_TREE=str(path))
        self._index, self._common = self._admin / "index", self._admin / "common"
        # What this process knows is never stored, since a power cut may damage the files.
        self._as_left: dict[Path, Stamps] = {}
        self._snapped: str | None = None
        """The last snapshot, if it took all that is here."""

    def holds(self, commit: str) -> bool:
        """Whether it is as the snapshot of `commit` left it. Any other run that used it has rewritten the index."""
        return self._snapped == commit and self._is_as_left(self._index)

    def _is_as_left(self, path: Path) -> bool:
        return self._as_left.get(path) == stamps(path)

    def _remember(self, *paths: Path) -> None:
        self._as_left |= {path: stamps(path) for path in paths}

    def is_sound(self) -> bool:
        try:
            linked = os.fsdecode((self.path / ".git").read_bytes()).strip() == f"gitdir: {self._admin}"
            return linked and not self.is_half_way()
        except OSError:
            return False

    def is_half_way(self) -> bool:
        """Whether a git command, such as a merge or a rebase, was begun here and not finished."""
        return any(entry.name in _LEFT_HALF_WAY or entry.name == "MERGE_HEAD" for entry in self._admin.iterdir())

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
        goes_on, self._snapped = keep_ignored and self.holds(commit), None
        if not self._is_as_left(self._common):
            self._renew_common_folder()
        if goes_on:  # as for a task's next work item, which is spared two scans of the whole tree
            self.git("update-ref", "--no-deref", "HEAD", commit)
        else:
            self._check_out(commit)
            self.git("clean", "-ffdq" if keep_ignored else "-ffdxq", *(f"--exclude={glob}" for glob in spare))
        submodules.check_out(self.clone, self.path, self._common / "gitmodules")
        self._remember(self._index, self._common)

    def settle(self, commit: str) -> None:
        """After `setup`: its git config is kept for later jobs, and its edits to tracked files are undone."""
        with suppress(FileNotFoundError):
            shutil.copyfile(self._common / "config", self._admin / _SET_UP_CONFIG)
        self._check_out(commit)
        self._remember(self._index, self._common)

    def _renew_common_folder(self) -> None:
        for path in (self._common, self._admin / "config.worktree"):
            remove_tree(path)
        make_common_folder(self._common, self.clone.sidecar.clone)
        if (self._admin / _SET_UP_CONFIG).exists():
            shutil.copyfile(self._admin / _SET_UP_CONFIG, self._common / "config")
        # Every fetch into the clone reads this file, and fails if it is empty.
        write_atomically(self._admin / "commondir", f"{self._common.name}\n", sync=True)

    def _check_out(self, commit: str) -> None:
        self._unhide()
        self.git("checkout", "--quiet", "--force", "--detach", "--no-recurse-submodules", commit)

    def _unhide(self) -> None:
        if self._index.exists() and not self._is_as_left(self._index):
            unhide_files(self.git)

    def untracked(self) -> list[str]:
        """Ignored files too. A folder is one entry only if it is ignored, since work may yet be put in any other."""
        status = self.git.fields("status", "-z", "--no-renames", "--untracked-files=all", "--ignored=matching")
        paths = [entry[3:] for entry in status if entry[0] in "?!"]
        # They end up on a command line, which a folder of packages that nobody ignored would overflow.
        return paths if len(paths) <= _MAX_LISTED else self.git.fields("ls-files", "-z", "--others", "--directory")

    def snapshot(
        self, parent: str, message: str, unwanted: Callable[[dict[str, str]], Collection[str]] = lambda _: ()
    ) -> Snapshot:
        """Commit whatever is here, a job's own commits included, on `parent`.

        `unwanted` is given the changes and picks those to drop.
        """
        (self._admin / "index.lock").unlink(missing_ok=True)
        try:
            self._unhide()
            changes, strays = self._stage(parent)
        except GitError:
            self._mend(parent)
            changes, strays = self._stage(parent)
        remarks = []
        if self._return_to(parent):
            changes, strays = self._stage(parent)
            remarks.append("the agent checked out another commit, so its edits were merged into the task's work")
        for edits in submodules.edits_in(self.git, parent):
            path = edits.folder.relative_to(self.path).as_posix()
            strays |= {path} & changes.keys() if edits.unpublished else set()
            remarks += [self._rescue(path, edits.patch, message)] if edits.patch else []
        if dropped := sorted({*unwanted(changes), *strays}):
            self._on_paths(dropped, "reset", "--quiet", parent)
        changed = tuple(sorted(changes.keys() - set(dropped)))
        commit = self.clone.commit(self.git("write-tree"), parent, message=message) if changed else parent
        self._remember(self._index)
        if not (dropped or remarks or any((self._admin / name).exists() for name in _LEFT_OPEN)):
            self._snapped = commit
        return Snapshot(commit, changed, tuple(dropped), tuple(remarks))

    def restage(self, paths: Iterable[str]) -> None:
        self._on_paths(paths, "add", "--force")

    def _on_paths(self, paths: Iterable[str], *command: str) -> None:
        names = b"\0".join(b":(literal)" + os.fsencode(path) for path in paths)
        self.git(*command, "--pathspec-from-file=-", "--pathspec-file-nul", stdin=names)

    def _stage(self, parent: str) -> tuple[dict[str, str], set[str]]:
        """The changes, and those among them that are mere links to a checkout which is no submodule."""
        added = self.git.attempt("add", "--all")
        if added.status:  # as it does for a repository without a commit
            others = self.git.fields("ls-files", "-z", "--others", "--exclude-standard")
            if not self._unnest([path for path in others if path.endswith("/")]):
                raise GitError("add", f"in {self.path}: {added.err}")
            return self._stage(parent)
        fields = self.git.fields("diff-index", "--cached", "-z", "--ignore-submodules=none", parent)
        entries = {path: entry.split() for entry, path in zip(fields[::2], fields[1::2], strict=True)}
        if links := {path for path, entry in entries.items() if entry[1] == _LINK_MODE}:
            links.difference_update(submodules.declared(self.git))
        return self._stage(parent) if self._unnest(links) else ({p: entry[4] for p, entry in entries.items()}, links)

    def _unnest(self, folders: Iterable[str]) -> bool:
        """A scaffolding tool's `git init` in a subfolder would land as an empty link, so its files are taken."""
        if nested := [folder for folder in folders if (self.path / folder / ".git").is_dir()]:
            for folder in nested:
                remove_tree(self.path / folder / ".git")
            self._on_paths(nested, "rm", "-rfq", "--cached", "--ignore-unmatch")
        return bool(nested)

    def _mend(self, parent: str) -> None:
        """Git's record of the worktree is damaged or pruned. The files are all that matters, so it is written anew."""
        self._admin.mkdir(parents=True, exist_ok=True)
        if not self.git.resolve("HEAD"):
            for name, text in {"HEAD": parent, "commondir": "../..", "gitdir": str(self.path / ".git")}.items():
                (self._admin / name).write_bytes(os.fsencode(f"{text}\n"))
        self._index.unlink(missing_ok=True)
        self.git("read-tree", "HEAD")

    def _return_to(self, parent: str) -> bool:
        """After a switch to an older commit, or half-way through a rebase, the files lack work that must stay."""
        rebased = [file.read_text().strip() for file in self._admin.glob("rebase-*/orig-head")]
        if not rebased and (self._admin / "HEAD").read_bytes().strip() == parent.encode():
            return False
        head = self.git.resolve("HEAD")
        left = next((commit for commit in rebased if self.git.is_ancestor(parent, commit)), parent)
        if not head or self.git.ask("merge-base", left, head) in (None, left):
            return False
        theirs = self.clone.commit(self.git("write-tree"), head, message="As it was left")
        merge = self.clone.merge(left, theirs)
        self.git("read-tree", "--reset", "-u", merge.tree)
        if disputed := self.git.changes(merge.tree, theirs).keys() & merge.conflicts:
            self._on_paths(disputed, "restore", "--staged", "--worktree", f"--source={theirs}")
        return True

    def _rescue(self, path: str, patch: bytes, message: str) -> str:
        name = f"{slug(f'{message} {path}', 80)}-{hashlib.sha256(patch).hexdigest()[:8]}.patch"
        file = self.clone.sidecar.root / "rescued" / name
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(patch)
        return f"edits inside the submodule {one_line(path)} cannot land, and are saved in {file}"


def remove_tree(path: Path) -> None:
    """Also where a tool made its folders read-only, as Go does with its module cache."""
    if path.is_symlink() or path.is_file():
        return path.unlink()
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        path.chmod(0o700)
        for parent, folders, _ in os.walk(path):
            for folder in (Path(parent, name) for name in folders):
                if not folder.is_symlink():
                    folder.chmod(0o700)
        shutil.rmtree(path)
    return None


def literal(path: str) -> str:
    """A glob that matches just this path."""
    return "/" + re.sub(r"([\\*?\[\]! #])", r"\\\1", path)
