"""What a phase works with: the run, and the one step that it performs."""

import hashlib
import json
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import anyio
from anyio.to_thread import run_sync

from tfdflow.jobs.executor import Executor
from tfdflow.landing.candidates import Point
from tfdflow.landing.queue import Queue
from tfdflow.model.config import Agent, Config
from tfdflow.model.events import Held
from tfdflow.model.graph import TaskGraph
from tfdflow.model.run_settings import RunSettings
from tfdflow.model.state import Key, TaskState
from tfdflow.model.text import spelled_out
from tfdflow.model.workflow import Node
from tfdflow.repo.checkout import Checkout
from tfdflow.repo.clone import Clone


@dataclass
class Run:
    id: str
    settings: RunSettings
    checkout: Checkout
    clone: Clone
    executor: Executor
    queue: Queue
    graph: TaskGraph
    record: Callable[..., None]
    """Journals events and folds them into the tasks' states."""
    turns: Mapping[str, anyio.Lock] = field(default_factory=lambda: defaultdict(anyio.Lock))
    """Parallel items take turns to move their task's head."""
    unmergeable: dict[str, list[str]] = field(default_factory=dict)
    """Tasks that cannot look ahead, each with the dependencies whose work does not merge."""
    resting: dict[str, anyio.Event] = field(default_factory=dict)
    """Tasks whose pull request waits for a person, which keeps no run alive. The event makes one look again."""

    @property
    def config(self) -> Config:
        return self.settings.config

    @property
    def tip(self) -> Point:
        return self.queue.tip.point

    async def with_work_of(self, tasks: list[str]) -> str | None:
        """The tip with these unlanded tasks' work on it, or None if some of it is not built or does not merge."""
        commit = self.tip.commit
        for state in map(self.graph.states.get, self.graph.with_open_needs(tasks)):
            if not (state and state.base and state.head):  # as when the task above it was adopted first
                return None
            merge = await run_sync(self.clone.replay, state.base, state.head, commit)
            if merge.conflicts:
                return None
            commit = await run_sync(lambda: self.clone.commit(merge.tree, commit, message="Look ahead"))  # noqa: B023
        return commit


@dataclass(frozen=True)
class AgentChoice:
    """The agent chosen for a call."""

    name: str
    agent: Agent
    exact: bool = True
    passed_over: tuple[str, ...] = ()


@dataclass(eq=False)
class Step:
    run: Run
    state: TaskState
    name: str
    item: str
    choice: AgentChoice | None = None
    ready_at: float = field(default_factory=time.monotonic)
    waited_for: Literal["slot", "provider limit", "operator"] = "slot"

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
