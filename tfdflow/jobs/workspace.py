"""Making a leased worktree usable: a clean checkout, the copied files, and knowing when `setup` is due."""

import json
import os
import shutil
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from tfdflow.model.errors import fault_in_files
from tfdflow.model.globs import beneath, literal, matching
from tfdflow.model.jobs import Job
from tfdflow.model.text import slug
from tfdflow.repo.git import Git, GitError
from tfdflow.repo.pool import number
from tfdflow.repo.submodules import root_and_within
from tfdflow.repo.worktree import Worktree
from tfdflow.sidecar.files import remove_tree, tail, write_atomically

PORTS_PER_JOB = 50


@lru_cache
def copied_files(checkout: Path | None, globs: Sequence[str]) -> frozendict[str, Path]:
    """The untracked files that `copy` names, by their path in the repository, with their place in the checkout."""
    if not checkout or not globs:
        return frozendict()
    found = {}
    for prefix, git in root_and_within(Git(checkout)):
        # With --ignored, git lists exactly the files that match the --exclude patterns.
        if patterns := [f"--exclude={glob}" for glob in beneath(prefix, globs)]:
            for path in git.fields("ls-files", "-z", "--others", "--ignored", *patterns):
                found[prefix + path] = checkout / (prefix + path)
    return frozendict(found)


def copy_files(checkout: Path | None, globs: Sequence[str], worktree: Path) -> None:
    for path, original in copied_files(checkout, globs).items():
        copy = worktree / path
        # A link that a builder committed could otherwise lead the copy out of the worktree.
        if original.is_file() and copy.parent.resolve().is_relative_to(worktree.resolve()):
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.unlink(missing_ok=True)
            shutil.copy2(original, copy)


@dataclass(frozen=True)
class _LastSetup:
    """The last `setup` in a worktree, with the paths that it made."""

    commands: Sequence[str] = ()
    commit: str = ""
    made: Sequence[str] = ()
    folder: str = ""


class JobWorkspace:
    """A job's worktree, with the record of what `setup` did in it."""

    def __init__(self, worktree: Worktree, job: Job, checkout: Path | None) -> None:
        self.worktree = worktree
        self.checkout = checkout
        self._job = job
        self.temp = worktree.path.with_suffix(".tmp")
        self._record = worktree.path.with_suffix(".setup")
        self._owner = worktree.path.with_suffix(".job")
        """Holds the id of the job for which the worktree was last prepared."""
        # An agent that only reads runs nothing, so it needs neither `setup` nor the copied secrets.
        self._needs_setup = job.access != "read" or not job.call

    @property
    def variables(self) -> dict[str, str]:
        # Each worktree gets a block of ports below those that the kernel hands out. The pool's path shifts the
        # blocks, so that runs on two repositories rarely get the same one.
        block = (zlib.crc32(bytes(self.worktree.path.parent)) + number(self.worktree.name)) % 400
        first = 10_000 + block * PORTS_PER_JOB
        return {
            "TMPDIR": str(self.temp),
            "TFDFLOW_PORT_FIRST": str(first),
            "TFDFLOW_PORT_LAST": str(first + PORTS_PER_JOB - 1),
            # Otherwise a job that deletes `.git`, or works in TMPDIR, would find a repository around the sidecar.
            "GIT_CEILING_DIRECTORIES": str(self.worktree.path.parent.resolve()),
        }

    def _recorded(self) -> _LastSetup:
        try:
            return _LastSetup(**json.loads(self._record.read_bytes()))
        except FileNotFoundError, ValueError, TypeError:
            return _LastSetup()

    @property
    def setup_files(self) -> list[str]:
        """The paths that `setup` and `copy` put here: spared by a clean-up, and never committed."""
        if not self._needs_setup:
            return []
        return [*self._recorded().made, *copied_files(self.checkout, self._job.workspace.copied)]

    def prepare(self) -> bool:
        """Put the worktree at the job's commit. Says whether `setup` is due."""
        try:
            self._reset(anew=not self.worktree.is_sound())
        except GitError:
            try:
                self._reset(anew=True)
            except GitError as error:
                if self._job.commit in self._job.branches.values():
                    raise  # it is the base itself, so every task would meet this
                raise fault_in_files("the work cannot be checked out", error) from error
        remove_tree(self.temp)
        self.temp.mkdir()
        self._owner.write_text(self._job.id)
        if not self._needs_setup:
            return False
        due = bool(self._job.workspace.setup) and not self._is_set_up()
        if due and self._record.exists():
            # What the old setup made may hide a dependency that was since dropped.
            self._record.unlink()
            self._reset(anew=False, keep_ignored=False)
        copy_files(self.checkout, self._job.workspace.copied, self.worktree.path)
        return due

    @cached_property
    def began_ns(self) -> int:
        """When the worktree was made ready for this job, by the file system's clock."""
        return self._owner.stat().st_mtime_ns

    def is_the_jobs_own(self) -> bool:
        """False if someone deleted the worktree or its lease, after which what stands here is not the job's work."""
        return self.worktree.path.is_dir() and tail(self._owner, 4096) == self._job.id

    def save_files(self) -> str:
        """Move aside the files that git cannot commit, and return a sentence that says where they are."""
        saved = self.worktree.clone.sidecar.rescued / slug(self._job.id, 120)
        saved.parent.mkdir(exist_ok=True)
        remove_tree(saved)
        self.worktree.path.rename(saved)
        remove_tree(saved / ".git")
        return f"Its files are in {saved}"

    def _is_set_up(self) -> bool:
        """A job may have removed what `setup` made, as `git clean -x` or `make clean` would."""
        last = self._recorded()
        job = self._job
        if (tuple(last.commands), last.folder) != (job.workspace.setup, job.workspace.folder):
            return False
        # Only what has changed since is matched, as matching every path of a large tree would outweigh the checkout.
        changed = () if last.commit == job.commit else self.worktree.clone.changes(last.commit, job.commit)
        intact = all(os.path.lexists(self.worktree.path / path) for path in last.made)
        return intact and not matching(job.workspace.lockfiles, changed)

    def _reset(self, *, anew: bool, keep_ignored: bool = True) -> None:
        job = self._job
        if anew:
            self._record.unlink(missing_ok=True)
            self.worktree.create(job.commit)
        if job.access != "build":
            keep_ignored = False
        spare = [literal(path) for path in self.setup_files]
        if self._needs_setup and not keep_ignored:
            spare += job.workspace.keep
        branches = None if job.access == "gate" else job.branches
        self.worktree.reset(job.commit, spare=spare, keep_ignored=keep_ignored, branches=branches)

    def record_setup(self) -> None:
        copies = set(copied_files(self.checkout, self._job.workspace.copied))
        made = [path for path in self.worktree.untracked() if path not in copies]
        done = _LastSetup(self._job.workspace.setup, self._job.commit, made, self._job.workspace.folder)
        write_atomically(self._record, json.dumps(vars(done)))
        self.worktree.settle(self._job.commit)
