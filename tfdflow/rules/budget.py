"""The run's caps. Spending is summed from the journal, so a cap holds across restarts."""

from tfdflow.model.config import Limits
from tfdflow.model.events import Event, JobFinished, Landed, Parked, Requested, Retried
from tfdflow.sidecar.database import Database


class Budget:
    def __init__(self, limits: Limits, database: Database, run: str) -> None:
        self._limits = limits
        query = "SELECT total(calls), total(tokens), total(cost), total(seconds) FROM spend WHERE run = ?"
        self._calls, self._tokens, self._cost, self._seconds = database.rows(query, run)[0]
        query = """SELECT id FROM tasks WHERE run = ?1 AND origin != 'host'
                   AND id IN (SELECT task FROM events WHERE kind = 'JobStarted' AND run = ?1)"""
        self._begun = {row[0] for row in database.rows(query, run)} if limits.max_tasks else set()
        self._parked_in_a_row = 0  # resuming is the operator's leave to go on
        self._requested: set[str] = set()

    @property
    def mean_call_seconds(self) -> float:
        return float(self._seconds / max(1, self._calls))

    def observe(self, event: Event) -> None:
        if isinstance(event, JobFinished) and event.agent:
            usage, fault = event.outcome.answer.usage, event.outcome.answer.fault
            self._calls += not (fault and fault.kind in ("limit", "overload"))
            self._tokens += (usage.input_tokens or 0) + (usage.output_tokens or 0)
            self._cost += usage.cost or 0
            self._seconds += event.outcome.seconds
        elif isinstance(event, Parked):
            self._parked_in_a_row += 1
        elif isinstance(event, Landed | Retried):
            self._parked_in_a_row = 0
        elif isinstance(event, Requested) and event.task not in self._requested:
            self._requested.add(event.task)  # as good as a landing, since the merge may wait all night for a person
            self._parked_in_a_row = 0

    def refuses_a_call(self, calls_under_way: int) -> str | None:
        limits = self._limits
        spent = {"max_calls": self._calls + calls_under_way, "max_tokens": self._tokens, "max_cost": self._cost}
        for name, amount in spent.items():
            if (cap := getattr(limits, name)) and amount >= cap:
                return _reached(name, cap)
        return None

    def refuses_a_task(self) -> str | None:
        """Tasks that have begun go on, and a landing among them lifts the pause."""
        if self._parked_in_a_row >= self._limits.parked_in_a_row:
            cause = f"{self._parked_in_a_row} tasks were parked in a row with no landing, so no more are begun"
            return f"{cause}; see why with `tfdflow notes`, then run `tfdflow resume`"
        if self._limits.max_tasks and len(self._begun) >= self._limits.max_tasks:
            return _reached("max_tasks", self._limits.max_tasks)
        return None

    def begin(self, task: str) -> None:
        self._begun.add(task)


def _reached(name: str, cap: float) -> str:
    return f"the cap {name} = {cap} is reached; raise it under [limits] and run `tfdflow resume --config tfdflow.toml`"
