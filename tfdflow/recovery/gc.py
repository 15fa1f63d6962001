"""`tfdflow gc`."""

from collections.abc import Iterator
from pathlib import Path

from tfdflow.recovery.cleanup import Freed, free_logs, free_worktrees, size_of
from tfdflow.recovery.survivors import Survivors
from tfdflow.repo.checkout import TASK_BRANCHES
from tfdflow.repo.pool import Pool
from tfdflow.sidecar import reserve
from tfdflow.sidecar.layout import Sidecar


def collect(repo: Path, *, days: float, dry_run: bool) -> Iterator[Freed]:
    if not dry_run:
        reserve.spend(Sidecar.beside(repo))
    survivors = Survivors(repo)
    if survivors.database.sidecar.clone.exists():
        pool = Pool(survivors.clone)
        yield from free_worktrees(survivors.database, pool, dry_run=dry_run)
        yield from free_logs(survivors.database, pool, days, dry_run=dry_run)
        yield from _free_landed_branches(survivors, dry_run=dry_run)


def _free_landed_branches(survivors: Survivors, *, dry_run: bool) -> Iterator[Freed]:
    """Those that outlived their landing, as one does that is checked out in the worktree from `tfdflow open`."""
    checkout = survivors.checkout
    worktrees = checkout.worktrees()
    for branch in survivors.branches:
        if not branch.name.startswith(TASK_BRANCHES):
            continue
        folder = worktrees.get(branch.name)
        if folder and (not survivors.is_opened(folder) or checkout.uncommitted(folder)):
            continue
        if survivors.has_landed(branch, survivors.record_for(branch)):
            freed = Freed("branch", branch.name, size_of(folder) if folder else 0)
            if folder and not dry_run:
                checkout.git("worktree", "remove", "--force", str(folder))
            if dry_run or checkout.delete_branch(branch.name, branch.commit):
                yield freed
