"""The shift hand-over: what needs a decision, then what has happened since the notes were last reviewed."""

import json
import shlex
import sqlite3
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from tfdflow.model.errors import UserError
from tfdflow.model.text import printable
from tfdflow.sidecar.database import OVER, Database
from tfdflow.sidecar.files import write_atomically
from tfdflow.sidecar.notes import typed_lines
from tfdflow.views.runs import NEEDS_THE_OPERATOR, Facts, run_facts, state_text, task_events
from tfdflow.views.words import command

POLL_SECONDS = 0.2
NOTHING_IS_LOST = "Nothing new starts, and no work is lost: resume collects the open jobs."
_LAST_REVIEW = "(SELECT coalesce(max(seq), 0) FROM events WHERE kind = 'NotesReviewed' AND run = runs.id)"
_DECISION: Facts = {
    "task": "",
    "title": "",
    "node": "",
    "evidence": "",
    "fingerprint": None,
    "assessment": None,
    "branch": None,
    "holds_up": 0,
    "seen": False,
}


def notes_facts(database: Database) -> Facts:
    """Over the latest run, and every other that is unfinished or has news."""
    query = f"""SELECT * FROM runs WHERE state != 'finished' OR started = (SELECT max(started) FROM runs) OR EXISTS (
                    SELECT 1 FROM events WHERE run = runs.id AND noteworthy AND seq > {_LAST_REVIEW}
                ) ORDER BY started"""
    runs = database.rows(query)
    return {
        "decisions": [*(each for run in runs for each in decisions(database, run)), *proposals(database)],
        "runs": [run_facts(database, run) | news(database, run["id"]) for run in runs],
    }


def wait_for_a_decision(database: Database, seconds: float) -> None:
    """Until a task needs a decision that no review has shown, or no run is going, or the time is up."""
    deadline = time.monotonic() + seconds
    query = f"""SELECT 1 FROM runs JOIN tasks ON tasks.run = runs.id AND status IN ('approval', 'parked') WHERE EXISTS (
                    SELECT 1 FROM events INDEXED BY events_by_task WHERE run = runs.id AND task = tasks.id
                    AND kind IN ('Held', 'Parked') AND seq > {_LAST_REVIEW}
                )"""
    while time.monotonic() < deadline and not database.value(query):
        if not any(database.is_live(run) for (run,) in database.rows("SELECT id FROM runs WHERE state != 'finished'")):
            return
        time.sleep(POLL_SECONDS)


def decisions(database: Database, run: sqlite3.Row) -> list[Facts]:
    """What one run waits for.

    Each has a `kind` (approval, parked, blocked, dead, paused, stopped or waiting), a `run`, a `reason`, `commands`
    with the likeliest first, and the keys of `_DECISION`.
    """
    query = f"SELECT * FROM tasks WHERE run = ? AND status IN {NEEDS_THE_OPERATOR} ORDER BY rowid"
    tasks = sorted(database.rows(query, run["id"]), key=lambda task: task["status"] == "blocked")
    dependants = _dependants(database, run["id"]) if tasks else {}
    found = [
        decision | {"holds_up": _held_up_by(task["id"], dependants)}
        for task in tasks
        for decision in _task_decisions(database, task)
    ]
    facts = run_facts(database, run)
    if facts["next"]:
        reason = state_text(facts["state"], facts["reason"])
        evidence = NOTHING_IS_LOST if facts["state"] == "dead" else facts["reason"].partition("\n")[2]
        halt = {"kind": facts["state"], "run": run["id"], "reason": reason, "evidence": evidence}
        # A waiting run is resumed after its tasks are decided. Any other halt is the first thing to know.
        found.insert(len(found) * (halt["kind"] == "waiting"), _DECISION | halt | {"commands": [facts["next"]]})
    return found


def _dependants(database: Database, run: str) -> dict[str, list[str]]:
    dependants = defaultdict(list)
    for task, needs in database.rows(f"SELECT id, needs FROM tasks WHERE run = ? AND status NOT IN {OVER}", run):
        for need in json.loads(needs):
            dependants[need].append(task)
    return dependants


def _held_up_by(task: str, dependants: dict[str, list[str]]) -> int:
    reached, last = {task}, {task}
    while last := {other for each in last for other in dependants.get(each, ())} - reached:
        reached |= last
    return len(reached) - 1


def _task_decisions(database: Database, task: sqlite3.Row) -> Iterator[Facts]:
    run, name = task["run"], shlex.quote(task["id"])
    kinds = ("Parked", "Assessed", "BranchKept", "Held", "Answered", "JobStarted")
    history = task_events(database, run, task["id"], *kinds)
    last = {event["event"]: event for event in history}
    decision = _DECISION | {"kind": task["status"], "run": run, "task": task["id"], "title": task["title"]}
    decision |= {"reason": task["detail"], "branch": last.get("BranchKept", {}).get("branch")}

    def commands(*choices: str) -> list[str]:
        # The packages of a monorepo may use the same task ids.
        in_run = f" --run {run}" if database.package or database.package_of_run(run) else ""
        return [command(database.sidecar, choice + in_run) for choice in dict.fromkeys(choices)]

    if task["status"] == "blocked":
        target = database.value("SELECT target FROM runs WHERE id = ?", run)
        advice = f"Mend the roadmap on {target}, where the run lands, or leave the task out."
        yield decision | {"evidence": advice, "commands": commands(f"skip {name}")}
    elif task["status"] == "parked":
        parked, assessed, choices = last["Parked"], last.get("Assessed"), [task["next"], f"retry {name} --note TEXT"]
        if assessed and history.index(assessed) > history.index(parked):
            decision["assessment"] = {key: assessed[key] for key in ("classification", "reason")}
            choices.insert(0, assessed.get("next") or task["next"])
        choices += [f"open {name}"] * bool(decision["branch"])
        told = {key: parked.get(key, "") for key in ("node", "evidence")}
        if any(event.get("phase") == "review" and event["node"] == told["node"] for event in history):
            choices.append(f"override {name} {told['node']} --why TEXT")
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
    """Follow-up work that reviewers and auditors proposed, and that their run left without a triage's decision.

    One is `seen` once the notes have been reviewed after that run's end.
    """
    query = """SELECT proposals.*, state, changed <= (
                   SELECT max(at) FROM events WHERE kind = 'NotesReviewed' AND run = runs.id
               ) AS seen FROM proposals JOIN runs ON runs.id = proposals.run
               WHERE decision IS NULL ORDER BY proposals.rowid"""
    rows = database.rows(query)
    # A coordinator holds its lock a little longer than its run lasts.
    live = set(filter(database.is_live, {row["run"] for row in rows if row["state"] in ("running", "paused")}))
    build = command(database.sidecar, "run --goal {}", repo_as_option=False)
    return [
        _DECISION
        | {"kind": "proposal", "run": row["run"], "task": row["task"], "reason": row["title"], "evidence": row["text"]}
        | {"seen": bool(row["seen"]), "commands": [build.replace("{}", shlex.quote(row["title"]), 1)]}
        for row in rows
        if row["run"] not in live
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

    Journal(database, run).append(Noted(text=checked_note(text), by="operator"))


def checked_note(text: str) -> str:
    if not (note := printable(text).strip()):
        raise UserError("the note is empty", "Give its words, as in `tfdflow notes --add 'Left for Monday'`.")
    return note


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
