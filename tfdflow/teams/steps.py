"""A team at work: its proposal, the operator's confirmation, and which member performs a step."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import yaml
from anyio.to_thread import run_sync

from tfdflow.agents.registry import installed, proof
from tfdflow.model.calls import Answer
from tfdflow.model.changes import Change
from tfdflow.model.config import Binding
from tfdflow.model.errors import TaskFault, UserError
from tfdflow.model.events import Noted, Reset, Ruled
from tfdflow.model.jobs import Outcome
from tfdflow.model.paths import TEAMS_FOLDER
from tfdflow.model.replies import FIX, Finding, Handoff
from tfdflow.model.state import Key, TaskState
from tfdflow.model.workflow import OPERATOR
from tfdflow.phases import contract
from tfdflow.phases.context import Run, Step
from tfdflow.phases.hooks import StepHooks
from tfdflow.phases.instructions import Instructions
from tfdflow.phases.prompts import task_data
from tfdflow.teams.eligibility import available, find_skill, skill_folders
from tfdflow.teams.files import Reader, commit_reader, load_teams, profile_files
from tfdflow.teams.models import Member, Profile, TeamDraft, TeamProposal
from tfdflow.teams.proposals import check_unchanged, complete
from tfdflow.teams.workflows import REPLY, confirmation_in


def team_of(state: TaskState) -> TeamProposal | None:
    """The proposal that the task's plan was made from, whether or not it has been confirmed."""
    return TeamProposal.model_validate(state.plan_reply["team"]) if "team" in state.plan_reply else None


def confirmed_team_of(state: TaskState) -> TeamProposal | None:
    team = team_of(state)
    return team if team and team.digest in state.approved else None


class TeamSteps(StepHooks):
    """The engine treats a team's members as the owners of its plan's work items. This is all the rest."""

    def binding(self, state: TaskState, key: Key) -> Binding | None:
        if not (member := member_for(state, *key)):
            return None
        profile = member.profile
        return Binding(agent=(member.runtime.agent,), model=profile.model, effort=profile.reasoning_effort)

    async def takes_over(self, step: Step) -> bool:
        if not (team := team_of(step.state)):
            return False
        confirmation = confirmation_in(step.state.workflow)
        if step.name == confirmation:
            await _confirm(step, team)
            return True
        # `override` and `adopt` can pass any review, so the confirmation itself is looked for.
        starts_work = step.node.phase in ("implement", "review") and step.node.role != OPERATOR
        if starts_work and step.name in _after_confirmation(step.state) and team.digest not in step.state.approved:
            step.record(Reset, nodes=(confirmation,), why="the team has not been confirmed")
            return True
        return False

    async def instruct(self, step: Step, instructions: Instructions) -> None:
        if step.node.reply == REPLY:
            await _ask_for_a_proposal(step, instructions)
        elif step.state.owners:
            _add_hand_offs(step, instructions)
            if member := member_for(step.state, *step.key):
                _introduce(step, member, instructions)

    def judge(self, step: Step, outcome: Outcome) -> Outcome:
        member = member_for(step.state, *step.key)
        return attested(member, outcome) if member else outcome

    def amend(self, step: Step, change: Change) -> Change:
        """The profiles land with the work, unless someone has changed the team since it was confirmed."""
        team = confirmed_team_of(step.state)
        return replace(change, derived=partial(_profiles, step.run, team)) if team and team.files else change


async def _ask_for_a_proposal(step: Step, instructions: Instructions) -> None:
    state, earlier = step.state, team_of(step.state)
    instructions.reply, instructions.check = TeamDraft, partial(_check, step)
    why = {"why a team": state.plan.summary} if state.plan and not earlier else {}
    instructions.data = why | await run_sync(_choices, step.run) | instructions.data
    if earlier and "your last answer" in instructions.data:
        instructions.data["your last answer"] = earlier.render()
    uncommitted = await run_sync(step.run.checkout.git, "status", "--porcelain", "--", TEAMS_FOLDER)
    if uncommitted and not state.attempts[step.key]:
        step.record(Noted, text=f"your changes in {TEAMS_FOLDER}/ are not committed, so the run does not see them")


def _surroundings(run: Run, commit: str) -> tuple[Reader, list[str], list[Path]]:
    return commit_reader(run.clone.git, commit), *available(run.config, run.checkout.root)


