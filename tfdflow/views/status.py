"""Where a run stands. It reads only the journal's summaries and indexes, so it is quick however long the run."""

import json
import sqlite3
import time

from tfdflow.model.text import count, one_line
from tfdflow.sidecar.database import OVER, Database
from tfdflow.views.notes import NOTHING_IS_LOST
from tfdflow.views.runs import (
    NEEDS_THE_OPERATOR,
    Facts,
    counts_text,
    run_facts,
    state_text,
    task_events,
    urgency,
    worker_of,
)
from tfdflow.views.spend import total_spend, total_text, wasted_calls
from tfdflow.views.words import clock, command, cut, duration, fitted, indented, table

LISTED_TASKS = 25


def status_facts(database: Database, run: sqlite3.Row, *, ended: bool = False) -> Facts:
    name = run["id"]
    query = "SELECT id, title, status, detail, needs, next FROM tasks WHERE run = ? ORDER BY rowid"
    tasks = [
        dict(row) | {"needs": json.loads(row["needs"]), "next": row["next"] and command(database.sidecar, row["next"])}
        for row in database.rows(query, name)
    ]
    return (
        run_facts(database, run, ended=ended)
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
    query = f"""SELECT task, at, body FROM events INDEXED BY events_by_task
                WHERE run = ?1 AND task IN (SELECT id FROM tasks WHERE run = ?1 AND status NOT IN {OVER})
                AND kind IN ('JobStarted', 'JobFinished') GROUP BY json_extract(body, '$.job') HAVING count(*) = 1"""
    jobs: dict[str, Facts] = {}
    for task, at, body in database.rows(query, run):
        event = json.loads(body)
        what = f"{event['node']} {event.get('item', '')}".strip()
        jobs[event["job"]] = {"tasks": [task], "what": what, "agent": event.get("agent"), "since": at}
    began = """SELECT at FROM events WHERE kind = 'GateStarted' AND run = ? AND body = ? ORDER BY seq DESC LIMIT 1"""
    for job, body in database.rows("SELECT job, body FROM open_gates WHERE run = ?", run):
        since = database.value(began, run, body)
        jobs[job] = {"tasks": json.loads(body).get("tasks", []), "what": "gates", "agent": None, "since": since}
    found = [{"job": job, **facts, "worker": worker_of(database.sidecar, job)} for job, facts in jobs.items()]
    return sorted(found, key=lambda job: (job["what"] != "gates", job["since"]))


def served(job: Facts) -> str:
    """The tasks of an open job, in a few characters."""
    first, *others = job["tasks"] or ["base"]
    return one_line(first, 20) + f" +{len(others)}" * bool(others)


def status_text(database: Database, facts: Facts, *, every_task: bool = False) -> str:
    lines, tasks = _headlines(facts), facts["tasks"]
    if tasks:
        lines += ["", *_task_lines(database, facts, tasks, len(tasks) if every_task else LISTED_TASKS)]
    if facts["jobs"]:
        rows = [
            (served(job), clock(job["since"]), job["what"], job["agent"] or "", job["worker"] or "")
            for job in facts["jobs"]
        ]
        worker = "Worker" * any(job["worker"] for job in facts["jobs"])
        lines += ["", *table([("Task", "Since", "Job", "Agent", worker), *rows])]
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
        lines += [line for task in left if task["status"] == "approval" for line in _to_confirm(database, run, task)]
        lines += ["", *_task_lines(database, facts, left, 10)]
    return "\n".join([*lines, *_advice(database, facts)])


def _to_confirm(database: Database, run: sqlite3.Row, task: Facts) -> list[str]:
    """What must be approved by its fingerprint is shown whole."""
    hold = task_events(database, run["id"], task["id"], "Held")[-1]
    return ["", hold["details"], "", f"To go ahead: {task['next']}"] if hold.get("exact") else []


def _headlines(facts: Facts) -> list[str]:
    details = NOTHING_IS_LOST if facts["state"] == "dead" else facts["reason"].partition("\n")[2]
    wasted = f"; look-ahead wasted {count(facts['wasted_calls'], 'call')}" * bool(facts["wasted_calls"])
    rows = [
        ("Tasks", counts_text(facts["counts"])),
        ("Spent", f"{duration(facts['seconds'])}, {total_text(facts)}{wasted}"),
        *(("Limit", pause_text(pause)) for pause in facts["pauses"] if facts["state"] != "finished"),
    ]
    return [f"Run {facts['run']}: {state_text(facts['state'], facts['reason'])}.", *indented(details), *fitted(rows)]


def _task_lines(database: Database, facts: Facts, tasks: list[Facts], listed: int) -> list[str]:
    """Where there are too many, those that are over are left out first."""
    open_tasks = tasks if len(tasks) <= listed else [task for task in tasks if task["status"] not in OVER]
    shown = sorted(open_tasks, key=lambda task: urgency(task["status"]))[:listed]
    lines = fitted([(t["id"], t["status"], cut(t["title"], 24), one_line(t["detail"], 100)) for t in shown])
    if more := len(tasks) - len(shown):
        every = command(database.sidecar, f"status --all --run {facts['run']}", repo_as_option=False)
        lines.append(f"{count(more, 'task')} not listed: {every}")
    return lines


def _advice(database: Database, facts: Facts) -> list[str]:
    rows = []
    if any(status in facts["counts"] for status in NEEDS_THE_OPERATOR):
        rows.append(("Decide with:", command(database.sidecar, "notes", repo_as_option=False)))
    if facts["next"]:
        rows.append(("Go on with:", facts["next"]))
    return ["", *table(rows)] if rows else []
