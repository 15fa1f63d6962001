"""From evidence to a classification. An agent is asked only about work that nothing has judged, and is not obeyed."""

from tfdflow.model.replies import Classification
from tfdflow.model.text import one_line
from tfdflow.recovery.evidence import Evidence
from tfdflow.recovery.replies import Assessment


def _said(classification: Classification, reason: str) -> Assessment:
    return Assessment(classification=classification, reason=reason)


def without_the_gate(evidence: Evidence) -> Assessment | None:
    """The cases that no gate result would change."""
    refusing = [node for node, verdict in evidence.reviews.items() if verdict != "pass"]
    unfinished = f"{evidence.items_done} of its plan's {evidence.items} items are done"
    cases: list[tuple[object, Classification, str]] = [
        (evidence.uncommitted, "continue-manual", "a worktree holds edits to it that are not committed"),
        (not evidence.base, "continue-manual", "it shares no history with the base"),
        (evidence.ticked, "discard", "its task is ticked in the roadmap"),
        (evidence.held_back, "continue-manual", "it lacks files that were held back from its commits"),
        (not evidence.files, "discard", "it changes nothing"),
        (evidence.adds_nothing, "discard", "the base already has all that it changes"),
        (refusing, "continue-manual", f"{', '.join(refusing)} refuses it: mend it, give a note, or override"),
        (evidence.parked and evidence.gate == "red", "continue-manual", "the gate is red after all of its rounds"),
        (evidence.conflicts, "adopt-partial", "it no longer merges, which an agent can mend"),
        (0 < evidence.items_done < evidence.items, "adopt-partial", unfinished),
    ]
    return next((_said(classification, reason) for holds, classification, reason in cases if holds), None)


def clear_case(evidence: Evidence) -> Assessment | None:
    if clear := without_the_gate(evidence):
        return clear
    # Half a task passes the gate too, so green is not enough.
    if evidence.gate == "green" and evidence.built:
        return _said("adopt-complete", "it is built, the gate is green and it still merges")
    return None


def by_default(evidence: Evidence, why: str) -> Assessment:
    """For an unclear case on which no agent gave an opinion."""
    gate = f"the gate is {evidence.gate}" if evidence.gate else "no gate has run"
    return _said("adopt-partial", f"it merges and {gate}, and nothing shows that it is whole ({why})")


def bounded(opinion: Assessment, evidence: Evidence) -> Assessment:
    reason = one_line(opinion.reason, 600)
    if opinion.classification == "adopt-complete" and evidence.gate != "green":
        return _said("adopt-partial", f"the assessor calls it complete, but no green gate shows that: {reason}")
    return _said(opinion.classification, reason)
