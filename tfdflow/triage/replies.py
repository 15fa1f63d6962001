"""What a triager answers. Field docstrings reach the agent as part of the reply's JSON Schema."""

from typing import Literal

from tfdflow.model.replies import Reply


class Decision(Reply):
    proposal: str
    """The proposal's key."""
    action: Literal["addendum", "task", "drop"]
    place: str = ""
    """For an addendum, the finished task's id; for a task, the step's id."""
    title: str = ""
    details: list[str] = []
    requires: list[str] = []
    reason: str = ""
    """Why, when it is dropped."""


class Triage(Reply):
    summary: str = ""
    decisions: list[Decision]
