"""What a roadmap is read into."""

from dataclasses import dataclass, field
from typing import Literal

Form = Literal["dotted", "numbered", "spec-kit", "plain"]
ProblemKind = Literal["cycle", "unknown", "duplicate", "ambiguous", "external", "unscheduled", "unordered"]


@dataclass(frozen=True)
class Problem:
    line: int
    kind: ProblemKind
    text: str
    task: str | None = None
    blocks: bool = False


@dataclass(frozen=True)
class RoadmapTask:
    id: str
    title: str
    done: bool
    line: int
    text: str
    """Its Markdown source, without the tasks nested in it."""
    requires: tuple[str, ...] = ()
    """As written: ranges are expanded, steps and phases are not."""
    external: tuple[str, ...] = ()
    """Human gates and other projects' tasks, which make no edge."""
    step: str = ""
    parent: str | None = None
    addendum: bool = False
    optional: bool = False
    left_out: str = ""
    """Why it is not to be built, in the file's own terms."""
    cancelled: bool = False
    """It is left out for good, so its step and phase are complete without it."""
    parallel: bool = False
    """Marked `[P]`: may run beside its neighbours."""
    surroundings: tuple[str, ...] = field(default=(), repr=False, compare=False)
    """The parts of `context`, shared between tasks."""

    @property
    def context(self) -> str:
        """The headings and prose above the task, then the items it is nested in."""
        return "\n\n".join(self.surroundings)
