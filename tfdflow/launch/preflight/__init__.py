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
    uses_workers = bool(settings.config.executor.temporal)
    free = [check_commits, check_pushing, check_disk, check_hooks, check_caps]
    if not uses_workers:
        free += [check_tools, check_imports, check_agents]
    checks: list[Check] = []
    with ThreadPoolExecutor(len(free)) as threads:
        for found in threads.map(lambda check: check(site, settings), free):
            checks += found
    if uses_workers:
        checks.append(Check("workers", "ok", "jobs run on workers, so agents and tools were not looked for here"))
    elif not _failures(checks):
        checks += probes.check(site, settings)
    return checks


def check_launch(site: Site, settings: RunSettings, tell: Callable[[str], None] = lambda _: None) -> list[str]:
    """Raises for what would stop the run, and tells of anything doubtful. Returns entries for the operator's notes."""
    checks = examine(site, settings, Probes(lambda: site.clone, tell))
    if failures := _failures(checks):
        raise UserError("\n".join(map(str, failures)), "`tfdflow doctor` repeats these checks.")
    warnings = [f"Warning: {check}" for check in checks if check.status == "warning"]
    for warning in warnings:
        tell(warning)
    passed = [str(check) for check in checks if check.status == "ok"]
    return ["\n".join(["preflight passed", *passed]), *warnings]


def _failures(checks: list[Check]) -> list[Check]:
    return [check for check in checks if check.status == "failed"]
