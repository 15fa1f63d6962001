"""Teams: the files under `.tfd/`, a coordinator's draft, and the proposal that the operator confirms."""

import hashlib
import json
import re
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field

from tfdflow.model.base import Data, Declared
from tfdflow.model.paths import TEAMS_FOLDER
from tfdflow.model.replies import Constrained, Plan, WorkItem
from tfdflow.model.text import printable

MANIFEST = f"{TEAMS_FOLDER}/manifest.yaml"


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def canonical(value: Any) -> str:
    """JSON with one spelling, on one line."""
    data = value.model_dump(mode="json") if isinstance(value, BaseModel) else value
    return json.dumps(data, sort_keys=True, separators=(",", ":"), ensure_ascii=False)


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


def check_id(name: str) -> str:
    """Ids become file names, so they cannot name another folder or differ only in case."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,79}", name):
        raise ValueError(f"{name[:80]!r} is not an id: use up to 80 lower-case letters, digits, '-' and '_'")
    return name


def _filled(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be empty")
    return text


def _distinct(ids: tuple[str, ...]) -> tuple[str, ...]:
    if len(set(ids)) < len(ids):
        raise ValueError("an id is listed twice")
    return ids


Id = Annotated[str, AfterValidator(check_id)]
Ids = Annotated[tuple[Id, ...], AfterValidator(_distinct)]
# Without what a terminal would hide, so that the text that is confirmed is the text that was shown.
Text = Annotated[str, AfterValidator(printable)]
Filled = Annotated[Text, AfterValidator(_filled)]
Time = Annotated[AwareDatetime, AfterValidator(lambda time: time.astimezone(UTC))]
Trace = Literal["delivery_receipt"]
MilestoneEvent = Literal["work_started", "handoff", "review", "delivery"]


class Confirmable(Data):
    @property
    def digest(self) -> str:
        return sha256(canonical(self))

    @property
    def fingerprint(self) -> str:
        return self.digest[:12]


class Manifest(Data):
    model_config = ConfigDict(extra="allow")  # other tools share this file
    teams: Ids


class TeamFile(Declared):
    name: Filled
    purpose: Filled
    members: Annotated[Ids, Field(min_length=1)]
    trace: Trace | None = None


class Profile(Declared):
    display_name: Filled
    responsibility: Filled
    expected_output: Filled
    agency_role: Filled | None = None
    """Where the member's method comes from. Nothing is installed or run for it."""
    runtime: Filled | None = None
    """codex_spawn, codex_thread, codex_exec or an agent's name. A new or changed profile needs one."""
    model: Filled | None = None
    reasoning_effort: Filled | None = None
    skills: tuple[Filled, ...] = ()


class NamedProfile(Profile):
    id: Id


class Workstream(Data):
    model_config = ConfigDict(use_attribute_docstrings=True)
    id: Id
    title: Filled
    member: Id
    """The accountable member."""
    acceptance: tuple[Filled, ...]
    writes: tuple[Filled, ...]
    """The write scope, as globs."""
    needs: Ids = ()
    handoff: Filled

    def work_item(self) -> WorkItem:
        facts = [f"Member: {self.member}", *(f"Accepted when: {text}" for text in self.acceptance)]
        details = "\n".join([*facts, f"Hand-off: {self.handoff}"])
        return WorkItem(id=self.id, title=self.title, needs=self.needs, writes=self.writes, details=details)


class TeamDraft(Constrained):
    """A coordinator's reply. Without workstreams it only writes profiles."""

    summary: Text
    team: Id
    name: Filled | None = None
    """With `purpose`, needed for a new team. Left out, it stays as it is, like `purpose` and `trace`."""
    purpose: Filled | None = None
    trace: Trace | None = None
    profiles: Annotated[tuple[NamedProfile, ...], Field(max_length=50)] = ()
    """New or changed members only."""
    acceptance: tuple[Filled, ...] = ()
    exclusions: tuple[Filled, ...] = ()
    reviewer: Id | None = None
    workstreams: Annotated[tuple[Workstream, ...], Field(max_length=50)] = ()


