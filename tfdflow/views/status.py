"""Where a run stands. It reads only the journal's summaries and indexes, so it is quick however long the run."""

import json
import sqlite3
import time

from tfdflow.model.text import count, one_line
from tfdflow.sidecar.database import Database
from tfdflow.views.notes import DEAD
from tfdflow.views.runs import Facts, counts_text, run_facts, task_events, worker_of
from tfdflow.views.spend import total_spend, total_text, wasted_calls
from tfdflow.views.words import clock, command, duration, indented, table

NEEDS_THE_OPERATOR = ("approval", "parked", "blocked")
UNDER_WAY = ("working", "gating", "landing", "auditing", "requested")
LISTED_TASKS = 25
_URGENCY = {
    status: rank
    for rank, status in enumerate(("approval", "parked", *UNDER_WAY, "blocked", "ready", "waiting", "landed"))
}


def status_facts(database: Database, run: sqlite3.Row) -> Facts:
    name = run["id"]
    query = "SELECT id, title, status, detail, needs, next FROM tasks WHERE run = ? ORDER BY rowid"
    tasks = [
        dict(row) | {"needs": json.loads(row["needs"]), "next": row["next"] and command(database.sidecar, row["next"])}
        for row in database.rows(query, name)
    ]
    return (
        run_facts(database, run)
        | total_spend(database, name)
        | {"wasted_calls": wasted_calls(database, name), "pauses": pauses(database)}
        | {"jobs": open_jobs(database, name), "tasks": tasks}
    )


def pauses(database: Database) -> list[Facts]:
    return [dict(row) for row in database.rows("SELECT * FROM pauses WHERE until > ? ORDER BY until", time.time())]


def pause_text(pause: Facts) -> str:
    left = duration(pause["until"] - time.time())
    return one_line(f"{pause['agent']} is paused until {clock(pause['until'])} ({left} more): {pause['reason']}")


def open_jobs(database: Database, run: str) -> list[Facts]:
    """The jobs whose outcome is not in the journal yet. One gate may serve many tasks."""
    jobs: dict[str, Facts] = {}
    for (task,) in database.rows("SELECT id FROM tasks WHERE run = ? AND status IN ('working', 'auditing')", run):
        for event in task_events(database, run, task, "JobStarted", "JobFinished"):
            if event["event"] == "JobFinished":
                del jobs[event["job"]]
                continue
            what = f"{event['node']} {event.get('item', '')}".strip()
            jobs[event["job"]] = {"tasks": [task], "what": what, "agent": event.get("agent"), "since": event["at"]}
    began = """SELECT at FROM events WHERE kind = 'GateStarted' AND run = ? AND body = ? ORDER BY seq DESC LIMIT 1"""
    for job, body in database.rows("SELECT job, body FROM open_gates WHERE run = ?", run):
        since = database.value(began, run, body)
        jobs[job] = {"tasks": json.loads(body).get("tasks", []), "what": "gates", "agent": None, "since": since}
    return [{"job": job, **facts, "worker": worker_of(database.sidecar, job)} for job, facts in jobs.items()]


def status_text(database: Database, facts: Facts, *, every_task: bool = False) -> str:
    lines = _headlines(facts)
    if facts["tasks"]:
        lines += ["", *_task_lines(facts["tasks"], len(facts["tasks"]) if every_task else LISTED_TASKS)]
    if any(job["worker"] for job in facts["jobs"]):
        rows = [
            (job["worker"] or "here", one_line(", ".join(job["tasks"]), 30), job["what"], clock(job["since"]))
            for job in facts["jobs"]
        ]
        lines += ["", *table([("Worker", "Task", "Job", "Since"), *sorted(rows)])]
    return "\n".join([*lines, *_advice(database, facts)])


def closing_text(database: Database, facts: Facts) -> str:
    """How the run ended, what it produced, and what is left."""
    from tfdflow.views.result import result_facts, result_text  # which imports git

    # The caller prints an error's details and its fix.
    lines = _headlines(facts | {"reason": facts["reason"].partition("\n")[0]})
    run = database.find_run(facts["run"])
    assert run
    if produced := result_text(result_facts(database, run), listed=10):
        lines += ["", produced]
    if left := [task for task in facts["tasks"] if task["status"] not in ("landed", "done")]:
        lines += ["", *_task_lines(left, 10)]
    return "\n".join([*lines, *_advice(database, facts)])


def _headlines(facts: Facts) -> list[str]:
    reason, _, details = facts["reason"].partition("\n")
    state = DEAD if facts["state"] == "dead" else facts["state"] + f" ({reason})" * bool(reason)
    wasted = f"; look-ahead wasted {count(facts['wasted_calls'], 'call')}" * bool(facts["wasted_calls"])
    return [
        f"Run {facts['run']}: {state}.",
        *indented(details),
        f"{counts_text(facts['counts'])}. {duration(facts['seconds'])}, {total_text(facts)}{wasted}.",
        *(map(pause_text, facts["pauses"]) if facts["state"] != "finished" else ()),
    ]


def _task_lines(tasks: list[Facts], listed: int) -> list[str]:
    shown = sorted(tasks, key=lambda task: _URGENCY.get(task["status"], len(_URGENCY)))[:listed]
    rows = [(task["id"], task["status"], one_line(task["title"], 28), one_line(task["detail"], 100)) for task in shown]
    more = len(tasks) - len(shown)
    return [*table(rows), *[f"and {more:,} more, which status --all lists"] * bool(more)]


def _advice(database: Database, facts: Facts) -> list[str]:
    rows = []
    if any(status in facts["counts"] for status in NEEDS_THE_OPERATOR):
        rows.append(("Decide with:", command(database.sidecar, "notes", repo_as_option=False)))
    if facts["next"]:
        rows.append(("Go on with:", facts["next"]))
    return ["", *table(rows)] if rows else []
