"""What a phase works with: the run, and the one step that it performs."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import anyio

from tfdflow.jobs.executor import Executor
from tfdflow.landing.candidates import Stacker
from tfdflow.landing.queue import LandingQueue
from tfdflow.model.changes import Point
from tfdflow.model.config import Config
from tfdflow.model.events import Held
from tfdflow.model.graph import TaskGraph
from tfdflow.model.run_settings import RunSettings
from tfdflow.model.state import Key, TaskState
from tfdflow.model.text import spelled_out
from tfdflow.model.workflow import Node
from tfdflow.repo.checkout import Checkout
from tfdflow.repo.clone import Clone
from tfdflow.rules.agents import AgentChoice
from tfdflow.rules.unlanded import Built, UnlandedWork
lazy from tfdflow.phases.hooks import StepHooks


@dataclass
class Run:
    id: str
    settings: RunSettings
    checkout: Checkout
    clone: Clone
    executor: Executor
    queue: LandingQueue
    graph: TaskGraph
    record: Callable[..., None]
    """Journals events and folds them into the tasks' states."""
    hooks: Sequence[StepHooks]
    turns: Mapping[str, anyio.Lock] = field(default_factory=lambda: defaultdict(anyio.Lock))
    """Parallel items take turns to move their task's head."""
    resting: dict[str, anyio.Event] = field(default_factory=dict)
    """Tasks whose step waits for a person, which keeps no run alive. The event makes the step look again."""
    stacked: dict[str, dict[UnlandedWork, Built]] = field(default_factory=dict)
    """The candidates of unlanded work on the newest tip, so that two steps which ask get the same commit."""

    @property
    def config(self) -> Config:
        return self.settings.config

    @property
    def tip(self) -> Point:
        return self.queue.state.tip

    @property
    def stacker(self) -> Stacker:
        return self.queue.tip.stacker


@dataclass(eq=False)
class Step:
    run: Run
    state: TaskState
    name: str
    item: str
    choice: AgentChoice | None = None
    """None for a command, and for a step that the host performs."""
    waited: float = 0
    waited_for: Literal["slot", "provider limit"] = "slot"

    @property
    def task(self) -> str:
        return self.state.id

    @property
    def key(self) -> Key:
        return self.name, self.item

    @property
    def node(self) -> Node:
        return self.state.workflow.nodes[self.name]

    def record(self, kind: Callable[..., Any], **fields: Any) -> None:
        self.run.record(kind(task=self.task, **fields))

    def is_approved(self, reason: str, details: str = "", *, digest: str = "") -> bool:
        """If it is not, the step is held until the operator answers.

        An approval covers these words on this version of the work. What has a `digest` of its own is approved by
        that, and the operator must quote it.
        """
        shown = spelled_out(details)
        held = json.dumps([self.run.id, self.task, self.name, self.state.version, reason, shown])
        fingerprint = digest or hashlib.sha256(held.encode()).hexdigest()
        if fingerprint not in self.state.approved:
            self.record(Held, node=self.name, fingerprint=fingerprint, reason=reason, details=shown, exact=bool(digest))
        return fingerprint in self.state.approved
