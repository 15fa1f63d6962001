"""Log entries that a run has landed and the checkout lacks. Git cannot merge two ends of a hash chain."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tfdflow.model.errors import UserError
from tfdflow.repo.checkout import OUR_BRANCHES, Checkout
from tfdflow.repo.git import Git
from tfdflow.sidecar.database import Database
from tfdflow.sidecar.journal import last_landings
from tfdflow.sidecar.layout import Sidecar
from tfdflow.wiki.models import LOG, normalised


class _Result(NamedTuple):
    name: str
    git: Git
    commit: str
    merge: list[str]


def require_merged(team_folder: Path, log: str) -> None:
    """Refuse to extend `log` unless it holds every entry that runs have landed for this team."""
    try:
        checkout = Checkout(team_folder)
    except UserError:  # a wiki works outside git too
        return
    folder = team_folder.resolve()
    if not folder.is_relative_to(checkout.root):  # a task's worktree, which is not where results are merged
        return
    path = (folder / "wiki" / LOG).relative_to(checkout.root).as_posix()
    for result in _results(checkout):
        theirs = normalised((result.git.read(result.commit, path) or b"").decode(errors="replace"))
        if log.startswith(theirs) or checkout.git.is_ancestor(result.commit, "HEAD"):
            continue
        cause = f"{result.name} has entries in {path} that this checkout lacks"
        command = f"`{shlex.join(result.merge)}`"
        if theirs.startswith(log):
            fix = f"Nothing was written. Run {command}, then repeat this command."
            raise UserError(f"{cause}, and git could not merge the two logs after a write here", fix)
        raise UserError(
            f"{cause}, and the two logs have diverged",
            f"Nothing was written. Commit that side's wiki folder in place of yours, run {command}, and repeat the "
            "wiki commands that you gave here.",
        )


def _results(checkout: Checkout) -> Iterator[_Result]:
    for name, commit in checkout.landing_branches().items():
        yield _Result(name, checkout.git, commit, ["git", "merge", name])
    sidecar = Sidecar.beside(checkout.root)
    if not sidecar.clone.is_dir():
        return
    clone = Git(sidecar.clone)
    # Pushes leave from the sidecar, so the checkout's remote-tracking branches do not show them.
    for target, commit in last_landings(Database(sidecar)).items():
        if not target.startswith(OUR_BRANCHES):
            yield _Result(target, clone, commit, ["git", "pull", "--no-rebase", *target.split("/", 1)])
