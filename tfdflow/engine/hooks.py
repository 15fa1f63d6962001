"""How a feature follows a run, to do work of its own in answer. `tfdflow/features.py` lists those that do."""

from collections.abc import Callable
from dataclasses import dataclass

from tfdflow.engine.background import Background
from tfdflow.jobs.processes import Processes
from tfdflow.model.events import Event
from tfdflow.phases.context import Run
from tfdflow.phases.hooks import StepHooks
from tfdflow.rules.scheduler.state import Schedule
from tfdflow.sidecar.stored_run import StoredRun


@dataclass(frozen=True)
class LiveRun:
    """The parts of a run that has a coordinator."""

    run: Run
    stored: StoredRun
    schedule: Schedule
    background: Background
    processes: Processes


class RunHooks:
    """The coordinator's loop calls these one at a time. An event that one records is passed round after it returns.

    To have an agent do something, record a `TaskAdded` whose origin is "host". Anything slow goes to the background.
    """

    def __init__(self, live: LiveRun) -> None:
        self.live = live
        self.run = live.run
        self.stored = live.stored

    def begin(self) -> None:
        """When a coordinator starts: do whatever a crash cut short."""

    def observe(self, event: Event) -> None:
        """For each event, in the journal's order."""

    def look_around(self) -> None:
        """Every few seconds."""

    def add_last_tasks(self) -> bool:
        """Nothing else is left to do. Says whether it added a task, which keeps the run going."""
        return False

    async def end(self, reason: str) -> None:
        """After the run's last step."""


@dataclass(frozen=True)
class Features:
    step_hooks: list[StepHooks]
    run_hooks: list[Callable[[LiveRun], RunHooks]]
