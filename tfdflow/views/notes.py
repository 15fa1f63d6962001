"""The shift hand-over: what needs a decision, then what has happened since the notes were last reviewed."""

import shlex
import time
from collections import Counter, defaultdict
from pathlib import Path

from tfdflow.model.errors import UserError
from tfdflow.model.text import printable
from tfdflow.sidecar import note_rows, proposals, runs, tasks
from tfdflow.sidecar.database import Database
from tfdflow.sidecar.files import write_atomically
from tfdflow.sidecar.notes import typed_lines
from tfdflow.sidecar.runs import RunRow
from tfdflow.sidecar.tasks import TaskRow
from tfdflow.views.facts import Facts
from tfdflow.views.runs import NEEDS_THE_OPERATOR, run_facts, state_details, state_text
from tfdflow.views.words import command
lazy from tfdflow.model.events import Noted, NotesReviewed
lazy from tfdflow.sidecar import event_rows
lazy from tfdflow.sidecar.journal import Journal

POLL_SECONDS = 0.2
FINGERPRINT_LENGTH = 12
"""How much of a fingerprint a command quotes."""
_DECISION_DEFAULTS = frozendict(
    task="", title="", node="", evidence="", fingerprint=None, assessment=None, branch=None, holds_up=0, seen=False
)


def notes_facts(database: Database) -> Facts:
    """Covers the latest run, and every other that is unfinished or has news."""
    shown = note_rows.runs_to_hand_over(database)
    to_decide = [decision for run in shown for decision in decisions(database, run)]
    return {
        "decisions": to_decide + open_proposals(database),
        "runs": [run_facts(database, run) | news(database, run.id) for run in shown],
    }


