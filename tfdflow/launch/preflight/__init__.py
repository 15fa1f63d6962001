"""Checks made before any money is spent: at each launch, and by `tfdflow doctor`."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from tfdflow.engine.site import Site
from tfdflow.launch.preflight.agents import check_agents, check_caps
from tfdflow.launch.preflight.check import Check
from tfdflow.launch.preflight.hooks import check_hooks
from tfdflow.launch.preflight.host import check_commits, check_disk, check_git, check_pushing
from tfdflow.launch.preflight.imports import check_imports
from tfdflow.launch.preflight.probe import Probes
from tfdflow.launch.preflight.tools import check_tools
from tfdflow.launch.preflight.unseen import unseen_work
from tfdflow.model.errors import UserError
from tfdflow.model.run_settings import RunSettings

__all__ = ["Check", "Probes", "check_git", "check_launch", "examine", "unseen_work"]


def examine(site: Site, settings: RunSettings, probes: Probes) -> list[Check]:
    """The free checks run side by side. A probe costs a call, so it waits until none of them has failed."""
    here = not settings.config.executor.temporal
    free = [check_commits, check_pushing, check_disk, check_hooks, check_caps]
    free += [check_tools, check_imports, check_agents] if here else []
    with ThreadPoolExecutor(len(free)) as threads:
        checks = [check for found in threads.map(lambda look: look(site, settings), free) for check in found]
    if not here:
        return [*checks, Check("workers", "ok", "jobs run on workers, so agents and tools were not looked for here")]
    return checks if _failures(checks) else checks + probes.check(site, settings)


def check_launch(site: Site, settings: RunSettings, tell: Callable[[str], None] = lambda _: None) -> list[str]:
    """Raises for what would stop the run, and tells of anything doubtful. Returns entries for the operator's notes."""
    checks = examine(site, settings, Probes(lambda: site.clone, tell))
    if failures := _failures(checks):
        raise UserError("\n".join(map(str, failures)), "`tfdflow doctor` repeats these checks.")
    warnings = [f"Warning: {check}" for check in checks if check.status == "warning"]
    for warning in warnings:
        tell(warning)
    return ["\n".join(["preflight passed", *(str(check) for check in checks if check.status == "ok")]), *warnings]


def _failures(checks: list[Check]) -> list[Check]:
    return [check for check in checks if check.status == "failed"]
