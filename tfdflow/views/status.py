"""Where a run stands. It reads only the journal's summaries and indexes, so it is quick however long the run."""

import time

from tfdflow.model.status import OVER
from tfdflow.model.text import count, one_line
from tfdflow.sidecar import event_rows, pauses, runs, tasks
from tfdflow.sidecar.database import Database
from tfdflow.sidecar.runs import RunRow
from tfdflow.views.facts import Facts
from tfdflow.views.runs import NEEDS_THE_OPERATOR, counts_text, run_facts, state_details, state_text, urgency, worker_of
from tfdflow.views.spend import total_spend, total_text, wasted_calls
from tfdflow.views.words import clock, command, cut, duration, fitted, indented, step_name, table
lazy from tfdflow.views.result import result_facts, result_text

LISTED_TASKS = 25
LISTED_AT_THE_END = 10


def status_facts(database: Database, run: RunRow, *, ended: bool = False) -> Facts:
    task_facts = [_task_facts(database, task) for task in tasks.of_run(database, run.id)]
    return {
        **run_facts(database, run, ended=ended),
        **total_spend(database, run.id),
        "wasted_calls": wasted_calls(database, run.id),
        "pauses": current_pauses(database),
        "jobs": open_jobs(database, run.id),
        "tasks": task_facts,
    }


def _task_facts(database: Database, task: tasks.TaskRow) -> Facts:
    return {
        "id": task.id,
        "title": task.title,
        "status": task.status,
        "detail": task.detail,
        "needs": task.needs,
        "next": command(database.sidecar, task.next) if task.next else "",
    }


def current_pauses(database: Database) -> list[Facts]:
    return [pause._asdict() for pause in pauses.latest(database) if pause.until > time.time()]


def pause_text(pause: Facts) -> str:
    left = duration(pause["until"] - time.time())
    return one_line(f"{pause['agent']} is paused until {clock(pause['until'])} ({left} more): {pause['reason']}")


def open_jobs(database: Database, run: str) -> list[Facts]:
    """The jobs whose outcome is not in the journal yet: gates first, then the oldest. A gate may serve many tasks."""
    jobs = []
    for row in (*event_rows.open_jobs(database, run), *event_rows.open_gates(database, run)):
        started = row.fields()
        is_gate = row.kind == "GateStarted"
        jobs.append(
            {
                "job": started["job"],
                "tasks": started.get("tasks", []) if is_gate else [row.task],
                "what": "gates" if is_gate else step_name(started),
                "agent": started.get("agent"),
                "since": row.at,
                "worker": worker_of(database.sidecar, started["job"]),
            }
        )
    return sorted(jobs, key=lambda job: (job["what"] != "gates", job["since"]))


def tasks_text(job: Facts) -> str:
    """The tasks of an open job, in a few characters."""
    first, *others = job["tasks"] or ["base"]
    name = one_line(first, 20)
    return f"{name} +{len(others)}" if others else name


def status_text(database: Database, facts: Facts, *, every_task: bool = False) -> str:
    lines = _headlines(facts)
    if facts["tasks"]:
        most = len(facts["tasks"]) if every_task else LISTED_TASKS
        lines += ["", *_task_lines(database, facts["run"], facts["tasks"], most)]
    if facts["jobs"]:
        lines += ["", *_job_lines(facts["jobs"])]
    return "\n".join([*lines, *_advice(database, facts)])


def closing_text(database: Database, facts: Facts) -> str:
    """How the run ended, what it produced, and what is left."""
    # Only the reason's first line, because the caller prints an error's details and its fix.
    lines = _headlines(facts | {"reason": facts["reason"].partition("\n")[0]})
    run = runs.named(database, facts["run"])
    if produced := result_text(result_facts(database, run), listed=LISTED_AT_THE_END):
        lines += ["", produced]
    if left := [task for task in facts["tasks"] if task["status"] not in ("landed", "done")]:
        for task in left:
            if task["status"] == "approval":
                lines += _to_confirm(database, run.id, task)
        lines += ["", *_task_lines(database, run.id, left, LISTED_AT_THE_END)]
    return "\n".join([*lines, *_advice(database, facts)])


def _to_confirm(database: Database, run: str, task: Facts) -> list[str]:
    """What must be approved by its fingerprint is shown whole."""
    hold = event_rows.of_task(database, run, task["id"], "Held")[-1].fields()
    if not hold.get("exact"):
        return []
    return ["", hold["details"], "", f"To go ahead: {task['next']}"]


def _headlines(facts: Facts) -> list[str]:
    spent = f"{duration(facts['seconds'])}, {total_text(facts)}"
    if facts["wasted_calls"]:
        spent += f"; look-ahead wasted {count(facts['wasted_calls'], 'call')}"
    rows = [("Tasks", counts_text(facts["counts"])), ("Spent", spent)]
    if facts["state"] != "finished":
        rows += [("Limit", pause_text(pause)) for pause in facts["pauses"]]
    headline = f"Run {facts['run']}: {state_text(facts['state'], facts['reason'])}."
    return [headline, *indented(state_details(facts)), *fitted(rows)]


def _task_lines(database: Database, run: str, wanted: list[Facts], most: int) -> list[str]:
    """The most urgent first. If there are more than `most`, the tasks that are over are left out altogether."""
    shown = wanted
    if len(wanted) > most:
        shown = [task for task in wanted if task["status"] not in OVER]
    shown = sorted(shown, key=lambda task: urgency(task["status"]))[:most]
    rows = [(task["id"], task["status"], cut(task["title"], 24), one_line(task["detail"], 100)) for task in shown]
    lines = fitted(rows)
    if more := len(wanted) - len(shown):
        show_all = command(database.sidecar, f"status --all --run {run}", repo_as_option=False)
        lines.append(f"{count(more, 'task')} not listed: {show_all}")
    return lines


def _job_lines(jobs: list[Facts]) -> list[str]:
    has_workers = any(job["worker"] for job in jobs)
    rows = [("Task", "Since", "Job", "Agent", "Worker" if has_workers else "")]
    for job in jobs:
        rows.append((tasks_text(job), clock(job["since"]), job["what"], job["agent"] or "", job["worker"] or ""))
    return table(rows)


def _advice(database: Database, facts: Facts) -> list[str]:
    rows = []
    if any(status in facts["counts"] for status in NEEDS_THE_OPERATOR):
        rows.append(("Decide with:", command(database.sidecar, "notes", repo_as_option=False)))
    if facts["next"]:
        rows.append(("Go on with:", facts["next"]))
    return ["", *table(rows)] if rows else []
