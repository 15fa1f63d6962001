"""Changes of knowledge: a proposal is validated and shown, and applies only with its whole digest."""

import difflib
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from textwrap import indent

from tfdflow.model.errors import UserError
from tfdflow.sidecar.files import bundled, read_text
from tfdflow.teams.models import sha256
from tfdflow.wiki import log, pages, store
from tfdflow.wiki.lint import check_files
from tfdflow.wiki.models import INDEX, LOG, SCHEMA, Actor, WikiProblem, WikiProposal
from tfdflow.wiki.records import check_members
from tfdflow.wiki.store import Wiki


def propose_init(wiki: Wiki, actor: Actor, at: datetime) -> WikiProposal:
    return WikiProposal(
        team=wiki.folder.name,
        kind="init",
        actor=actor,
        at=at,
        baseline=wiki.baseline(),
        summary="Start the wiki",
        schema_text=read_text(bundled("sidecar_templates") / "wiki-schema.md"),
    )


def validate(wiki: Wiki, proposal: WikiProposal) -> Wiki:
    """The wiki as the proposal would leave it."""
    entries = log.sound_entries(wiki)
    _check_standing(wiki, proposal)
    written = {source.path: source.text for source in proposal.sources}
    written |= {page.path: pages.render(page) for page in proposal.pages}
    written |= {SCHEMA: proposal.schema_text} if proposal.schema_text else {}
    removed = {f"pages/{name}.md" for name in proposal.remove}
    if unknown := removed - {*wiki.files, *(path for entry in entries for path in entry.files)}:
        raise UserError(f"{min(unknown)} is not in the wiki", "Take it out of 'remove'.")
    if not (written or removed or proposal.kind == "repair"):
        raise UserError("the proposal changes nothing", "Give it a source or a page.")

    after = replace(wiki, files={path: text for path, text in (wiki.files | written).items() if path not in removed})
    old, new = pages.parse_all(wiki.files), pages.parse_all(after.files)
    after.files[INDEX] = written[INDEX] = pages.index(new)
    sources = {source.path: source.name for source in proposal.sources}
    log.append(
        after,
        entries,
        kind=proposal.kind,
        at=proposal.at.isoformat(),
        actor=proposal.actor,
        baseline=proposal.baseline,
        files={path: sha256(text) for path, text in written.items()} | dict.fromkeys(removed),
        record={"summary": proposal.summary, "proposal": proposal.digest, "sources": sources},
    )
    # Faults that were there already may stay, so that a wiki can be repaired a page at a time.
    known = {finding for finding in check_files(wiki.files, old) if finding.path not in written}
    findings = sorted(set(check_files(after.files, new)) - known) + _check_disputes(proposal, old, new)
    if findings:
        fix = ["Correct the proposal."]
        if any(finding.rule in ("link", "provenance") for finding in findings):
            fix += [f"Cite {source.name} as ../{source.path}" for source in proposal.sources]
        raise log.refusal(findings, "\n".join(fix))
    return after


def apply(project_root: Path, team_id: str, proposal: WikiProposal, approval_digest: str) -> bool:
    """Returns False if it had been applied already, so that an interrupted command can be repeated."""
    if approval_digest != proposal.digest:
        raise UserError(
            "the approval digest is not this proposal's complete SHA-256",
            "Read the proposal with `tfdflow wiki validate`, then give all 64 characters of the digest it shows.",
        )
    with store.writing(project_root, team_id) as wiki:
        if any(entry.record.get("proposal") == approval_digest for entry in log.sound_entries(wiki)):
            return False
        wiki.files = validate(wiki, proposal).files
    return True


def preview(wiki: Wiki, proposal: WikiProposal) -> str:
    """Validate a proposal and describe all that it would do."""
    after = validate(wiki, proposal)
    lines = [
        f"Team         {proposal.team}",
        f"Change       {proposal.kind} by {proposal.actor.label} at {proposal.at.isoformat()}",
        f"Summary      {indent(proposal.summary, ' ' * 13).lstrip()}",
        *(f"Source       {source.path} ({source.name})" for source in proposal.sources),
        *(f"Disputed     {page.path}" for page in proposal.pages if page.status == "disputed"),
        "",
    ]
    for path, text in store.differences(wiki.files, after.files).items():
        if path != LOG and not path.startswith("raw/"):
            old, new = wiki.files.get(path, "").splitlines(), (text or "").splitlines()
            lines += [*difflib.unified_diff(old, new, f"a/{path}", f"b/{path}", lineterm=""), ""]
    lines += [f"Log          one new {proposal.kind} entry", f"Baseline     {proposal.baseline}"]
    return "\n".join([*lines, f"SHA-256      {proposal.digest}", f"Fingerprint  {proposal.fingerprint}"])


def _check_standing(wiki: Wiki, proposal: WikiProposal) -> None:
    if proposal.team != wiki.folder.name:
        raise UserError(f"the proposal is for team {proposal.team}", f"Give --team-id {proposal.team}")
    if proposal.kind != "init":
        wiki.require()
    elif wiki.exists:
        raise UserError(f"team {proposal.team} already has a wiki", "Add to it with: tfdflow wiki propose")
    if proposal.baseline != (baseline := wiki.baseline()):
        raise UserError(
            f"the wiki has changed since this proposal was made: its baseline is now {baseline}",
            "Propose the change again, and confirm the new digest.",
        )
    check_members(wiki, proposal.actor)


def _check_disputes(
    proposal: WikiProposal, old: dict[str, pages.Parsed], new: dict[str, pages.Parsed]
) -> list[WikiProblem]:
    ended = [
        path
        for path, page in old.items()
        if page.disputed and not (path in new and new[path].disputed and page.citations <= new[path].citations)
    ]
    if proposal.kind == "resolution":
        return [] if ended else [WikiProblem("proposal", "dispute", "is a resolution, but resolves no disputed page")]
    text = "must stay disputed and keep its citations until a proposal of the kind 'resolution'"
    return [WikiProblem(path, "dispute", text) for path in ended]
