"""Audit: a look at landed work that holds no lock and blocks no task. It may propose follow-up work."""

from tfdflow.model.jobs import Diff
from tfdflow.model.replies import Audit
from tfdflow.phases.context import Step
from tfdflow.phases.instructions import Instructions
from tfdflow.phases.work import finish, run_job


async def perform(step: Step) -> None:
    landed = step.state.landed
    assert landed
    instructions = Instructions(landed, Audit, diffs={"change.diff": Diff(old=f"{landed}^", new=landed)})
    await finish(step, await run_job(step, instructions))
