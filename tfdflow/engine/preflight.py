"""Checks made before any money is spent."""

import re
import shlex
from pathlib import Path

from tfdflow.agents.registry import check
from tfdflow.engine.site import Site
from tfdflow.jobs.secrets import job_environment
from tfdflow.landing.targets import BranchTarget
from tfdflow.model.charter import Charter
from tfdflow.model.errors import UserError
from tfdflow.model.text import count
from tfdflow.repo.git import Git

OLDEST_GIT = (2, 38)


def check_git() -> None:
    version = Git(Path("/"))("version")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_GIT:
        raise UserError(f"{version} cannot merge without a checkout", "Install git 2.38 or later.")


def check_launch(site: Site, charter: Charter) -> list[str]:
    """Raises for what would stop the run. Returns lines for the operator's notes."""
    config = charter.config
    site.clone.check_identity(site.tip.commit)
    env = job_environment(config.pass_env)
    for binding in (*config.roles.values(), *config.routes):
        faults = [check(config.agent(name), env) for name in binding.agent]
        if faults and all(faults) and not config.executor.temporal:
            raise UserError(f"{binding.agent[0]} cannot be used: {faults[0][0].text}", faults[0][0].fix)
    return ["preflight passed: git, identity, agents"]


def unseen_work(site: Site, *, uses_roadmap: bool) -> list[str]:
    """What the user has locally that the run will not build on, each with the command that mends that."""
    config, checkout, target = site.config, site.checkout, site.target
    upstream = target.upstream if isinstance(target, BranchTarget) else target.name
    base, path = shlex.quote(config.base or ""), shlex.quote(config.roadmap)
    push = f"git push origin {base}" if upstream.startswith("origin/") else ""
    notices = []
    if local := checkout.git.resolve(f"refs/heads/{config.base}"):
        if not site.clone.git.resolve(local):
            site.clone.fetch(checkout.root, local)
        if ahead := int(site.clone.git("rev-list", "--count", f"{site.tip.commit}..{local}")):
            notices.append(
                f"Your {config.base} has {count(ahead, 'commit')} that the run will not see. To include them: {push}"
            )
    if uses_roadmap and checkout.git("status", "--porcelain", "--", f":(literal){config.roadmap}"):
        fix = " && ".join(filter(None, (f"git add {path}", f"git commit -m 'Update the roadmap' {path}", push)))
        notices.append(
            f"Your edits to {config.roadmap} are not committed, so the run will not see them. To include them: {fix}"
        )
    elif (
        uses_roadmap and local and checkout.git.ask("diff", "--quiet", f"{local}...HEAD", "--", config.roadmap) is None
    ):
        notices.append(
            f"Your branch changes {config.roadmap}, and the run reads it from {upstream}. Merge the branch first."
        )
    return notices
