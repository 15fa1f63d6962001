"""The host's own gate rules. They judge a task's work before the project's commands do, and again before it lands.

A rule returns what is wrong, in words that tell the builder how to mend it. Each objection becomes a finding of the
gate, so the work goes back for a fix and uses one of the gate's rounds. A new rule is a function in `RULES`.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

from tfdflow.model.config import Config
from tfdflow.model.state import TaskState
from tfdflow.repo.clone import Clone


@dataclass
class WorkToGate:
    state: TaskState
    config: Config
    clone: Clone

    @cached_property
    def changes(self) -> dict[str, str]:
        """Each path that the task changes: "A" if it is added, "M" modified, "D" deleted, "T" of another type."""
        if not self.state.base or not self.state.head:
            return {}
        return self.clone.changes(self.state.base, self.state.head)

    def read(self, path: str) -> bytes | None:
        """A file as the task leaves it, or None if there is none."""
        return self.clone.git.read(self.state.head, path) if self.state.head else None

    def read_before(self, path: str) -> bytes | None:
        """A file as it was on the commit that the task built on, or None if there was none."""
        return self.clone.git.read(self.state.base, path) if self.state.base else None


def edits_that_could_not_be_committed(work: WorkToGate) -> Iterable[str]:
    return work.state.not_committed


def files_that_are_held_back(work: WorkToGate) -> Iterable[str]:
    return [held.why for held in work.state.held_back]


RULES: tuple[Callable[[WorkToGate], Iterable[str]], ...] = (
    edits_that_could_not_be_committed,
    files_that_are_held_back,
)
"""They run in a thread, so they may ask git."""


def objections_to(work: WorkToGate) -> list[str]:
    return list(dict.fromkeys(text for rule in RULES for text in rule(work)))
