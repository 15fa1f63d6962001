"""What the scheduler's rules can ask for. `engine/actions.py` carries these out."""

from dataclasses import dataclass

from tfdflow.model.events import Closed, Event, Parked
from tfdflow.rules.agents import AgentChoice
from tfdflow.rules.scheduler.state import StepId, Waiting


@dataclass(frozen=True)
class StartStep:
    step: StepId
    why: str
    agent: AgentChoice | None = None
    waited: Waiting | None = None
    needs_a_claim: bool = False
    """The task has not begun, so another run may still take it first."""


@dataclass(frozen=True)
class CancelStep:
    """Only for a step that has no job: a job's outcome is always collected."""

    step: StepId
    why: str


@dataclass(frozen=True)
class CancelJob:
    """It ends now, and its edits are kept."""

    task: str
    job: str
    why: str


@dataclass(frozen=True)
class CancelAllGates:
    why: str


@dataclass(frozen=True)
class GaveUpPlace:
    """Only for the log: tasks that the queue held behind this one's repair may now land before it."""

    task: str
    why: str


@dataclass(frozen=True)
class Conclude:
    """Put the task's work on a branch where the operator can reach it, and only then record the event."""

    event: Parked | Closed


@dataclass(frozen=True)
class RecordEvents:
    events: tuple[Event, ...]


@dataclass(frozen=True)
class SettleClaim:
    """Tell other runs that the task has landed, or else that it is free."""

    task: str
    landed: bool


@dataclass(frozen=True)
class PauseAgent:
    agent: str
    until: float
    why: str


type SchedulerAction = (
    StartStep
    | CancelStep
    | CancelJob
    | CancelAllGates
    | GaveUpPlace
    | Conclude
    | RecordEvents
    | SettleClaim
    | PauseAgent
)
type Actions = list[SchedulerAction]


def record(*events: Event) -> Actions:
    return [RecordEvents(events)] if events else []
