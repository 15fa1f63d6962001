"""What a task's work is built on."""

from tfdflow.landing.candidates import Point
from tfdflow.phases.context import Step


async def base_for(step: Step) -> Point:
    return step.run.tip
