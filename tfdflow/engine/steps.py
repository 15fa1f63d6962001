"""Performing a step: a feature's own way if it has one, and otherwise that of the step's phase."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

import structlog

from tfdflow.engine.branches import conclude
from tfdflow.model.errors import TaskFault
from tfdflow.model.events import Parked
from tfdflow.model.text import one_line
from tfdflow.phases import audit, gate, implement, integrate, plan, review
from tfdflow.phases.context import Step
from tfdflow.phases.starting_point import Unstackable

PHASES: dict[str, Callable[[Step], Awaitable[None]]] = {
    "plan": plan.perform,
    "review": review.perform,
    "implement": implement.perform,
    "gate": gate.perform,
    "integrate": integrate.perform,
    "audit": audit.perform,
}

log = structlog.get_logger()


async def perform(step: Step) -> None:
    try:
        with suppress(Unstackable):
            for hooks in step.run.hooks:
                if await hooks.takes_over(step):
                    return
            await PHASES[step.node.phase](step)
    except TaskFault as fault:
        if step.key in step.state.open_jobs:
            raise  # the job must still be collected, which parking would try again at once
        log.error("park the task", task=step.task, cause=fault.cause, exc_info=True)
        reason = f"{step.name} cannot go on: {one_line(fault.cause)}"
        await conclude(step.run, step.state, Parked(task=step.task, node=step.name, reason=reason, evidence=str(fault)))