def wait_for_a_decision(database: Database, seconds: float) -> None:
    """Until a task needs a decision that no review has shown, or no run is going, or the time is up."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline and not note_rows.has_new_decision(database):
        if not any(database.is_live(run.id) for run in runs.unfinished(database)):
            return
        time.sleep(POLL_SECONDS)


def decisions(database: Database, run: RunRow) -> list[Facts]:
    """What one run waits for.

    Each has a `kind` (approval, parked, blocked, dead, paused, stopped or waiting), a `run`, a `reason`, `commands`
    with the likeliest first, and the keys of `_DECISION_DEFAULTS`.
    """
    found = _task_decisions(database, run)
    facts = run_facts(database, run)
    if not facts["next"]:
        return found
    resume = {
        **_DECISION_DEFAULTS,
        "kind": facts["state"],
        "run": run.id,
        "reason": state_text(facts["state"], facts["reason"]),
        "evidence": state_details(facts),
        "commands": [facts["next"]],
    }
    # A waiting run is resumed after its tasks are decided. Any other halt is the first thing to know.
    return [*found, resume] if facts["state"] == "waiting" else [resume, *found]


def _task_decisions(database: Database, run: RunRow) -> list[Facts]:
    waiting = tasks.with_status(database, run.id, *NEEDS_THE_OPERATOR)
    if not waiting:
        return []
    waiting.sort(key=lambda task: task.status == "blocked")
    dependants = _dependants(database, run.id)
    found = []
    for task in waiting:
        kept = event_rows.of_task(database, run.id, task.id, "BranchKept")
        branch = kept[-1].fields()["branch"] if kept else None
        common = {
            **_DECISION_DEFAULTS,
            "kind": task.status,
            "run": run.id,
            "task": task.id,
            "title": task.title,
            "reason": task.detail,
            "branch": branch,
            "holds_up": _count_held_up(task.id, dependants),
        }
        if task.status == "blocked":
            found.append(common | _blocked(database, task, run.target))
        elif task.status == "parked":
            found.append(common | _parked(database, task, has_branch=bool(branch)))
        else:
            found += [common | approval for approval in _approvals(database, task)]
    return found


def _dependants(database: Database, run: str) -> dict[str, list[str]]:
    dependants = defaultdict(list)
    for task in tasks.not_over(database, run):
        for need in task.needs:
            dependants[need].append(task.id)
    return dependants


def _count_held_up(task: str, dependants: dict[str, list[str]]) -> int:
    """How many tasks need this one, directly or through others."""
    reached = {task}
    to_visit = [task]
    while to_visit:
        for other in dependants.get(to_visit.pop(), ()):
            if other not in reached:
                reached.add(other)
                to_visit.append(other)
    return len(reached) - 1


def _blocked(database: Database, task: TaskRow, target: str) -> Facts:
    return {
        "evidence": f"Mend the roadmap on {target}, where the run lands, or leave the task out.",
        "commands": _commands(database, task, [f"skip {shlex.quote(task.id)}"]),
    }


def _parked(database: Database, task: TaskRow, *, has_branch: bool) -> Facts:
    name = shlex.quote(task.id)
    history = event_rows.of_task(database, task.run, task.id, "Parked", "Assessed")
    parked = [row for row in history if row.kind == "Parked"][-1].fields()
    node = parked.get("node", "")
    facts = {"node": node, "evidence": parked.get("evidence", "")}
    choices = [task.next, f"retry {name} --note TEXT"]
    if history[-1].kind == "Assessed":  # an assessment from before the task was last parked is out of date
        assessed = history[-1].fields()
        facts["assessment"] = {"classification": assessed["classification"], "reason": assessed["reason"]}
        if assessed.get("next"):
            choices.insert(0, assessed["next"])
    if has_branch:
        choices.append(f"open {name}")
    jobs = [row.fields() for row in event_rows.of_task(database, task.run, task.id, "JobStarted")]
    if any(job["phase"] == "review" and job["node"] == node for job in jobs):
        choices.append(f"override {name} {node} --why TEXT")
    choices.append(f"skip {name}")
    return facts | {"commands": _commands(database, task, choices)}


def _approvals(database: Database, task: TaskRow) -> list[Facts]:
    """One for each node whose latest hold has no answer."""
    name = shlex.quote(task.id)
    history = event_rows.of_task(database, task.run, task.id, "Held", "Answered")
    latest = {row.fields()["node"]: row for row in history}
    found = []
    for node, row in latest.items():
        if row.kind != "Held":
            continue
        hold = row.fields()
        approve = f"approve {name} {node}"
        if len(hold["fingerprint"]) >= FINGERPRINT_LENGTH:
            approve += f" --fingerprint {shlex.quote(hold['fingerprint'][:FINGERPRINT_LENGTH])}"
        found.append(
            {
                "node": node,
                "reason": hold["reason"],
                "fingerprint": hold["fingerprint"],
                "evidence": hold.get("details", ""),
                "commands": _commands(database, task, [approve, f"reject {name} {node} --note TEXT"]),
            }
        )
    return found


def _commands(database: Database, task: TaskRow, choices: list[str]) -> list[str]:
    """Each choice once, as a whole command."""
    # The packages of a monorepo may use the same task ids, so there a command must name its run.
    if database.package or database.package_of_run(task.run):
        choices = [f"{choice} --run {task.run}" for choice in choices]
    return [command(database.sidecar, choice) for choice in dict.fromkeys(choices)]


def open_proposals(database: Database) -> list[Facts]:
    """Follow-up work that reviewers and auditors proposed, and that their run left undecided.

    One is `seen` once the notes have been reviewed after that run's end.
    """
    undecided = proposals.undecided(database)
    seen_by_run = {}
    for name in {proposal.run for proposal in undecided}:
        run = runs.get(database, name)
        if run and not _is_going(database, run):
            reviewed = note_rows.last_review(database, name).at
            seen_by_run[name] = reviewed is not None and run.changed is not None and run.changed <= reviewed
    build = command(database.sidecar, "run --goal {}", repo_as_option=False)
    return [
        {
            **_DECISION_DEFAULTS,
            "kind": "proposal",
            "run": proposal.run,
            "task": proposal.task,
            "reason": proposal.title,
            "evidence": proposal.text,
            "seen": seen_by_run[proposal.run],
            "commands": [build.replace("{}", shlex.quote(proposal.title), 1)],
        }
        for proposal in undecided
        if proposal.run in seen_by_run
    ]


def _is_going(database: Database, run: RunRow) -> bool:
    """The lock alone does not say, since a coordinator holds it a little longer than its run lasts."""
    return run.state in ("running", "paused") and database.is_live(run.id)


def news(database: Database, run: str) -> Facts:
    """The run's noteworthy `events`, and the lines `typed` into its notes file, since the last review."""
    last_review = note_rows.last_review(database, run)
    typed = newly_typed(database, run)
    notes = note_rows.of_run(database, run, after=last_review.seq)
    return {
        "run": run,
        "file": str(database.sidecar.notes(run)),
        "reviewed": last_review.at,
        "events": [{"at": note.at, "task": note.task, "kind": note.kind, "text": note.text} for note in notes],
        "typed": typed,
    }


def newly_typed(database: Database, run: str) -> list[str]:
    """The lines that a person has typed into the notes file, and that no review has shown."""
    typed = Counter(typed_lines(database.sidecar.notes(run), note_rows.texts(database, run)))
    reviewed = Counter(_reviewed_text(database, run).splitlines())
    return list((typed - reviewed).elements())


def _reviewed_text(database: Database, run: str) -> str:
    file = _reviewed_file(database, run)
    return file.read_text("utf-8") if file.exists() else ""


def _reviewed_file(database: Database, run: str) -> Path:
    return database.sidecar.run(run) / "reviewed-lines.txt"


def add_note(database: Database, run: str, text: str) -> None:
    Journal(database, run).append(Noted(text=checked_note(text), by="operator"))


def checked_note(text: str) -> str:
    if not (note := printable(text).strip()):
        raise UserError("the note is empty", "Give its words, as in `tfdflow notes --add 'Left for Monday'`.")
    return note


def review(database: Database) -> Facts:
    """The hand-over, marked as read in the same transaction, so that no event falls between two hand-overs."""
    with database.transaction():
        facts = notes_facts(database)
        for run in facts["runs"]:
            Journal(database, run["run"]).append(NotesReviewed())
            if run["typed"]:
                text = _reviewed_text(database, run["run"]) + "".join(f"{line}\n" for line in run["typed"])
                write_atomically(_reviewed_file(database, run["run"]), text)
    return facts
