"""The facts of `notes` as text."""

from collections import Counter

from tfdflow.model.text import count, one_line
from tfdflow.views.runs import Facts, counts_text
from tfdflow.views.words import clock, indented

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
        lines += ["", *_news_lines(run, in_brief=run["state"] == "finished" and run is not runs[-1])]
    return "\n".join(lines)


def _listed(decisions: list[Facts], *, name_the_run: bool = False) -> list[str]:
    lines, shown = [], Counter[str]()
    for decision in decisions:
        shown[decision["kind"]] += 1
        if shown[decision["kind"]] <= LISTED:
            lines += ["", *_decision_lines(decision, name_the_run=name_the_run)]
    return lines + [f"\n{n - LISTED:,} more ({kind}): --json lists them." for kind, n in shown.items() if n > LISTED]


def _decision_lines(decision: Facts, *, name_the_run: bool) -> list[str]:
    kind, task, run, reason = decision["kind"], decision["task"], decision["run"], one_line(decision["reason"], 500)
    if kind == "proposal":
        lines = [f"Proposal from {task}: {reason}"]
    elif task:
        state = f"waits for approval at {decision['node']}" if kind == "approval" else f"is {kind}"
        lines = [f"{task} {state}{f' in run {run}' * name_the_run}: {reason}"]
    else:
        lines = [f"Run {run}: {reason}"]
    assessed = decision["assessment"]
    known = {
        "Task": decision["title"],
        "Holds up": decision["holds_up"] and count(decision["holds_up"], "task"),
        "Branch": decision["branch"],
        "Assessed": assessed and f"{assessed['classification']}: {assessed['reason']}",
        "Fingerprint": decision["fingerprint"],
    }
    lines += [f"    {label}: {one_line(value, 500)}" for label, value in known.items() if value]
    evidence = [] if decision["evidence"] in reason else decision["evidence"].strip("\n").splitlines()
    # Whoever approves must see all that they approve. Of a failure, the end says most.
    if kind != "approval" and (cut := len(evidence) - EVIDENCE_LINES) > 1:
        evidence = [evidence[0], f"… {cut:,} lines left out; --json has them", *evidence[cut + 1 :]]
    return [
        *lines,
        *(f"    | {line}".rstrip() for line in evidence),  # the bar keeps an agent's words apart from the commands
        *(f"    $ {choice}" for choice in decision["commands"]),
    ]


def _news_lines(run: Facts, *, in_brief: bool) -> list[str]:
    since = f"since the review at {clock(run['reviewed'])}" if run["reviewed"] else "since it began"
    heading, events = f"Run {run['run']} ({run['state']}: {counts_text(run['counts'])})", run["events"]
    if not events and not run["typed"]:
        return [heading, f"  Nothing new {since}."]
    lines = [f"{heading}, {since}"]
    if len(landed := [event["task"] for event in events if event["kind"] == "Landed"]) > LISTED:
        lines.append(f"  {len(landed):,} tasks landed, the last being {landed[-1]}")
        events = [event for event in events if event["kind"] != "Landed"]
    # What an operator said is meant for the next one, so it is never left out.
    recent = len(events) if in_brief else len(events) - LISTED
    # Nor are the latest warnings about a task, such as a dropped edit, since nothing else shows them.
    warnings = [number for number, event in enumerate(events) if event["kind"] == "Noted" and event["task"]][-LISTED:]
    kept = [
        event
        for number, event in enumerate(events)
        if number >= recent or number in warnings or event["text"].startswith("operator: ")
    ]
    if len(kept) < len(events):
        lines.append(f"  {count(len(events) - len(kept), 'more event')} in {run['file']}")
    for event in kept:
        first, _, rest = event["text"].partition("\n")
        lines.append("  " + " ".join(filter(None, (clock(event["at"]), event["task"], first))))
        lines += indented(rest, 6) if event["kind"] == "Noted" else []
    if run["typed"]:
        lines += [f"  Typed into {run['file']}:", *indented("\n".join(run["typed"]), 6)]
    return lines
