"""The shift hand-over: what needs a decision, then what has happened since the notes were last reviewed."""

import shlex
import sqlite3
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from tfdflow.model.errors import UserError
from tfdflow.model.text import count, one_line, printable
from tfdflow.sidecar.database import Database
from tfdflow.sidecar.files import write_atomically
from tfdflow.sidecar.notes import typed_lines
from tfdflow.views.runs import Facts, run_facts, task_events
from tfdflow.views.words import clock, command, indented

LISTED = 30
"""The text shows this many of anything that comes in hundreds. The facts hold them all."""
EVIDENCE_LINES = 20
DEAD = "its coordinator is dead. No finished work is lost, and nothing new starts"
_VERB_FOR = {"adopt-complete": "adopt", "adopt-partial": "retry", "continue-manual": "open", "discard": "discard"}
_DECISION: Facts = {
    "task": "",
    "title": "",
    "node": "",
    "evidence": "",
    "fingerprint": None,
    "assessment": None,
    "branch": None,
}


def notes_facts(database: Database) -> Facts:
    """Over every unfinished run and the latest one."""
    query = "SELECT * FROM runs WHERE state != 'finished' OR started = (SELECT max(started) FROM runs) ORDER BY started"
    runs = database.rows(query)
    return {
        "decisions": [*(each for run in runs for each in decisions(database, run)), *proposals(database)],
        "runs": [news(database, run["id"]) for run in runs],
    }


def decisions(database: Database, run: sqlite3.Row) -> list[Facts]:
    """What one run waits for.

    Each has a `kind` (approval, parked, blocked, dead, paused, stopped or waiting), a `run`, a `reason`, `commands`
    with the likeliest first, and the keys of `_DECISION`.
    """
    query = "SELECT * FROM tasks WHERE run = ? AND status IN ('approval', 'parked', 'blocked') ORDER BY rowid"
    tasks = sorted(database.rows(query, run["id"]), key=lambda task: task["status"] == "blocked")
    found = [each for task in tasks for each in _task_decisions(database, task)]
    facts = run_facts(database, run)
    if facts["next"]:
        reason, _, evidence = (DEAD if facts["state"] == "dead" else facts["reason"]).partition("\n")
        halt = {"kind": facts["state"], "run": run["id"], "reason": reason, "evidence": evidence}
        # A waiting run is resumed after its tasks are decided. Any other halt is the first thing to know.
        found.insert(len(found) * (halt["kind"] == "waiting"), _DECISION | halt | {"commands": [facts["next"]]})
    return found


def _task_decisions(database: Database, task: sqlite3.Row) -> Iterator[Facts]:
    run, name = task["run"], shlex.quote(task["id"])
    history = task_events(database, run, task["id"], "Parked", "Assessed", "BranchKept", "Held", "Answered", "Retried")
    last = {event["event"]: event for event in history}
    decision = _DECISION | {"kind": task["status"], "run": run, "task": task["id"], "title": task["title"]}
    decision |= {"reason": task["detail"], "branch": last.get("BranchKept", {}).get("branch")}

    def commands(*choices: str) -> list[str]:
        return [command(database.sidecar, choice) for choice in dict.fromkeys(choices)]

    if task["status"] == "blocked":
        advice = "Mend the roadmap on the branch that the run lands on, or leave the task out."
        yield decision | {"evidence": advice, "commands": commands(f"skip {name}")}
    elif task["status"] == "parked":
        parked, assessed, choices = last["Parked"], last.get("Assessed"), [task["next"], f"retry {name}"]
        if assessed and assessed["at"] >= last.get("Retried", {"at": 0})["at"]:
            decision["assessment"] = {key: assessed[key] for key in ("classification", "reason")}
            choices.insert(0, f"{_VERB_FOR[assessed['classification']]} {name}")
        choices += [f"open {name}"] * bool(decision["branch"])
        told = {key: parked.get(key, "") for key in ("node", "evidence")}
        yield decision | told | {"commands": commands(*choices, f"skip {name}")}
    else:
        latest = {event["node"]: event for event in history if event["event"] in ("Held", "Answered")}
        for node, hold in latest.items():
            if hold["event"] == "Held":
                approve = f"approve {name} {node} --fingerprint {shlex.quote(hold['fingerprint'][:12])}"
                approve = approve if len(hold["fingerprint"]) >= 12 else f"approve {name} {node}"
                told = {key: hold[key] for key in ("node", "reason", "fingerprint")}
                choices = [approve, f"reject {name} {node} --note TEXT"]
                yield decision | told | {"evidence": hold.get("details", ""), "commands": commands(*choices)}


def proposals(database: Database) -> list[Facts]:
    """Follow-up work that reviewers and auditors proposed, and that no triage has decided."""
    build = command(database.sidecar, "run --goal {}", repo_as_option=False)
    return [
        _DECISION
        | {"kind": "proposal", "run": row["run"], "task": row["task"], "reason": row["title"], "evidence": row["text"]}
        | {"commands": [build.replace("{}", shlex.quote(row["title"]), 1)]}
        for row in database.rows("SELECT * FROM proposals WHERE decision IS NULL ORDER BY rowid")
    ]


