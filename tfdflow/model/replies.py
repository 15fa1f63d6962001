"""What agents answer. Field docstrings reach the agent as part of the reply's JSON Schema."""

import graphlib
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from tfdflow.model.base import Data
from tfdflow.model.config import Glob, Weight

FIX = "fix"
"""The item of a call that repairs work which was sent back."""
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$")]
Verdict = Literal["pass", "revise", "fail"]
Classification = Literal["adopt-complete", "adopt-partial", "continue-manual", "discard"]


class Reply(Data):
    model_config = ConfigDict(use_attribute_docstrings=True, coerce_numbers_to_str=True)


class Topic(Reply):
    id: Name
    title: str


class WorkItem(Topic):
    needs: list[str] = []
    """Ids of the items whose code this one builds on."""
    writes: list[Glob] = []
    """Globs, from the repository's root, of every file that it will change."""
    details: str = ""
    """What to change and how to test it."""
    weight: Weight = "normal"


class Brief(Reply):
    summary: str
    topics: list[Topic] = Field([], max_length=12)
    """Questions to research separately, if you were asked for any."""
    asks: list[str] = []
    """The optional steps that this task needs, from those offered."""

    @model_validator(mode="after")
    def _topics_are_distinct(self) -> Self:
        if len({topic.id for topic in self.topics}) < len(self.topics):
            raise ValueError("topic ids must be unique")
        return self


class Plan(Reply):
    summary: str
    items: list[WorkItem] = Field(max_length=100)
    acceptance: list[str] = []
    """Observable conditions that show the task is done."""
    asks: list[str] = []
    """The optional steps that this task needs, from those offered."""
    waits_for: list[str] = []
    """Ids of other open roadmap tasks that must land first. The task is planned again when they have."""

    @model_validator(mode="after")
    def _items_form_a_graph(self) -> Self:
        needs = {item.id: item.needs for item in self.items}
        if len(needs) < len(self.items) or FIX in needs:
            raise ValueError(f"item ids must be unique, and none may be '{FIX}'")
        if unknown := {need for item in self.items for need in item.needs} - set(needs):
            raise ValueError(f"items need {sorted(unknown)}, which are not items of this plan")
        try:
            graphlib.TopologicalSorter(needs).prepare()
        except graphlib.CycleError as error:
            raise ValueError(f"items need each other in a cycle: {' -> '.join(error.args[1])}") from None
        return self


class Constrained(Reply):
    constraints: list[str] = []
    """Headings of the engineering contract's sections that apply. Builders are given only those."""


class ConstrainedPlan(Constrained, Plan):
    pass


class Proposal(Reply):
    title: str
    text: str = ""
    """What is wrong or missing, where, and how to tell that it is mended."""


class Finding(Reply):
    severity: str
    """critical, major or minor. A critical finding sends the work back, whatever the verdict."""
    text: str
    """Where, what is wrong, and what would mend it."""


def is_critical(severity: str) -> bool:
    return severity.strip().lower() in ("critical", "blocker", "blocking", "fatal", "p0")


class Review(Reply):
    verdict: Verdict
    """revise sends the work back; fail means that no revision can save it, and calls the operator."""
    findings: list[Finding] = []
    summary: str = ""
    proposals: list[Proposal] = []
    """Worthwhile follow-up work that need not hold this task back."""

    @model_validator(mode="after")
    def _a_critical_finding_is_no_pass(self) -> Self:
        if self.verdict == "pass" and any(is_critical(finding.severity) for finding in self.findings):
            object.__setattr__(self, "verdict", "revise")  # the model is frozen
        return self


class Built(Reply):
    summary: str
    """What you changed and why, for the commit message."""


class Handoff(Built):
    blocker: str | None = None
    """Null, unless you cannot finish within your scope. Then say what stops you: a person must act on it."""


class Audit(Reply):
    summary: str
    proposals: list[Proposal] = []
