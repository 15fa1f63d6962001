"""From a draft to the exact proposal. A broken rule is a ValueError, worded for whoever wrote the draft."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

import networkx as nx

from tfdflow.model.errors import UserError
from tfdflow.model.globs import check_glob, may_overlap
from tfdflow.model.paths import TEAMS_FOLDER
from tfdflow.teams.eligibility import assess, resolve_runtime
from tfdflow.teams.files import Reader, load_team, member_path, read, team_ids, team_path
from tfdflow.teams.models import (
    MANIFEST,
    Member,
    NamedProfile,
    Profile,
    TeamDraft,
    TeamFile,
    TeamProposal,
    Workstream,
)


def complete(
    draft: TeamDraft, outcome: str, reader: Reader, agents: Collection[str], skills: Sequence[Path]
) -> TeamProposal:
    """Broken files under `.tfd/` raise UserError instead, since no draft can mend them."""
    team_id, listed = draft.team, team_ids(reader)
    if team_id not in listed and not (draft.name and draft.purpose and draft.profiles):
        known = ", ".join(listed) or "none"
        raise ValueError(f"unknown team '{team_id}' (known: {known}); a new team needs a name, a purpose and profiles")
    existing = load_team(reader, team_id).members if team_id in listed else {}
    _once("profile", [profile.id for profile in draft.profiles])
    profiles = existing | {profile.id: Profile(**profile.model_dump(exclude={"id"})) for profile in draft.profiles}
    previous = read(TeamFile, reader, team_path(team_id))
    settings = draft.model_dump(include={"name", "purpose", "trace"}, exclude_none=True)
    team = TeamFile.model_validate(dict(previous or {}) | settings | {"members": tuple(profiles)})
    active = _active(draft, profiles)

    members, files = [], []
    for member_id, profile in profiles.items():
        old = read(Profile, reader, member_path(team_id, member_id))
        evidence, faults = assess(profile, agents, skills)
        if profile != old:
            files.append(member_path(team_id, member_id))
            if not profile.runtime:
                faults["runtime"] = "a new or changed profile needs a runtime"
        if faults and (profile != old or member_id in active):
            raise ValueError(f"member {member_id}: {'; '.join(faults.values())}")
        runtime = resolve_runtime(profile.runtime)
        members.append(Member(id=member_id, profile=profile, previous=old, runtime=runtime, eligibility=evidence))
    if team != previous:
        files.append(team_path(team_id))
    if team_id not in listed:
        files.append(MANIFEST)
    if not (files or active):
        raise ValueError("there is nothing to confirm: no profile changes and there is no workstream")

    return TeamProposal(
        outcome=outcome,
        summary=draft.summary,
        acceptance=draft.acceptance,
        scope=dict.fromkeys(glob for stream in draft.workstreams for glob in stream.writes).keys(),
        exclusions=draft.exclusions,
        action=" and ".join(deed for deed, on in (("write profiles", files), ("activate members", active)) if on),
        files=files,
        team_id=team_id,
        team=team,
        previous=previous,
        members=members,
        active=active,
        reviewer=draft.reviewer,
        workstreams=draft.workstreams,
        parallel=_parallel(draft.workstreams),
    )


def check_unchanged(proposal: TeamProposal, reader: Reader, agents: Collection[str], skills: Sequence[Path]) -> None:
    """Refuse a proposal that would not come out the same today. Comments and layout in the files do not count."""
    written = (member for member in proposal.members if member.profile != member.previous or not proposal.previous)
    draft = TeamDraft(
        team=proposal.team_id,
        profiles=[NamedProfile(id=member.id, **dict(member.profile)) for member in written],
        **proposal.team.model_dump(exclude={"members"}),
        **proposal.model_dump(include={"summary", "acceptance", "exclusions", "reviewer", "workstreams"}),
    )
    try:
        if complete(draft, proposal.outcome, reader, agents, skills).digest != proposal.digest:
            raise ValueError("the team, a profile or the evidence for it has changed")
    except ValueError as error:
        raise UserError(
            f"proposal {proposal.fingerprint} is stale: {error}", "Propose again, and confirm the new fingerprint."
        ) from None


def _active(draft: TeamDraft, members: Collection[str]) -> list[str]:
    """The accountable members, then the reviewer."""
    if not (draft.workstreams or draft.reviewer):
        return []
    if not (draft.workstreams and draft.reviewer and draft.acceptance):
        raise ValueError("team work needs acceptance conditions, at least one workstream and a reviewer")
    active = [*dict.fromkeys(stream.member for stream in draft.workstreams), draft.reviewer]
    for member in active:
        if member not in members:
            raise ValueError(f"unknown member '{member}': team {draft.team} has {', '.join(members)}")
    for stream in draft.workstreams:
        if stream.member == draft.reviewer:
            raise ValueError(f"the reviewer {draft.reviewer} must be independent, but owns workstream {stream.id}")
        if not stream.acceptance:
            raise ValueError(f"workstream {stream.id} needs acceptance conditions")
        _check_scope(stream)
    return active


def _check_scope(stream: Workstream) -> None:
    if all(glob.startswith(("!", "#")) or not glob.strip("./ ") for glob in stream.writes):
        raise ValueError(f"workstream {stream.id} has an empty write scope: list paths or globs, such as src/api/")
    for glob in stream.writes:
        parts = set(re.split(r"[/\\]", glob))
        if ".." in parts or re.match(r"~/|//|[A-Za-z]:[/\\]", glob):
            raise ValueError(f"the scope '{glob}' of workstream {stream.id} leaves the repository")
        if parts & {".git", TEAMS_FOLDER}:
            raise ValueError(f"the scope '{glob}' of workstream {stream.id} names a folder that no member may write")
        check_glob(glob)


def _parallel(streams: Sequence[Workstream]) -> dict[str, list[str]]:
    _once("workstream", ids := [stream.id for stream in streams])
    for stream in streams:
        if unknown := set(stream.needs) - set(ids):
            raise ValueError(f"workstream {stream.id} needs the unknown workstream '{min(unknown)}'")
    graph: nx.DiGraph[str] = nx.DiGraph({stream.id: stream.needs for stream in streams})
    if cycle := next(nx.simple_cycles(graph), None):
        raise ValueError(f"workstreams need each other in a cycle: {', '.join(sorted(cycle))}")
    related = {name: {name} | nx.ancestors(graph, name) | nx.descendants(graph, name) for name in ids}
    return {
        one.id: [two.id for two in streams if two.id not in related[one.id] and not may_overlap(one.writes, two.writes)]
        for one in streams
    }


def _once(noun: str, ids: list[str]) -> None:
    if repeated := [name for name in ids if ids.count(name) > 1]:
        raise ValueError(f"the {noun} '{repeated[0]}' is given twice")