class Runtime(Data):
    name: str
    agent: str
    behaviour: str


class Eligibility(Data):
    claim: str
    source: str


class Member(Data):
    id: Id
    profile: Profile
    previous: Profile | None
    """What the member's file says today, if there is one."""
    runtime: Runtime
    eligibility: tuple[Eligibility, ...]


class TeamProposal(Confirmable):
    outcome: Filled
    summary: Text
    acceptance: tuple[str, ...]
    scope: tuple[str, ...]
    exclusions: tuple[str, ...]
    action: Literal["write profiles", "activate members", "write profiles and activate members"]
    files: tuple[str, ...]
    """The files that confirmation writes, each after those it refers to."""
    team_id: Id
    team: TeamFile
    previous: TeamFile | None
    members: tuple[Member, ...]
    active: tuple[str, ...]
    reviewer: str | None
    workstreams: tuple[Workstream, ...]
    parallel: dict[str, tuple[str, ...]]
    """For each workstream, those that are independent of it and disjoint in scope."""

    def member(self, member_id: str) -> Member:
        return {member.id: member for member in self.members}[member_id]

    def plan(self) -> Plan:
        """Workstreams are the engine's work items."""
        summary = "\n".join([self.summary, *(f"Excluded: {text}" for text in self.exclusions)])
        items = [stream.work_item() for stream in self.workstreams]
        return Plan(summary=summary, items=items, acceptance=self.acceptance)

    def render(self) -> str:
        """Everything that the digest covers, for a person to read."""
        whole = {"outcome", "summary", "acceptance", "scope", "exclusions", "action", "files", "active", "reviewer"}
        sections = {"Proposal": self.model_dump(include=whole), f"Team {self.team_id}": _diff(self.team, self.previous)}
        for member in self.members:
            runtime, profile = member.runtime, member.profile
            defaults = {"model": "the agent's default", "reasoning_effort": "the agent's default"}
            defaults["runtime"] = f"{runtime.name} (the default; the profile names none)"
            fields = _diff(profile, member.previous, defaults)
            fields["behaviour"] = f"{runtime.behaviour} (agent {runtime.agent})"
            fields["eligibility"] = tuple(f"{item.claim} (source: {item.source})" for item in member.eligibility)
            sections[f"Member {member.id}" + ("" if member.previous else " (new)")] = fields
        for stream in self.workstreams:
            order = {"may_run_beside": self.parallel[stream.id]}
            sections[f"Workstream {stream.id}"] = stream.model_dump(exclude={"id"}) | order
        lines = []
        for title, fields in sections.items():
            lines += [title, *(_row(key, value) for key, value in fields.items()), ""]
        lines += ["Confirming this authorises no push, merge or clean-up.", ""]
        return "\n".join([*lines, f"SHA-256      {self.digest}", f"Fingerprint  {self.fingerprint}"])


def _diff(new: BaseModel, old: BaseModel | None, defaults: dict[str, str] | None = None) -> dict[str, Any]:
    fields = {}
    for key, value in new:
        fields[key] = value or (defaults or {}).get(key)
        if old and getattr(old, key) != value:
            fields[f"old {key}"] = getattr(old, key)
    return fields


def _row(key: str, value: str | tuple[str, ...] | None) -> str:
    # Further lines are indented, so that no text can pose as a field or a fingerprint.
    text = "\n".join(value) if isinstance(value, tuple) else value
    return f"  {key.replace('_', ' '):<23}" + (text or "none").replace("\n", "\n" + " " * 25)


class Milestone(Data):
    """A step of a team's run, in the host's words: never a prompt, reasoning or tool output."""

    run: str
    event: MilestoneEvent
    at: Time
    summary: Filled
    member: Id | None = None
    """Who did it; otherwise the coordinator."""
    workstream: Id | None = None
    evidence: tuple[Filled, ...] = ()
    """Commit ids and the like. A review needs some."""


class Delivery(Data):
    """What there is to record once a team's work has landed."""

    proposal: TeamProposal
    milestones: tuple[Milestone, ...]
