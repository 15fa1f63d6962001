"""The worktree pool, shared by all runs. Resetting a worktree is many times faster than making one.

A lease is a symbolic link beside the worktree that names the job. It is made atomically and outlives a crash.
"""

import itertools
import os
import shutil
from contextlib import suppress
from pathlib import Path

from tfdflow.repo.clone import Clone
from tfdflow.repo.worktree import Worktree
from tfdflow.sidecar import locks

_LEASE = ".lease"


class Pool:
    def __init__(self, clone: Clone) -> None:
        self._clone = clone
        self.folder = clone.sidecar.worktrees
        self._worktrees: dict[str, Worktree] = {}
        self._last_leased: dict[str, int] = {}
        self._clock = itertools.count(1)

    def worktree(self, name: str) -> Worktree:
        if name not in self._worktrees:
            self._worktrees[name] = Worktree(self._clone, self.folder / name)
        return self._worktrees[name]

    def names(self) -> set[str]:
        entries = os.listdir(self.folder)  # noqa: PTH208
        return {entry.removesuffix(_LEASE) for entry in entries if entry.endswith(_LEASE) or "." not in entry}

    def leases(self) -> dict[str, str]:
        """Each job that holds a worktree, with the worktree's name."""
        held = {}
        for entry in os.listdir(self.folder):  # noqa: PTH208
            if entry.endswith(_LEASE):
                with suppress(FileNotFoundError):
                    held[os.readlink(f"{self.folder}/{entry}")] = entry.removesuffix(_LEASE)  # noqa: PTH115
        return held

    def lease(
        self, job: str, kind: str, commit: str = "", prefer: str | None = None, free_disk_gb: float = 0
    ) -> Worktree | None:
        """The job's worktree, or None while all are taken and the disk is too full for another."""
        with locks.held(self._clone.sidecar.lock("pool")):
            leases = self.leases()
            names = self.names()
            if job in leases:
                return self.worktree(leases[job])
            of_kind = {name for name in names if name.startswith(f"{kind}-")}
            free = of_kind.difference(leases.values())
            holders = [holder for holder, name in leases.items() if name in of_kind]
            if prefer and prefer in free:
                name = prefer
            elif free:
                name = min(free, key=lambda name: self._rank(name, commit))
            elif self._is_disk_low(free_disk_gb) and any(self._will_end(holder, job) for holder in holders):
                return None
            else:
                taken = {number(name) for name in names}
                name = f"{kind}-{next(n for n in itertools.count(1) if n not in taken)}"
            self._last_leased[name] = next(self._clock)
            self._link(name).symlink_to(job)
            return self.worktree(name)

    def _is_disk_low(self, free_disk_gb: float) -> bool:
        return shutil.disk_usage(self.folder).free < free_disk_gb * 1e9

    def _rank(self, name: str, commit: str) -> tuple[bool, int, str]:
        """A free worktree that is at the commit already comes first, as it has nothing to write.

        Then the longest idle, so that a task finds its own worktree, and its conversation, still free.
        """
        return self.worktree(name).commit != commit, self._last_leased.get(name, 0), name

    def _will_end(self, holder: str, waiter: str) -> bool:
        """A dead run keeps its leases until it is resumed, so there is no use in waiting for those."""
        run = holder.partition("/")[0]
        return waiter.startswith(f"{run}/") or not locks.is_free(self._clone.sidecar.lock(run))

    def lease_if_idle(self, job: str, name: str) -> bool:
        with locks.held(self._clone.sidecar.lock("pool")):
            if self._link(name).is_symlink():
                return False
            self._link(name).symlink_to(job)
            return True

    def release(self, job: str) -> None:
        if name := self.leases().get(job):
            self._link(name).unlink(missing_ok=True)

    def _link(self, name: str) -> Path:
        return self.folder / f"{name}{_LEASE}"


def number(name: str) -> int:
    """Unique among the pool's worktrees, whatever their kind."""
    digits = name.rpartition("-")[2]
    return int(digits) if digits.isdigit() else 0
