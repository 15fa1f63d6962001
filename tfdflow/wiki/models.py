"""What goes into a wiki: proposals, which need confirming, and records, which do not."""

import re
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, model_validator

from tfdflow.model.base import Declared
from tfdflow.model.text import one_line
from tfdflow.teams.models import Confirmable, Filled, Id, Ids, MilestoneEvent, Text, Time, now, sha256

LONG = 1000  # code points
SCHEMA, INDEX, LOG = "schema.md", "index.md", "log.md"


def normalised(text: str) -> str:
    """Digests are taken over this form, which git's conversion of line ends cannot change."""
    return re.sub(r"\r\n?", "\n", text).lstrip("\ufeff")


Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Line = Annotated[Filled, AfterValidator(one_line)]
Summary = Annotated[Filled, Field(max_length=LONG)]
Document = Annotated[str, Field(pattern=r"^[^\x00]+$", max_length=1_000_000), AfterValidator(normalised)]
ChangeKind = Literal["init", "ingest", "repair", "resolution", "schema"]


class WikiProblem(NamedTuple):
    path: str
    rule: str
    text: str

    def __str__(self) -> str:
        return f"{one_line(self.path)}: {self.text} [{self.rule}]"


class Actor(Declared):
    type: Literal["user", "coordinator", "member"]
    id: Id

    @property
    def label(self) -> str:
        return f"the {self.type}" if self.id == self.type else f"{self.type} {self.id}"


class Source(Declared):
    name: Line
    text: Document

    @property
    def path(self) -> str:
        return f"raw/{sha256(self.text)}.md"


class Page(Declared):
    name: Id
    """The page is stored as pages/NAME.md."""
    title: Line
    summary: Line
    status: Literal["current", "disputed"] = "current"
    body: Annotated[Filled, Field(max_length=100_000)]
    """Markdown that cites each source as [its name](../raw/DIGEST.md)."""

    @property
    def path(self) -> str:
        return f"pages/{self.name}.md"


class WikiProposal(Declared, Confirmable):
    team: Id
    kind: ChangeKind
    actor: Actor
    at: Time
    baseline: Digest
    summary: Summary
    sources: tuple[Source, ...] = ()
    pages: tuple[Page, ...] = ()
    remove: Ids = ()
    """Names of pages."""
    schema_text: Annotated[Filled, AfterValidator(normalised)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _without_its_own_digest(cls, data: Any) -> Any:
        """They are printed with the proposal for convenience, and never trusted."""
        return {k: v for k, v in data.items() if k not in ("digest", "fingerprint")} if isinstance(data, dict) else data

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        names = [*(page.name for page in self.pages), *self.remove]
        if len(set(names)) < len(names):
            raise ValueError("a page is named twice")
        if (self.schema_text is not None) != (self.kind in ("init", "schema")):
            raise ValueError("schema_text goes with the kinds init and schema, and only with them")
        return self


class Signed(Declared):
    actor: Actor
    at: Time = Field(default_factory=now)


class QueryRecord(Signed):
    question: Annotated[Filled, Field(max_length=100_000)]
    answer: Annotated[Filled, Field(max_length=100_000)]
    references: tuple[Text, ...] = ()
    """Paths under pages/ or raw/."""
    baseline: Digest | None = None
    """The wiki that answered. The default is the present one."""


class ActivityRecord(Signed):
    event: MilestoneEvent | Literal["backfill"]
    work_id: Line
    workstream: Id | None = None
    members: Ids = ()
    summary: Summary
    details: Annotated[Text, Field(max_length=100_000)] = ""
    evidence: tuple[Summary, ...] = ()
    references: tuple[Text, ...] = ()

    @model_validator(mode="after")
    def _reviews_have_evidence(self) -> Self:
        if self.event == "review" and not self.evidence:
            raise ValueError("a review needs evidence, such as the commit that was reviewed")
        return self
