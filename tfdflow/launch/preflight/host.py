"""What the host itself needs: git, an identity, the right to push, and disk."""

import os
import re
import shutil
from pathlib import Path

import anyio

from tfdflow.engine.site import Site
from tfdflow.forges.forge import ForgeUnavailable, RateLimited
from tfdflow.forges.github import GitHub
from tfdflow.landing.targets import PushTarget, remote_error
from tfdflow.launch.preflight.check import Check
from tfdflow.model.errors import Unreachable, UserError
from tfdflow.model.run_settings import RunSettings
from tfdflow.repo.git import Git
from tfdflow.sidecar.layout import Sidecar

OLDEST_GIT = (2, 38)
LEAST_DISK_GB = 0.1


def check_git() -> str:
    version = Git(Path("/"))("version")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_GIT:
        raise UserError(f"{version} cannot merge without a checkout", "Install git 2.38 or later.")
    return version


def check_commits(site: Site, settings: RunSettings) -> list[Check]:
    try:
        version = check_git()
        site.clone.check_identity(site.tip.commit)
    except UserError as error:
        return [Check("git", "failed", error.cause, error.fix)]
    commits = "signed commits" if site.clone.signs else "commits"
    return [Check("git", "ok", f"{version} can make {commits}")]


def check_pushing(site: Site, settings: RunSettings) -> list[Check]:
    target = site.target
    if not isinstance(target, PushTarget) or not settings.lands:
        return [Check("push", "ok", "nothing is pushed")]
    # The dry run names a branch that does not exist, so that only access can be the reason for a refusal.
    if refusal := target.push(site.tip.commit, "tfdflow/preflight", "", dry_run=True):
        error = remote_error(f"cannot push to {target.remote}", refusal)
        fix = 'Get write access with a login that needs no prompt, or set land = "branch".'
        pushing = Check("push", "warning" if isinstance(error, Unreachable) else "failed", error.cause, fix)
    else:
        pushing = Check("push", "ok", f"{target.remote} accepts a dry run, which tries no hooks or branch protection")
    if settings.config.land == "pr":
        return [pushing, _check_forge(target.push_url)]
    return [pushing]


def _check_forge(remote_url: str) -> Check:
    try:
        repository = anyio.run(GitHub(remote_url, os.environ).check_access)
    except (RateLimited, ForgeUnavailable) as error:
        return Check("forge", "warning", f"access is unchecked: {error}")
    except UserError as error:
        return Check("forge", "failed", error.cause, error.fix)
    return Check("forge", "ok", f"gh may write to {repository}")


def check_disk(site: Site, settings: RunSettings) -> list[Check]:
    sidecar = Sidecar.beside(site.checkout.root).root
    free = shutil.disk_usage(sidecar if sidecar.exists() else sidecar.parent).free / 1e9
    text = f"{free:.1f} GB free for {sidecar}"
    fix = "Free some space (`tfdflow gc` helps)."
    if free < LEAST_DISK_GB:
        return [Check("disk", "failed", text, fix)]
    if free < settings.config.limits.free_disk_gb:
        return [Check("disk", "warning", f"{text}, which is below free_disk_gb, so few jobs will run at once", fix)]
    return [Check("disk", "ok", text)]
