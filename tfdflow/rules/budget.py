"""The run's caps. What has been spent is summed from the journal at the start, so a cap holds across restarts."""

from dataclasses import dataclass, field

from tfdflow.model.config import Limits
from tfdflow.model.events import Event, JobFinished, Landed, Parked, Requested, Retried


@dataclass
class Budget:
    limits: Limits
    calls: int = 0
    tokens: int = 0
    cost: float = 0
    seconds: float = 0
    begun: set[str] = field(default_factory=set)
    """The tasks that count towards `max_tasks`."""
    parked_in_a_row: int = 0
    """It starts again from 0 at a resume, which is the operator's leave to go on."""
    requested: set[str] = field(default_factory=set)

    @property
    def mean_call_seconds(self) -> float:
        return self.seconds / max(1, self.calls)

    def observe(self, event: Event) -> None:
        if isinstance(event, JobFinished) and event.agent:
            usage, fault = event.outcome.answer.usage, event.outcome.answer.fault
            if not fault or fault.kind not in ("limit", "overload"):
                self.calls += 1
            self.tokens += (usage.input_tokens or 0) + (usage.output_tokens or 0)
            self.cost += usage.cost or 0
            self.seconds += event.outcome.seconds
        elif isinstance(event, Parked):
            self.parked_in_a_row += 1
        elif isinstance(event, Landed | Retried):
            self.parked_in_a_row = 0
        elif isinstance(event, Requested) and event.task not in self.requested:
            self.requested.add(event.task)  # as good as a landing, since the merge may wait all night for a person
            self.parked_in_a_row = 0

    def refuses_a_call(self, calls_under_way: int) -> str | None:
        spent = {"max_calls": self.calls + calls_under_way, "max_tokens": self.tokens, "max_cost": self.cost}
        for name, amount in spent.items():
            if (cap := getattr(self.limits, name)) and amount >= cap:
                return _reached(name, cap)
        return None

    def refuses_a_task(self) -> str | None:
        """Tasks that have begun go on, and a landing among them lifts the pause."""
        if self.parked_in_a_row >= self.limits.parked_in_a_row:
            cause = f"{self.parked_in_a_row} tasks were parked in a row with no landing, so no more are begun"
            return f"{cause}; see why with `tfdflow notes`, then run `tfdflow resume`"
        if self.limits.max_tasks and len(self.begun) >= self.limits.max_tasks:
            return _reached("max_tasks", self.limits.max_tasks)
        return None


def _reached(name: str, cap: float) -> str:
    return f"the cap {name} = {cap} is reached; raise it under [limits] and run `tfdflow resume --config tfdflow.toml`"
