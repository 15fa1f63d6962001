"""Freeing disk. Only what can be made again goes: idle worktrees, and the logs of work that is over."""

import stat
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tfdflow.model.status import OVER
from tfdflow.repo.pool import Pool
from tfdflow.sidecar import locks, runs, tasks
from tfdflow.sidecar.database import Database
from tfdflow.sidecar.files import remove_tree
from tfdflow.sidecar.journal import open_gate_jobs

_HOLDER = "_gc/worktree"
_ABANDONED_SECONDS = 3600
"""After this long, a job outside any run that holds a worktree and runs nothing has lost its caller."""


@dataclass(frozen=True)
class Freed:
    kind: str
    name: str
    size: int = 0


def size_of(*paths: Path) -> int:
    """The disk that removing them gives back. A file that has a hard link elsewhere, as in a package cache, stays."""
    total, links = 0, Counter[tuple[int, int]]()
    for path in paths:
        within = (folder / name for folder, folders, files in path.walk() for name in (*folders, *files))
        for entry in (path, *within):
            with suppress(OSError):
                facts = entry.lstat()
                links[facts.st_dev, facts.st_ino] += 1
                if stat.S_ISDIR(facts.st_mode) or links[facts.st_dev, facts.st_ino] == facts.st_nlink:
                    total += facts.st_blocks * 512
    return total


def free_worktrees(database: Database, pool: Pool, *, dry_run: bool) -> Iterator[Freed]:
    """A leased worktree may hold edits that exist nowhere else, so it stays for as long as its run is unfinished."""
    with locks.held(database.sidecar.lock("gc")):
        leases = {name: job for job, name in pool.leases().items()}
        for name in sorted(pool.names()):
            if (job := leases.get(name)) and not _is_abandoned(database, job):
                continue
            worktree = pool.worktree(name)
            beside = [path for path in pool.folder.glob(f"{name}.*") if not path.is_symlink()]
            freed = Freed("worktree", name, size_of(worktree.path, worktree.admin, *beside))
            if not dry_run:
                pool.release(_HOLDER)  # an earlier gc may have died with it
                if job:
                    pool.release(job)
                if not pool.lease_if_idle(_HOLDER, name):
                    continue
                for path in beside:
                    remove_tree(path)
                worktree.remove()
                pool.release(_HOLDER)
            yield freed


def _is_abandoned(database: Database, job: str) -> bool:
    folder = database.sidecar.job(job)
    if not all(map(locks.is_free, folder.glob("*.lock"))):
        return False
    run = runs.get(database, job.partition("/")[0])
    return run.state == "finished" if run else _age(folder) > _ABANDONED_SECONDS


def _age(folder: Path) -> float:
    try:
        return time.time() - folder.stat().st_mtime
    except FileNotFoundError:
        return float("inf")


def free_logs(database: Database, pool: Pool, days: float, *, dry_run: bool) -> Iterator[Freed]:
    """The journal and the operator's notes stay, and so do all the logs of a task that is still open."""
    sidecar = database.sidecar
    for jobs in sorted(sidecar.root.glob("runs/*/jobs")):
        run = jobs.parent.name
        folders = [folder for folder in jobs.glob("*/*") if _age(folder) > days * 86400]
        # Read after the listing, so that a job which starts meanwhile is in neither.
        statuses = {task.id: task.status for task in tasks.of_run(database, run)}
        in_use = [*pool.leases(), *open_gate_jobs(database)]
        busy = {folder for job in in_use for folder in (sidecar.job(job), sidecar.job(job).parent)}
        old = [each for each in folders if each not in busy and statuses.get(each.parent.name, "done") in OVER]
        if old:
            freed = Freed("logs", run, size_of(*old))
            if not dry_run:
                for folder in old:
                    remove_tree(folder)
            yield freed
