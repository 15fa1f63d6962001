"""A launch's checks without the launch. Unless an agent is probed, nothing is written."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import cache

from tfdflow.launch.preflight import Check, Probes, examine
from tfdflow.launch.preflight.rehearsal import check_worktrees
from tfdflow.launch.prepare import RunRequest, open_clone, prepare
from tfdflow.model.errors import UserError


def diagnose(request: RunRequest, tell: Callable[[str], None], *, probe_everyone: bool) -> list[Check]:
    with ExitStack() as stack:
        checks = []
        try:
            try:
                launch = stack.enter_context(prepare(request, dry_run=True))
            except UserError as error:  # if a goal can be run all the same, only the roadmap is at fault
                launch = stack.enter_context(prepare(replace(request, goal="Any goal"), dry_run=True))
                checks.append(Check("roadmap", "warning", error.cause, error.fix))
        except UserError as error:
            return [Check("project", "failed", error.cause, error.fix)]
        site = launch.site
        found = f"{site.checkout.project}, with the workflow {launch.settings.workflow}"
        checks.insert(0, Check("project", "ok", found))
        checks += [Check("project", "warning", notice) for notice in launch.notices]
        checks.append(check_worktrees(site))
        probes = Probes(cache(lambda: open_clone(site.checkout)), tell, everyone=probe_everyone)
        return checks + examine(site, launch.settings, probes)
