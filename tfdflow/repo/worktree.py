"""One worktree of the clone: putting it at a commit, and turning its edits into one."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tfdflow.model.errors import is_machine_trouble
from tfdflow.model.globs import beneath
from tfdflow.repo import submodules
from tfdflow.repo.clone import Clone
from tfdflow.repo.git import Git, GitError
from tfdflow.repo.isolation import ChangeDetector, CommonFolder, keep_submodule_state, unhide_files
from tfdflow.repo.rescue import Patch, stashed
from tfdflow.sidecar import locks
from tfdflow.sidecar.files import remove_tree

# What an interrupted git command leaves behind, and `checkout --force` does not clear.
_LEFT_HALF_WAY = {"index.lock", "HEAD.lock", "rebase-merge", "rebase-apply", "sequencer", "BISECT_LOG", "locked"}
# What an unfinished cherry-pick or revert leaves behind. `checkout --force` does clear these.
_LEFT_OPEN = ("CHERRY_PICK_HEAD", "REVERT_HEAD")
_LINK_MODE = "160000"
_MAX_LISTED = 1000


@dataclass(frozen=True)
class Snapshot:
    commit: str
    changed: tuple[str, ...] = ()
    refused: tuple[str, ...] = ()
    """Paths that git would not take, such as `.GIT/HEAD`."""
    remarks: tuple[str, ...] = ()
    """What could not be taken as it stood, for the operator."""
    left_over: tuple[Patch, ...] = ()


class Worktree:
    def __init__(self, clone: Clone, path: Path) -> None:
        self.clone = clone
        self.path = path
        self.name = path.name
        self.admin = clone.sidecar.clone / "worktrees" / path.name
        # Named outright, so that a job which damages `.git` cannot send the host to another repository.
        self.git = Git(path, clone.git.settings, GIT_DIR=str(self.admin), GIT_WORK_TREE=str(path))
        self.common = CommonFolder(self.admin, clone.sidecar.clone, clone.git.settings)
        self._index = self.admin / "index"
        self._index_watch = ChangeDetector(self._index)
        self.commit: str | None = None
        """What this process last checked out or committed here."""
        self._all_committed = False
        """Whether the last snapshot took all that is here."""

    def _holds(self, commit: str) -> bool:
        """Whether it is as the snapshot of `commit` left it. If another run has used it since, the index shows that."""
        return self._all_committed and self.commit == commit and self._index_watch.is_unchanged()

    def is_sound(self) -> bool:
        try:
            linked = os.fsdecode((self.path / ".git").read_bytes()).strip() == f"gitdir: {self.admin}"
            return linked and not self.is_half_way()
        except OSError:
            return False

    def is_half_way(self) -> bool:
        """Whether a git command, such as a merge or a rebase, was begun here and not finished."""
        return any(entry.name in _LEFT_HALF_WAY or entry.name == "MERGE_HEAD" for entry in self.admin.iterdir())

    def create(self, commit: str) -> None:
        self.remove()
        with locks.held(self.clone.sidecar.lock("git")):  # concurrent adds fail
            self.clone.git("worktree", "add", "--quiet", "--force", "--detach", "--no-checkout", str(self.path), commit)

    def remove(self) -> None:
        remove_tree(self.path)
        with locks.held(self.clone.sidecar.lock("git")):
            remove_tree(self.admin)

    def reset(
        self, commit: str, *, spare: Sequence[str], keep_ignored: bool, branches: Mapping[str, str] | None = None
    ) -> None:
        """Make it a clean checkout of `commit`, but for the untracked files that match `spare`.

        Any `branches` replace the clone's own, which are as old as the sidecar.
        """
        is_there_already = keep_ignored and self._holds(commit)
        self.commit = commit
        self._all_committed = False
        if not self.common.watch.is_unchanged():
            self.common.renew()
        if branches is not None:
            self.common.show_only(branches)
        if is_there_already:  # a task's next work item is spared two scans of the whole tree
            self.git("update-ref", "--no-deref", "HEAD", commit)
        else:
            self._check_out(commit)
            _clean(self.git, spare, keep_ignored=keep_ignored)
        self._check_out_submodules()
        for prefix, git in submodules.within(self.git):
            _clean(git, beneath(prefix, spare), keep_ignored=keep_ignored)
        self._remember_state()

    def settle(self, commit: str) -> None:
        """After `setup`: its git config is kept for later jobs, and its edits to tracked files are undone."""
        self.common.keep_config()
        keep_submodule_state(self.admin)
        self._check_out(commit)
        self._check_out_submodules()
        self._remember_state()

    def _check_out_submodules(self) -> None:
        submodules.check_out(self.clone, self.path, self.admin, self.common.path / "gitmodules")

    def _remember_state(self) -> None:
        (self.admin / "logs/HEAD").unlink(missing_ok=True)  # so that the reflog shows only where the job itself went
        self._index_watch.remember()
        self.common.watch.remember()

    def _check_out(self, commit: str) -> None:
        self._unhide()
        self.git("checkout", "--quiet", "--force", "--detach", "--no-recurse-submodules", commit)

    def _unhide(self) -> None:
        if self._index.exists() and not self._index_watch.is_unchanged():
            unhide_files(self.git)

    def untracked(self) -> list[str]:
        return [prefix + path for prefix, git in submodules.root_and_within(self.git) for path in _untracked(git)]

    def snapshot(
        self,
        parent: str,
        message: str,
        setup_files: Sequence[str],
        unwanted: Callable[[dict[str, str]], Collection[str]],
    ) -> Snapshot:
        """Commit whatever is here, a job's own commits included, on `parent`.

        `unwanted` is given the changes and picks those to drop. No `setup_files` are rescued from a submodule.
        """
        unpublished = submodules.undo_commits(self.git, parent)
        (self.admin / "index.lock").unlink(missing_ok=True)
        try:
            self._unhide()
            changes, uncommittable = self._stage(parent)
        except GitError:
            self._repair(parent)
            changes, uncommittable = self._stage(parent)
        remarks = []
        if self._return_to(parent):
            changes, uncommittable = self._stage(parent)
            remarks.append("the agent checked out another commit, so its edits were merged into the task's work")
        left_over = tuple(submodules.edits_in(self.git, unpublished, setup_files))
        if dropped := sorted({*unwanted(changes), *uncommittable, *unpublished.intersection(changes)}):
            self._drop(dropped, changes, parent)
        changed = tuple(sorted(changes.keys() - set(dropped)))
        self._unnest_around(changes)
        commit = self.clone.commit(self.git("write-tree"), parent, message=message) if changed else parent
        self._index_watch.remember()
        self.commit = commit
        self._all_committed = not (dropped or remarks or any((self.admin / name).exists() for name in _LEFT_OPEN))
        return Snapshot(commit, changed, tuple(sorted(uncommittable)), tuple(remarks), left_over)

    def unstash(self, without: Sequence[str], *, restore: bool) -> Iterator[Patch]:
        """The stashed edits that the files lack, `without` some paths. `restore` first puts back all that fit."""
        for text in stashed(self.git, without=without) if self.common.has_stash() else ():
            if not (self._applies(text, "--reverse", "--check") or (restore and self._applies(text))):
                yield Patch(text)

    def _applies(self, patch: bytes, *options: str) -> bool:
        return not self.git.attempt("apply", "--whitespace=nowarn", *options, stdin=patch).status

    def set_aside(self, paths: Collection[str]) -> str:
        """Commit these files on top of the last snapshot. They stay in the index, so the next reset deletes them."""
        assert self.commit
        self._all_committed = False
        self.git.on_paths(paths, "add", "--force")
        tree = self.clone.with_paths(self.clone.tree(self.commit), set(paths), self.git("write-tree"))
        return self.clone.commit(tree, self.commit, message="Held back")

    def _drop(self, paths: list[str], changes: dict[str, str], parent: str) -> None:
        # `reset` matches each path against every other, which a folder of packages would make slow.
        if added := [path for path in paths if changes.get(path) == "A"]:
            self.git("update-index", "--force-remove", "-z", "--stdin", stdin=os.fsencode("\0".join(added)))
        if others := [path for path in paths if changes.get(path, "A") != "A"]:
            self.git.on_paths(others, "reset", "--quiet", parent)

    def _stage(self, parent: str) -> tuple[dict[str, str], set[str]]:
        """The changes, and what cannot be one: a path that git refuses, or a checkout that is no submodule."""
        added = self.git.attempt("add", "--all", "--ignore-errors")
        refused: set[str] = set()
        if added.status:  # one cause is a nested repository that has no commit yet
            refused = set(self.git.fields("ls-files", "-z", "--others", "--exclude-standard"))
            if self._unnest([path for path in refused if path.endswith("/")]):
                return self._stage(parent)
            # Status 1 means that git has added all the rest. But a tracked file that it could not read would look
            # unchanged, so any difference that is still unstaged is an error.
            if (
                added.status != 1
                or is_machine_trouble(added.err)
                or self.git.ask("diff-files", "--quiet", "--ignore-submodules") is None
            ):
                raise GitError("add", f"in {self.path}: {added.err}")
        fields = self.git.fields("diff-index", "--cached", "-z", "--ignore-submodules=none", parent)
        entries = {path: entry.split() for entry, path in zip(fields[::2], fields[1::2], strict=True)}
        if links := {path for path, entry in entries.items() if entry[1] == _LINK_MODE}:
            links.difference_update(submodules.declared(self.git))
        if self._unnest(links):
            return self._stage(parent)
        return {path: entry[4] for path, entry in entries.items()}, links | refused

    def _unnest(self, folders: Iterable[str]) -> bool:
        """A scaffolding tool's `git init` in a subfolder would land as an empty link, so its files are taken."""
        if nested := [folder for folder in folders if (self.path / folder / ".git").is_dir()]:
            for folder in nested:
                remove_tree(self.path / folder / ".git")
            self.git.on_paths(nested, "rm", "-rfq", "--cached", "--ignore-unmatch")
        return bool(nested)

    def _unnest_around(self, paths: Iterable[str]) -> None:
        """Remove any `.git` above these paths. `git clean` overlooks one in a tracked folder, so it would stay."""
        for folder in {folder for path in paths for folder in Path(path).parents[:-1]}:
            nested = self.path / folder / ".git"
            # A symbolic link on the way could lead to a repository that is not ours to delete.
            if nested.is_dir() and nested.resolve() == self.path.resolve() / folder / ".git":
                remove_tree(nested)

    def _repair(self, parent: str) -> None:
        """Git's record of the worktree is damaged or pruned. The files are all that matters, so it is written anew."""
        self.admin.mkdir(parents=True, exist_ok=True)
        if not self.git.resolve("HEAD"):
            for name, text in {"HEAD": parent, "commondir": "../..", "gitdir": str(self.path / ".git")}.items():
                (self.admin / name).write_bytes(os.fsencode(f"{text}\n"))
        self._index.unlink(missing_ok=True)
        self.git("read-tree", "HEAD")

    def _return_to(self, parent: str) -> bool:
        """Merge back what the files lack because the job switched to an older commit or stopped in a rebase.

        Otherwise the snapshot would delete that work. Returns whether a merge was needed.
        """
        rebased = [file.read_text().strip() for file in self.admin.glob("rebase-*/orig-head")]
        if not rebased and (self.admin / "HEAD").read_bytes().strip() == parent.encode():
            return False
        head = self.git.resolve("HEAD")
        left = next((commit for commit in rebased if self.git.is_ancestor(parent, commit)), parent)
        if not head or self.git.ask("merge-base", left, head) in (None, left):
            return False
        theirs = self.clone.commit(self.git("write-tree"), head, message="As it was left")
        merge = self.clone.merge(left, theirs)
        self.git("read-tree", "--reset", "-u", merge.tree)
        if disputed := self.git.changes(merge.tree, theirs).keys() & merge.conflicts:
            self.git.on_paths(disputed, "restore", "--staged", "--worktree", f"--source={theirs}")
        return True


def _clean(git: Git, spare: Iterable[str], *, keep_ignored: bool) -> None:
    git("clean", "-ffdq" if keep_ignored else "-ffdxq", *(f"--exclude={glob}" for glob in spare))


def _untracked(git: Git) -> list[str]:
    """Ignored files too. A folder is one entry only if it is ignored, since work may yet be put in any other."""
    status = git.fields("status", "-z", "--no-renames", "--untracked-files=all", "--ignored=matching")
    paths = [entry[3:] for entry in status if entry[0] in "?!"]
    # The paths end up on a command line. A folder of packages that nobody ignored would overflow that, so a long
    # list is replaced by one of whole folders.
    return paths if len(paths) <= _MAX_LISTED else git.fields("ls-files", "-z", "--others", "--directory")
