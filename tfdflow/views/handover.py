"""The facts of `notes` as text."""

from collections import Counter

from tfdflow.model.text import count, one_line
from tfdflow.views.facts import Facts
from tfdflow.views.runs import counts_text
from tfdflow.views.words import clock, indented, joined

LISTED = 30
"""The text shows this many of anything that comes in hundreds. The facts hold them all."""
EVIDENCE_LINES = 20


def notes_text(facts: Facts) -> str:
    runs = facts["runs"]
    decisions = [each for each in facts["decisions"] if each["kind"] != "proposal"]
    proposals = [each for each in facts["decisions"] if each["kind"] == "proposal"]
    fresh = [proposal for proposal in proposals if not proposal["seen"]]
    lines = ["Needs a decision" if decisions else "Nothing needs a decision."]
    lines += _listed(decisions, name_the_run=len({decision["run"] for decision in decisions}) > 1)
    if fresh:
        lines += ["", "Proposed work that is not on the roadmap", *_listed(fresh)]
    if earlier := len(proposals) - len(fresh):
        lines += ["", f"{count(earlier, 'proposal')} from earlier hand-overs: --json lists them."]
    for run in runs:
        is_history = run["state"] == "finished" and run is not runs[-1]
        lines += ["", *_news_lines(run, in_brief=is_history)]
    return "\n".join(lines)


def _listed(decisions: list[Facts], *, name_the_run: bool = False) -> list[str]:
    lines = []
    of_kind = Counter[str]()
    for decision in decisions:
        of_kind[decision["kind"]] += 1
        if of_kind[decision["kind"]] <= LISTED:
            lines += ["", *_decision_lines(decision, name_the_run=name_the_run)]
    for kind, number in of_kind.items():
        if number > LISTED:
            lines += ["", f"{number - LISTED:,} more ({kind}): --json lists them."]
    return lines


def _decision_lines(decision: Facts, *, name_the_run: bool) -> list[str]:
    reason = one_line(decision["reason"], 500)
    lines = [f"{_subject(decision, name_the_run=name_the_run)}: {reason}"]
    assessed = decision["assessment"]
    details = {
        "Task": decision["title"],
        "Holds up": count(decision["holds_up"], "task") if decision["holds_up"] else None,
        "Branch": decision["branch"],
        "Assessed": f"{assessed['classification']}: {assessed['reason']}" if assessed else None,
        "Fingerprint": decision["fingerprint"],
    }
    lines += [f"    {label}: {one_line(value, 500)}" for label, value in details.items() if value]
    if decision["evidence"] not in reason:
        # The bar keeps an agent from passing its own words off as one of the commands below.
        lines += [f"    | {line}".rstrip() for line in _evidence_lines(decision)]
    return lines + [f"    $ {choice}" for choice in decision["commands"]]


def _subject(decision: Facts, *, name_the_run: bool) -> str:
    kind, task = decision["kind"], decision["task"]
    if kind == "proposal":
        return f"Proposal from {task}"
    if not task:
        return f"Run {decision['run']}"
    subject = f"{task} waits for approval at {decision['node']}" if kind == "approval" else f"{task} is {kind}"
    return f"{subject} in run {decision['run']}" if name_the_run else subject


def _evidence_lines(decision: Facts) -> list[str]:
    """Whoever approves must see all that they approve. Of a long failure, the first line and the end are shown."""
    lines: list[str] = decision["evidence"].strip("\n").splitlines()
    left_out = len(lines) - EVIDENCE_LINES
    if decision["kind"] == "approval" or left_out <= 1:
        return lines
    return [lines[0], f"… {left_out:,} lines left out; --json has them", *lines[left_out + 1 :]]


def _news_lines(run: Facts, *, in_brief: bool) -> list[str]:
    since = f"since the review at {clock(run['reviewed'])}" if run["reviewed"] else "since it began"
    heading = f"Run {run['run']} ({run['state']}: {counts_text(run['counts'])})"
    events = run["events"]
    if not events and not run["typed"]:
        return [heading, f"  Nothing new {since}."]
    lines = [f"{heading}, {since}"]
    landed = [event["task"] for event in events if event["kind"] == "Landed"]
    if len(landed) > LISTED:
        lines.append(f"  {len(landed):,} tasks landed, the last being {landed[-1]}")
        events = [event for event in events if event["kind"] != "Landed"]
    shown = _worth_showing(events, latest=0 if in_brief else LISTED)
    if len(shown) < len(events):
        lines.append(f"  {count(len(events) - len(shown), 'more event')} in {run['file']}")
    for event in shown:
        first, _, rest = event["text"].partition("\n")
        lines.append("  " + joined(" ", clock(event["at"]), event["task"], first))
        if event["kind"] == "Noted":
            lines += indented(rest, 6)
    if run["typed"]:
        lines += [f"  Typed into {run['file']}:", *indented("\n".join(run["typed"]), 6)]
    return lines


def _worth_showing(events: list[Facts], *, latest: int) -> list[Facts]:
    """The `latest` events, and two kinds that matter however old they are.

    What an operator said is meant for the next one. A warning about a task, such as a dropped edit, shows nowhere else.
    """
    warnings = [number for number, event in enumerate(events) if event["kind"] == "Noted" and event["task"]]
    last_warnings = warnings[-LISTED:]
    return [
        event
        for number, event in enumerate(events)
        if number >= len(events) - latest or number in last_warnings or event["text"].startswith("operator: ")
    ]
