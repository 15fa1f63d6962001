"""What a team's run leaves behind: milestones in the wiki, or else one receipt."""

from collections.abc import Sequence
from pathlib import Path

from tfdflow.model.errors import UserError
from tfdflow.model.teams import TEAMS_FOLDER, Milestone, TeamProposal, sha256
from tfdflow.model.text import one_line, slug
from tfdflow.wiki import credentials, log, store
from tfdflow.wiki.models import LONG, ActivityRecord, Actor
from tfdflow.wiki.records import record_activity, steps


def record_milestones(project_root: Path, proposal: TeamProposal, milestones: Sequence[Milestone]) -> None:
    """Record all of them or, with a UserError, none. A step that the same run has recorded is skipped.

    Call it on the tree that is about to land, after the profiles are written: git cannot merge two ends of a chain.
    """
    if any(step.event == "review" and not step.evidence for step in milestones):
        raise UserError("a review needs evidence, such as the commit that was reviewed")
    with store.writing(project_root, proposal.team_id) as wiki:
        if wiki.exists:
            recorded = log.sound_entries(wiki)
            for step in milestones:
                if (step.event, step.workstream) not in steps(recorded, one_line(step.run)):
                    record_activity(wiki, _activity(proposal, step))
        elif proposal.team.trace and (delivery := next((m for m in milestones if m.event == "delivery"), None)):
            path = f"{TEAMS_FOLDER}/{proposal.team_id}/receipts/{slug(delivery.run)}-{sha256(delivery.run)[:8]}.md"
            if not store.inside(project_root, path).exists():
                credentials.refuse(text := _receipt(proposal, milestones), "the receipt")
                store.save(project_root, path, text)


def _activity(proposal: TeamProposal, step: Milestone) -> ActivityRecord:
    return ActivityRecord(
        actor=Actor(type="member" if step.member else "coordinator", id=step.member or "coordinator"),
        at=step.at,
        event=step.event,
        work_id=step.run,
        workstream=step.workstream,
        members=proposal.active,
        summary=one_line(step.summary, LONG),
        evidence=[f"proposal {proposal.digest}", *(one_line(item, LONG) for item in step.evidence)],
    )


def _receipt(proposal: TeamProposal, milestones: Sequence[Milestone]) -> str:
    facts = [f"Run: {milestones[0].run}", f"Proposal: {proposal.digest}", f"Members: {', '.join(proposal.active)}"]
    for step in milestones:
        what = " ".join(filter(None, [step.event, step.workstream, "by", step.member or "coordinator"]))
        evidence = "".join(f" ({one_line(item)})" for item in step.evidence)
        facts.append(f"{step.at.isoformat()} {what}: {one_line(step.summary, LONG)}{evidence}")
    return "# Delivery receipt\n\n" + "".join(f"- {fact}\n" for fact in facts)