def _choices(run: Run) -> dict[str, str]:
    """What a coordinator may choose from."""
    teams = {
        team.id: team.file.model_dump(mode="json", exclude_none=True)
        | {"members": {name: one.model_dump(mode="json", exclude_none=True) for name, one in team.members.items()}}
        for team in load_teams(commit_reader(run.clone.git, run.tip.commit))
    }
    return {
        **{f"team {name}": yaml.safe_dump(team, sort_keys=False, allow_unicode=True) for name, team in teams.items()},
        "teams": "" if teams else "The project has none yet.",
        "runtimes for new members": ", ".join(dict.fromkeys([*run.config.agents, *installed()])),
    }


def _check(step: Step, draft: TeamDraft) -> dict[str, Any]:
    """The host turns the draft into the exact proposal, and that into the task's plan."""
    contract.check(step, draft.constraints)
    if not draft.workstreams:
        raise ValueError("workstreams: give at least one")
    if draft.reviewer in step.state.authors:
        raise ValueError(f"the reviewer {draft.reviewer} must be independent, but built under an earlier proposal")
    proposal = complete(draft, task_data(step)["task"], *_surroundings(step.run, step.run.tip.commit))
    return proposal.plan().model_dump(mode="json") | {
        "team": proposal.model_dump(mode="json"),
        "owners": {stream.id: stream.member for stream in proposal.workstreams},
        "constraints": draft.constraints,
    }


async def _confirm(step: Step, proposal: TeamProposal) -> None:
    """A proposal that has gone stale is sent back, whether or not it was confirmed meanwhile."""
    try:
        await run_sync(check_unchanged, proposal, *_surroundings(step.run, step.run.tip.commit))
    except UserError as error:
        step.record(Ruled, node=step.name, verdict="revise", findings=[Finding(severity="major", text=error.cause)])
        return
    reason = f"the proposal for team {proposal.team_id} needs your confirmation"
    if step.is_approved(reason, proposal.render(), digest=proposal.digest):
        step.record(Ruled, node=step.name, verdict="pass")


def _after_confirmation(state: TaskState) -> set[str]:
    return state.workflow.after.get(confirmation_in(state.workflow) or "", set())


def member_for(state: TaskState, name: str, item: str) -> Member | None:
    team, node = team_of(state), state.workflow.nodes[name]
    if not team or not node.role or name not in _after_confirmation(state):
        return None
    if node.phase == "implement" and (owner := state.owner_of(item)):
        return team.member(owner)
    return team.member(team.reviewer) if node.phase == "review" and team.reviewer else None


def _add_hand_offs(step: Step, instructions: Instructions) -> None:
    """What the members have left for each other."""
    state = step.state
    if step.node.phase == "review":
        instructions.data["edits that the host refused as out of scope"] = "\n".join(sorted(state.dropped))
    if step.node.phase != "implement":
        return
    instructions.reply = Handoff
    if step.item == FIX:
        instructions.directions.append(
            "Each member has a turn at these findings. Those outside your paths are no blocker."
        )
    for need in next((item.needs for item in state.work_items if item.id == step.item), []):
        instructions.data[f"hand-off from {need}"] = state.results[step.name][need].reply.get("summary", "")


def _introduce(step: Step, member: Member, instructions: Instructions) -> None:
    profile, folders = member.profile, skill_folders(step.run.checkout.root)
    directions = [f"You are the member {member.id} of a team. Do the work yourself, and start no other agent."]
    for skill in profile.skills:
        if not (file := find_skill(skill, folders)):
            cause = f"the skill '{skill}' of member {member.id} is no longer installed"
            raise TaskFault(cause, f"Install it, then run `tfdflow retry {step.task}`.")
        directions.append(f"Use the skill {skill}, in {file}.")
    instructions.directions[:0] = directions
    facts = profile.model_dump(include={"display_name", "responsibility", "expected_output", "agency_role"})
    own = {"your profile": "\n".join(f"{key}: {value}" for key, value in facts.items() if value)}
    instructions.data = own | instructions.data


def attested(member: Member, outcome: Outcome) -> Outcome:
    outcome = outcome.model_copy(update={"remarks": (attestation(member, outcome.answer), *outcome.remarks)})
    if outcome.answer.fault or effort_proof(member.profile, outcome.answer) != "mismatch":
        return outcome
    asked = member.profile.reasoning_effort
    return outcome.with_fault("mismatch", f"asked for the effort {asked}, but got {outcome.answer.effort}")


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
