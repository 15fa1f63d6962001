"""Checks made before any money is spent: at each launch, and by `tfdflow doctor`."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from tfdflow.engine.preflight.agents import check_agents, check_caps
from tfdflow.engine.preflight.check import Check
from tfdflow.engine.preflight.hooks import check_hooks
from tfdflow.engine.preflight.host import check_commits, check_disk, check_git, check_pushing
from tfdflow.engine.preflight.imports import check_imports
from tfdflow.engine.preflight.probe import Probes
from tfdflow.engine.preflight.tools import check_tools
from tfdflow.engine.preflight.unseen import unseen_work
from tfdflow.engine.site import Site
from tfdflow.model.charter import Charter
from tfdflow.model.errors import UserError

__all__ = ["Check", "Probes", "check_git", "check_launch", "examine", "unseen_work"]


def examine(site: Site, charter: Charter, probes: Probes) -> list[Check]:
    """The free checks run side by side. A probe costs a call, so it waits until none of them has failed."""
    here = not charter.config.executor.temporal
    free = [check_commits, check_pushing, check_disk, check_hooks, check_caps]
    free += [check_tools, check_imports, check_agents] if here else []
    with ThreadPoolExecutor(len(free)) as threads:
        checks = [check for found in threads.map(lambda look: look(site, charter), free) for check in found]
    if not here:
        return [*checks, Check("workers", "ok", "jobs run on workers, so agents and tools were not looked for here")]
    return checks if _failures(checks) else checks + probes.check(site, charter)


def check_launch(site: Site, charter: Charter, tell: Callable[[str], None] = lambda _: None) -> list[str]:
    """Raises for what would stop the run, and tells of anything doubtful. Returns entries for the operator's notes."""
    checks = examine(site, charter, Probes(lambda: site.clone, tell))
    if failures := _failures(checks):
        raise UserError("\n".join(map(str, failures)), "`tfdflow doctor` repeats these checks.")
    warnings = [f"Warning: {check}" for check in checks if check.status == "warning"]
    for warning in warnings:
        tell(warning)
    return ["\n".join(["preflight passed", *(str(check) for check in checks if check.status == "ok")]), *warnings]


def _failures(checks: list[Check]) -> list[Check]:
    return [check for check in checks if check.status == "failed"]
