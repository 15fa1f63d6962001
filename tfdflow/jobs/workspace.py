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
def files_to_copy(checkout: Path | None, globs: Sequence[str]) -> list[str]:
    if not checkout or not globs:
        return []
    return [
        prefix + path
        for prefix, git in root_and_within(Git(checkout))
        if (patterns := [f"--exclude={glob}" for glob in beneath(prefix, globs)])
        for path in git.fields("ls-files", "-z", "--others", "--ignored", *patterns)
    ]


def copy_files(checkout: Path | None, globs: Sequence[str], worktree: Path) -> None:
    for path in files_to_copy(checkout, globs):
        assert checkout
        copy = worktree / path
        if (checkout / path).is_file() and copy.parent.resolve().is_relative_to(worktree.resolve()):
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.unlink(missing_ok=True)
            shutil.copy2(checkout / path, copy)


@dataclass(frozen=True)
class _SetUp:
    """The last `setup` in a worktree, with the paths that it made."""

    commands: Sequence[str] = ()
    commit: str = ""
    made: Sequence[str] = ()
    folder: str = ""


class Site:
    """A job's worktree, with the record of what `setup` did in it."""

    def __init__(self, worktree: Worktree, job: Job, checkout: Path | None) -> None:
        self.worktree, self._job, self.checkout = worktree, job, checkout
        self.temp = worktree.path.with_suffix(".tmp")
        self._record, self._tenant = (worktree.path.with_suffix(suffix) for suffix in (".setup", ".job"))
        # An agent that only reads runs nothing, so it needs neither `setup` nor the copied secrets.
        self._equipped = job.access != "read" or not job.call

    @property
    def variables(self) -> dict[str, str]:
        # Below the ports that the kernel hands out, and offset so that two repositories rarely meet.
        block = (zlib.crc32(bytes(self.worktree.path.parent)) + number(self.worktree.name)) % 400
        first = 10_000 + block * PORTS_PER_JOB
        return {
            "TMPDIR": str(self.temp),
            "TFDFLOW_PORT_FIRST": str(first),
            "TFDFLOW_PORT_LAST": str(first + PORTS_PER_JOB - 1),
            # Otherwise a job that deletes `.git`, or works in TMPDIR, would find a repository around the sidecar.
            "GIT_CEILING_DIRECTORIES": str(self.worktree.path.parent.resolve()),
        }

    def _recorded(self) -> _SetUp:
        try:
            return _SetUp(**json.loads(self._record.read_bytes()))
        except FileNotFoundError, ValueError, TypeError:
            return _SetUp()

    @property
    def furniture(self) -> list[str]:
        """The paths that `setup` and `copy` put here: spared by a clean-up, and never committed."""
        if not self._equipped:
            return []
        return [*self._recorded().made, *files_to_copy(self.checkout, self._job.workspace.copied)]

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
        self._tenant.write_text(self._job.id)
        if not self._equipped:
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
        return self._tenant.stat().st_mtime_ns

    def is_the_jobs_own(self) -> bool:
        """False if someone deleted the worktree or its lease, after which what stands here is not the job's work."""
        return self.worktree.path.is_dir() and tail(self._tenant, 4096) == self._job.id

    def save_files(self) -> str:
        """For when git cannot commit them. The worktree is then made anew. Returns where they are, in words."""
        saved = self.worktree.clone.sidecar.rescued / slug(self._job.id, 120)
        saved.parent.mkdir(exist_ok=True)
        remove_tree(saved)
        self.worktree.path.rename(saved)
        remove_tree(saved / ".git")
        return f"Its files are in {saved}"

    def _is_set_up(self) -> bool:
        """A job may have removed what `setup` made, as `git clean -x` or `make clean` would."""
        last, job = self._recorded(), self._job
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
        keep_ignored &= job.access == "build"
        caches = job.workspace.keep if self._equipped and not keep_ignored else ()
        spare, branches = [*map(literal, self.furniture), *caches], None if job.access == "gate" else job.branches
        self.worktree.reset(job.commit, spare=spare, keep_ignored=keep_ignored, branches=branches)

    def record_setup(self) -> None:
        copies = set(files_to_copy(self.checkout, self._job.workspace.copied))
        made = [path for path in self.worktree.untracked() if path not in copies]
        done = _SetUp(self._job.workspace.setup, self._job.commit, made, self._job.workspace.folder)
        write_atomically(self._record, json.dumps(vars(done)))
        self.worktree.settle(self._job.commit)