def news(database: Database, run: str) -> Facts:
    """The run's noteworthy `events`, and the lines `typed` into its notes file, since the last review."""
    query = "SELECT coalesce(max(seq), 0), at FROM events WHERE kind = 'NotesReviewed' AND run = ?"
    since, reviewed = database.rows(query, run)[0]
    query = "SELECT at, task, kind, note AS text FROM events WHERE run = ? AND noteworthy AND seq > ? ORDER BY seq"
    seen = _reviewed_file(database, run)
    typed = Counter(_typed(database, run)) - Counter(seen.read_text("utf-8").splitlines() if seen.exists() else ())
    return {
        "run": run,
        "file": str(database.sidecar.notes(run)),
        "reviewed": reviewed,
        "events": [dict(row) for row in database.rows(query, run, since)],
        "typed": list(typed.elements()),
    }


def _typed(database: Database, run: str) -> list[str]:
    def hosts_notes() -> Iterator[tuple[str, str]]:
        yield from database.sql.execute("SELECT task, note FROM events WHERE run = ? AND noteworthy", (run,))

    return typed_lines(database.sidecar.notes(run), hosts_notes())


def _reviewed_file(database: Database, run: str) -> Path:
    return database.sidecar.run(run) / "reviewed-lines.txt"


def add_note(database: Database, run: str, text: str) -> None:
    from tfdflow.model.events import Noted
    from tfdflow.sidecar.journal import Journal

    if not printable(text).strip():
        raise UserError("the note is empty", "Give its words, as in `tfdflow notes --add 'Left for Monday'`.")
    Journal(database, run).append(Noted(text=printable(text).strip(), by="operator"))


def review(database: Database) -> Facts:
    """The hand-over, marked as read in the same transaction, so that no event falls between two hand-overs."""
    from tfdflow.model.events import NotesReviewed
    from tfdflow.sidecar.journal import Journal

    with database.transaction():
        facts = notes_facts(database)
        for run in facts["runs"]:
            Journal(database, run["run"]).append(NotesReviewed())
            if run["typed"]:
                seen = _reviewed_file(database, run["run"])
                earlier = seen.read_text("utf-8") if seen.exists() else ""
                write_atomically(seen, earlier + "".join(f"{line}\n" for line in run["typed"]))
    return facts


def notes_text(facts: Facts) -> str:
    lines, shown = ["Needs a decision" if facts["decisions"] else "Nothing needs a decision."], Counter[str]()
    for decision in facts["decisions"]:
        shown[decision["kind"]] += 1
        if shown[decision["kind"]] <= LISTED:
            lines += ["", *_decision_lines(decision, name_the_run=len(facts["runs"]) > 1)]
    lines += [f"\n{n - LISTED:,} more of the kind '{kind}': add --json." for kind, n in shown.items() if n > LISTED]
    for run in facts["runs"]:
        lines += ["", *_news_lines(run)]
    return "\n".join(lines)


def _decision_lines(decision: Facts, *, name_the_run: bool) -> list[str]:
    kind, task, run = decision["kind"], decision["task"], decision["run"]
    if kind == "proposal":
        lines = [f"Proposal from {task}: {decision['reason']}"]
    elif task:
        state = f"waits for approval at {decision['node']}" if kind == "approval" else f"is {kind}"
        lines = [f"{task} {state}{f' in run {run}' * name_the_run}: {decision['reason']}"]
    else:
        lines = [f"Run {run}{f' is {kind}' * (kind != 'dead')}: {decision['reason']}"]
    assessed = decision["assessment"]
    known = {
        "Task": decision["title"],
        "Branch": decision["branch"],
        "Assessed": assessed and one_line(f"{assessed['classification']}: {assessed['reason']}", 500),
        "Fingerprint": decision["fingerprint"],
    }
    lines += [f"    {label}: {value}" for label, value in known.items() if value]
    evidence = decision["evidence"].strip("\n").splitlines()
    # Whoever approves must see all that they approve. Of a failure, the end says most.
    if kind != "approval" and (cut := len(evidence) - EVIDENCE_LINES) > 1:
        evidence = [evidence[0], f"… {cut:,} lines left out; --json has them", *evidence[cut + 1 :]]
    return [
        *lines,
        *(f"    | {line}".rstrip() for line in evidence),  # the bar keeps an agent's words apart from the commands
        *(f"    $ {choice}" for choice in decision["commands"]),
    ]


def _news_lines(run: Facts) -> list[str]:
    since = f"since the review at {clock(run['reviewed'])}" if run["reviewed"] else "since it began"
    if not run["events"] and not run["typed"]:
        return [f"Run {run['run']}: nothing new {since}."]
    lines, events = [f"Run {run['run']}, {since}"], run["events"]
    if len(landed := [event["task"] for event in events if event["kind"] == "Landed"]) > LISTED:
        lines.append(f"  {len(landed):,} tasks landed, the last being {landed[-1]}")
        events = [event for event in events if event["kind"] != "Landed"]
    # What an operator said is meant for the next one, so it is never left out.
    kept = [event for event in events[:-LISTED] if event["text"].startswith("operator: ")] + events[-LISTED:]
    if len(kept) < len(events):
        lines.append(f"  {count(len(events) - len(kept), 'earlier event')}: see {run['file']}")
    for event in kept:
        first, _, rest = event["text"].partition("\n")
        lines.append("  " + " ".join(filter(None, (clock(event["at"]), event["task"], first))))
        lines += indented(rest, 6) if event["kind"] == "Noted" else []
    if run["typed"]:
        lines += [f"  Typed into {run['file']}:", *indented("\n".join(run["typed"]), 6)]
    return lines
