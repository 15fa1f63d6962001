"""Where a run works: the user's checkout, the sidecar's clone, and the landing target at its tip."""

import time
from collections.abc import Callable
from contextlib import AsyncExitStack

from tfdflow.jobs.executor import Executor
from tfdflow.jobs.local import LocalExecutor
from tfdflow.jobs.processes import Processes
from tfdflow.landing.branch.target import BranchTarget
from tfdflow.landing.candidates import Stacker
from tfdflow.landing.targets import open_target
from tfdflow.model.config import Config
from tfdflow.repo.checkout import Checkout
from tfdflow.repo.clone import Clone
from tfdflow.sources.goal import GoalSource
from tfdflow.sources.registry import source_at
lazy from tfdflow.engine.remote import remote_executor


class Site:
    def __init__(
        self,
        checkout: Checkout,
        clone: Clone,
        config: Config,
        *,
        uses_roadmap: bool,
        new_run: bool = False,
        dry_run: bool = False,
    ):
        assert config.base
        self.checkout, self.clone, self.config = checkout, clone, config
        self.target = open_target(clone, checkout, config)
        if isinstance(self.target, BranchTarget):
            if new_run:
                self.target.start_over_if_deleted()
            if not dry_run:
                self.target.catch_up()
        self.stacker = Stacker(clone, source_at(config.roadmap) if uses_roadmap else GoalSource())
        self.read_at = time.time()
        self.tip = self.stacker.point(self.target.fetch())


async def open_executor(
    stack: AsyncExitStack,
    config: Config,
    checkout: Checkout,
    clone: Clone,
    processes: Processes,
    note: Callable[[str], None] = lambda _: None,
) -> Executor:
    if not config.executor.temporal:
        return LocalExecutor(clone, checkout.root, processes)
    return await stack.enter_async_context(remote_executor(config.executor, checkout, clone, note))
