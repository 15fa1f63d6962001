"""Making a leased worktree usable: a clean checkout, the copied files, and knowing when `setup` is due."""

import hashlib
import json
import os
import shutil
import zlib
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from tfdflow.model.globs import matching
from tfdflow.model.jobs import Job
from tfdflow.repo.git import Git, GitError
from tfdflow.repo.pool import number
from tfdflow.repo.worktree import Worktree, literal, remove_tree
from tfdflow.sidecar.files import write_atomically

PORTS_PER_JOB = 50


@lru_cache
def files_to_copy(checkout: Path | None, globs: Sequence[str]) -> list[str]:
    if not checkout or not globs:
        return []
    return Git(checkout).fields("ls-files", "-z", "--others", "--ignored", *(f"--exclude={glob}" for glob in globs))


def copy_files(checkout: Path | None, globs: Sequence[str], worktree: Path) -> None:
    for path in files_to_copy(checkout, globs):
        assert checkout
        copy = worktree / path
        if (checkout / path).is_file() and copy.parent.resolve().is_relative_to(worktree.resolve()):
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.unlink(missing_ok=True)
            shutil.copy2(checkout / path, copy)


class Site:
    """A job's worktree, with the record of what `setup` did in it."""

    def __init__(self, worktree: Worktree, job: Job, checkout: Path | None) -> None:
        self.worktree, self._job, self._checkout = worktree, job, checkout
        self.temp = worktree.path.with_suffix(".tmp")
        self._record = worktree.path.with_suffix(".setup")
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

    def _recorded(self) -> tuple[str, list[str]]:
        try:
            inputs, made = json.loads(self._record.read_bytes())
        except (FileNotFoundError, ValueError):
            return "", []
        return inputs, made

    @property
    def furniture(self) -> list[str]:
        """Globs for what `setup` and `copy` put here: spared by a clean-up, and never committed."""
        if not self._equipped:
            return []
        return [
            literal(path) for path in (*self._recorded()[1], *files_to_copy(self._checkout, self._job.workspace.copied))
        ]

    def prepare(self) -> bool:
        """Put the worktree at the job's commit. Says whether `setup` is due."""
        try:
            self._reset(anew=not self.worktree.is_sound())
        except GitError:
            self._reset(anew=True)
        remove_tree(self.temp)
        self.temp.mkdir()
        if not self._equipped:
            return False
        due = bool(self._job.workspace.setup) and not self._is_set_up()
        if due and self._record.exists():
            # What the old setup made may hide a dependency that was since dropped.
            self._record.unlink()
            self._reset(anew=False, keep_ignored=False)
        copy_files(self._checkout, self._job.workspace.copied, self.worktree.path)
        return due

    def _is_set_up(self) -> bool:
        """A job may have removed what `setup` made, as `git clean -x` or `make clean` would."""
        inputs, made = self._recorded()
        return inputs == self._setup_inputs() and all(os.path.lexists(self.worktree.path / path) for path in made)

    def _reset(self, *, anew: bool, keep_ignored: bool = True) -> None:
        job = self._job
        if anew:
            self._record.unlink(missing_ok=True)
            self.worktree.create(job.commit)
        keep_ignored &= job.access == "build"
        caches = job.workspace.keep if self._equipped and not keep_ignored else ()
        self.worktree.reset(job.commit, spare=[*self.furniture, *caches], keep_ignored=keep_ignored)

    def _setup_inputs(self) -> str:
        listing = self.worktree.git.fields("ls-tree", "-r", "-z", self._job.commit)
        blobs = {path: blob for blob, _, path in (entry.partition("\t") for entry in listing)}
        inputs = (
            self._job.workspace.setup,
            [(path, blobs[path]) for path in matching(self._job.workspace.lockfiles, blobs)],
        )
        return hashlib.sha256(json.dumps(inputs).encode()).hexdigest()

    def record_setup(self) -> None:
        copies = set(files_to_copy(self._checkout, self._job.workspace.copied))
        made = [path for path in self.worktree.untracked() if path not in copies]
        write_atomically(self._record, json.dumps([self._setup_inputs(), made]))
        # Setup may rewrite a tracked file, and a job must see the commit as it is.
        self.worktree.git("checkout", "--quiet", "--force", "--detach", self._job.commit)
