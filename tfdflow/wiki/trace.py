"""What a team's run leaves behind: milestones in the wiki, or else one receipt."""

import io
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tfdflow.model.errors import UserError
from tfdflow.model.paths import TEAMS_FOLDER
from tfdflow.model.text import one_line, slug
from tfdflow.repo.git import Git
from tfdflow.teams.folder import inside, save
from tfdflow.teams.models import Delivery, Milestone, TeamProposal, sha256
from tfdflow.wiki import credentials, log, store
from tfdflow.wiki.models import LONG, ActivityRecord, Actor
from tfdflow.wiki.records import record_activity, steps


def leaves_a_trace(git: Git, proposal: TeamProposal, commit: str) -> bool:
    return bool(proposal.team.trace or git("ls-tree", commit, "--", f"{TEAMS_FOLDER}/{proposal.team_id}/wiki"))


def recorded_files(git: Git, delivery: Delivery, commit: str) -> dict[str, bytes]:
    """The files that change when the delivery is recorded on top of `commit`."""
    before = _files_in(git, commit, f"{TEAMS_FOLDER}/{delivery.proposal.team_id}/")
    with tempfile.TemporaryDirectory(prefix="tfdflow-") as folder:
        root = Path(folder)
        for path, content in before.items():
            (file := inside(root, path)).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
        try:
            record_milestones(root, delivery.proposal, delivery.milestones)
        except UserError as error:
            cause = error.cause.replace(f"{folder}/", "")
            raise UserError(f"the work has landed, but it was not recorded: {cause}", error.fix) from None
        after = {file.relative_to(root).as_posix(): file.read_bytes() for file in root.rglob("*") if file.is_file()}
    return {path: content for path, content in after.items() if before.get(path) != content}


def _files_in(git: Git, commit: str, folder: str) -> dict[str, bytes]:
    """Blobs as they are stored, since a checkout's filters would change the digests."""
    blobs = {}
    for entry in git.fields("ls-tree", "-r", "-z", commit, "--", folder):
        facts, _, path = entry.partition("\t")
        if not facts.startswith("100"):
            raise UserError(f"{path} is a link or a submodule", "Keep a team's files as plain files in its folder.")
        blobs[path] = facts.split()[2]
    output = io.BytesIO(git.raw("cat-file", "--batch", stdin="\n".join(blobs.values()).encode()) if blobs else b"")
    return {path: output.read(int(output.readline().split()[2]) + 1)[:-1] for path in blobs}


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
            if not inside(project_root, path).exists():
                credentials.refuse(text := _receipt(proposal, milestones), "the receipt")
                save(project_root, path, text)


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
