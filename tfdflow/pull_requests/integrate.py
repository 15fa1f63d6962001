"""The integrate phase, where the forge does the merge."""

import os

import anyio

from tfdflow.forges.forge import Forge
from tfdflow.forges.github import GitHub
from tfdflow.landing.targets import RequestTarget
from tfdflow.phases.context import Step
from tfdflow.phases.gate import has_no_objections
from tfdflow.phases.hooks import StepHooks
from tfdflow.pull_requests.watch import Watch


class PullRequestSteps(StepHooks):
    def __init__(self) -> None:
        self._forge: Forge | None = None
        self._merging = anyio.Lock()

    async def takes_over(self, step: Step) -> bool:
        if step.node.phase != "integrate":
            return False
        target = step.run.queue.tip.target
        assert isinstance(target, RequestTarget)
        self._forge = self._forge or GitHub(target.push_url, os.environ)
        if await has_no_objections(step):
            await Watch(step, target, self._forge, self._merging).follow()
        return True
