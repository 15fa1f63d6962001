"""A team at work: its proposal, the operator's confirmation, and which member performs a step."""

from functools import partial
from pathlib import Path
from typing import Any

import yaml
from anyio.to_thread import run_sync

from tfdflow.agents.registry import installed, proof
from tfdflow.model.calls import Answer
from tfdflow.model.errors import TaskFault, UserError
from tfdflow.model.events import Reset, Ruled
from tfdflow.model.replies import FIX, Finding
from tfdflow.model.state import TaskState
from tfdflow.model.teams import TEAMS_FOLDER, Member, Profile, TeamDraft, TeamProposal
from tfdflow.phases.context import Run, Step
from tfdflow.phases.prompts import task_data
from tfdflow.teams.eligibility import available, find_skill, skill_folders
from tfdflow.teams.files import Reader, commit_reader, load_teams, profile_files
from tfdflow.teams.proposals import check_unchanged, complete


def _surroundings(run: Run, commit: str) -> tuple[Reader, list[str], list[Path]]:
    return commit_reader(run.clone.git, commit), *available(run.config, run.checkout.root)


def choices(run: Run) -> dict[str, str]:
    """What a coordinator may choose from."""
    teams = {
        team.id: team.file.model_dump(mode="json", exclude_none=True)
        | {"members": {name: one.model_dump(mode="json", exclude_none=True) for name, one in team.members.items()}}
        for team in load_teams(commit_reader(run.clone.git, run.tip.commit))
    }
    return {
        **{f"team {name}": yaml.safe_dump(team, sort_keys=False, allow_unicode=True) for name, team in teams.items()},
        "teams": "The project has none yet." * (not teams),
        "runtimes for new members": ", ".join(dict.fromkeys([*run.config.agents, *installed()])),
    }


def uncommitted(run: Run) -> str | None:
    if run.checkout.git("status", "--porcelain", "--", TEAMS_FOLDER):
        return f"your changes in {TEAMS_FOLDER}/ are not committed, so the run does not see them"
    return None


def check(step: Step, draft: TeamDraft) -> dict[str, Any]:
    """The host turns the draft into the exact proposal, and that into the task's plan."""
    if not draft.workstreams:
        raise ValueError("workstreams: give at least one")
    if draft.reviewer in step.state.authors:
        raise ValueError(f"the reviewer {draft.reviewer} must be independent, but built under an earlier proposal")
    proposal = complete(draft, task_data(step)["task"], *_surroundings(step.run, step.run.tip.commit))
    return proposal.plan().model_dump(mode="json") | {
        "team": proposal.model_dump(mode="json"),
        "constraints": draft.constraints,
    }


async def confirm(step: Step, proposal: TeamProposal) -> None:
    """A proposal that has gone stale is sent back, whether or not it was confirmed meanwhile."""
    try:
        await run_sync(check_unchanged, proposal, *_surroundings(step.run, step.run.tip.commit))
    except UserError as error:
        step.record(Ruled, node=step.name, verdict="revise", findings=[Finding(severity="major", text=error.cause)])
        return
    reason = f"the proposal for team {proposal.team_id} needs your confirmation"
    if step.is_approved(reason, proposal.render(), digest=proposal.digest):
        step.record(Ruled, node=step.name, verdict="pass")


def is_confirmed(step: Step) -> bool:
    """`override` and `adopt` can pass any review, so the confirmation itself is looked for. Without it, ask again."""
    state, confirmation = step.state, step.state.workflow.confirmation
    if not state.team or state.team.digest in state.approved or step.name not in _after_confirmation(state):
        return True
    step.record(Reset, nodes=(confirmation,), why="the team has not been confirmed")
    return False


def _after_confirmation(state: TaskState) -> set[str]:
    return state.workflow.after.get(state.workflow.confirmation or "", set())


def member_for(state: TaskState, name: str, item: str) -> Member | None:
    team, node = state.team, state.workflow.nodes[name]
    if not team or not node.role or name not in _after_confirmation(state):
        return None
    if node.phase == "implement":
        accountable = {stream.id: stream.member for stream in team.workstreams}
        return team.member(team.builders[state.mended] if item == FIX else accountable[item])
    return team.member(team.reviewer) if node.phase == "review" and team.reviewer else None


def scope(step: Step, member: Member) -> tuple[str, ...]:
    """A workstream's own scope or, for a fix, those of all the member's workstreams."""
    assert step.state.team
    own = [s for s in step.state.team.workstreams if s.member == member.id and step.item in (FIX, s.id)]
    return tuple(glob for stream in own for glob in stream.writes)


def briefing(step: Step, member: Member) -> tuple[list[str], dict[str, str]]:
    """Directions and data for a member's prompt."""
    profile, folders = member.profile, skill_folders(step.run.checkout.root)
    directions = [f"You are the member {member.id} of a team. Do the work yourself, and start no other agent."]
    for skill in profile.skills:
        if not (file := find_skill(skill, folders)):
            cause = f"the skill '{skill}' of member {member.id} is no longer installed"
            raise TaskFault(cause, f"Install it, then run `tfdflow retry {step.task}`.")
        directions.append(f"Use the skill {skill}, in {file}.")
    facts = profile.model_dump(include={"display_name", "responsibility", "expected_output", "agency_role"})
    return directions, {"your profile": "\n".join(f"{key}: {value}" for key, value in facts.items() if value)}


def attestation(member: Member, answer: Answer) -> str:
    """What was asked for, and whether the agent's CLI proved it."""
    profile = member.profile
    proofs = {
        f"model {profile.model or 'default'}": proof(profile.model, answer.model),
        f"effort {profile.reasoning_effort or 'default'}": effort_proof(profile, answer),
    }
    words = (f"{what} {found if found == 'verified' else found.upper()}" for what, found in proofs.items())
    return f"member {member.id}: runtime {member.runtime.name}, {', '.join(words)}"


def effort_proof(profile: Profile, answer: Answer) -> str:
    if not profile.reasoning_effort or not answer.effort:
        return "unverified"
    return "verified" if profile.reasoning_effort.lower() == answer.effort.lower() else "mismatch"


def _profiles(run: Run, proposal: TeamProposal, commit: str) -> dict[str, bytes]:
    reader, agents, skills = _surroundings(run, commit)
    check_unchanged(proposal, reader, agents, skills)
    return {path: text.encode() for path, text in profile_files(proposal, reader).items()}


def confirmed_files(run: Run, state: TaskState) -> partial[dict[str, bytes]] | None:
    """The profiles land with the work, unless someone has changed the team since it was confirmed."""
    if state.team and state.team.files and state.team.digest in state.approved:
        return partial(_profiles, run, state.team)
    return None
