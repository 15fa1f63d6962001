"""What a phase wants of a job."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from tfdflow.model.jobs import Diff, HeldBack


@dataclass
class Instructions:
    commit: str
    reply: type[BaseModel]
    directions: list[str] = field(default_factory=list)
    """Sentences of the host's, for the prompt."""
    data: dict[str, str] = field(default_factory=dict)
    """Sections of the prompt, by name, which the agent is told not to obey. An empty one is left out."""
    diffs: dict[str, Diff] = field(default_factory=dict)
    off_limits: tuple[str, ...] = ()
    scope: tuple[str, ...] = ()
    held_back: tuple[HeldBack, ...] = ()
    check: Callable[[Any], dict[str, Any]] | None = None
    """Turns a valid reply into the one to record, or raises ValueError to have the agent asked again."""
    phase: str | None = None
    """What the job is told in `TFDFLOW_PHASE`, if that is not its node's phase."""
