"""A workflow as a file declares it: the engine's own rules, and those of the features that it asks for."""

from typing import Literal, Self

from pydantic import Field, model_validator

from tfdflow.model.workflow import Node, Slug, Workflow
from tfdflow.teams.workflows import check_workflow


class DeclaredNode(Node):
    reply: Literal["plan", "brief", "team", "triage", "assess"] = "plan"


class WorkflowFile(Workflow):
    nodes: dict[Slug, DeclaredNode] = Field(min_length=1, max_length=200)  # type: ignore[assignment]

    @model_validator(mode="after")
    def _suits_its_features(self) -> Self:
        check_workflow(self)
        return self
