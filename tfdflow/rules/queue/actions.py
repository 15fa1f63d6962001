"""What the queue's rules can ask for. `landing/queue.py` carries these out."""

from dataclasses import dataclass

from tfdflow.model.changes import Change, Point, Ruling
from tfdflow.rules.queue.state import GateRun


@dataclass(frozen=True)
class BuildCandidate:
    change: Change
    onto: Point


@dataclass(frozen=True)
class FetchTip:
    why: str


@dataclass(frozen=True)
class MoveRef:
    """By compare-and-swap. With no tasks, it publishes what the launch took in from the user's base."""

    stack: dict[str, Point]
    """By task, lowest first."""
    why: str


@dataclass(frozen=True)
class TakeLock:
    why: str


@dataclass(frozen=True)
class ReleaseLock:
    pass


@dataclass(frozen=True)
class StartGate:
    gate: GateRun
    why: str


@dataclass(frozen=True)
class CancelGate:
    gate: GateRun
    why: str


@dataclass(frozen=True)
class GiveRuling:
    task: str
    ruling: Ruling
    why: str


@dataclass(frozen=True)
class Regrouped:
    """Only for the log: the rules have changed which entries are gated together."""

    tasks: tuple[str, ...]
    why: str


@dataclass(frozen=True)
class ReportFlaky:
    output: str


@dataclass(frozen=True)
class ReportRedBase:
    """It stops the run."""

    output: str


type QueueAction = (
    BuildCandidate
    | FetchTip
    | MoveRef
    | TakeLock
    | ReleaseLock
    | StartGate
    | CancelGate
    | GiveRuling
    | Regrouped
    | ReportFlaky
    | ReportRedBase
)
