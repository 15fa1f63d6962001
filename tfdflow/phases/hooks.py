"""How a feature takes part in the steps of tasks. `tfdflow/features.py` lists those that do."""

from tfdflow.model.changes import Change
from tfdflow.model.config import Binding
from tfdflow.model.jobs import Outcome
from tfdflow.model.state import Key, TaskState
from tfdflow.phases.context import Step
from tfdflow.phases.instructions import Instructions


class StepHooks:
    """Each is asked about every step of the run. As written here, none of them does anything."""

    def binding(self, state: TaskState, key: Key) -> Binding | None:
        """The step's agent, in place of the config's. The scheduler's rules ask, so this must be pure."""
        return None

    async def takes_over(self, step: Step) -> bool:
        """Perform the step in place of its phase, and say so."""
        return False

    async def instruct(self, step: Step, instructions: Instructions) -> None:
        """Change what a job is asked, before it starts."""

    def judge(self, step: Step, outcome: Outcome) -> Outcome:
        """Change what came of a job, before its reply is checked."""
        return outcome

    def amend(self, step: Step, change: Change) -> Change:
        """Add to what the host writes beside a task's work, before that is gated."""
        return change
