"""A job's git work with no agent, so that `doctor` meets whatever would stop a run's first job."""

from tfdflow.engine.site import Site
from tfdflow.launch.preflight.check import Check
from tfdflow.model.errors import UserError
from tfdflow.repo import lfs
from tfdflow.repo.pool import Pool

_FILE = "tfdflow-rehearsal.txt"


def check_worktrees(site: Site) -> Check:
    """Check the tip out, commit an edit and merge it. The site's clone must be a scratch one."""
    clone = site.clone
    tip = site.tip.commit
    try:
        lfs.share_objects(site.checkout.git_folder, clone.sidecar.clone)
        # The file is committed first, so that no .gitignore can hide the edit.
        start = clone.write(tip, clone.tree(tip), {_FILE: b"before\n"}, "Rehearsal")
        worktree = Pool(clone).worktree("build-1")
        worktree.create(start)
        worktree.reset(start, spare=(), keep_ignored=False)
        (worktree.path / _FILE).write_text("after\n")
        edited = worktree.snapshot(start, "Rehearsal", (), lambda _: ()).commit
        clone.replay(tip, edited, start)
    except UserError as error:
        return Check("worktrees", "failed", error.cause, "Every job would fail in the same way, so mend that first.")
    return Check("worktrees", "ok", f"{tip[:10]} can be checked out, edited and merged")
