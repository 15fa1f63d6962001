"""Where a run stands. It reads only the journal's summaries, so it is quick however long the run."""

import json
import shlex
import sqlite3
import time
from collections import Counter
from typing import Any

from tfdflow.model.text import count, one_line
from tfdflow.sidecar.database import OVER, Database
from tfdflow.views.words import command, duration

NEEDS_THE_OPERATOR = ("parked", "approval", "blocked")


def status_facts(database: Database, run: sqlite3.Row) -> dict[str, Any]:
    live = database.is_live(run["id"])
    tasks = [
        dict(row) | {"needs": json.loads(row["needs"]), "next": row["next"] and command(database.sidecar, row["next"])}
        for row in database.rows(
            "SELECT id, title, status, detail, needs, next FROM tasks WHERE run = ? ORDER BY rowid", run["id"]
        )
    ]
    query = "SELECT total(calls), total(tokens), total(cost), total(priced) FROM spend WHERE run = ?"
    calls, tokens, cost, priced = database.rows(query, run["id"])[0]
    return {
        "run": run["id"],
        "state": "dead" if run["state"] == "running" and not live else run["state"],
        "reason": run["reason"],
        "live": live,
        "target": run["target"],
        "start": run["start"],
        "seconds": (time.time() if live else run["changed"] or run["started"]) - run["started"],
        "counts": Counter(task["status"] for task in tasks),
        "calls": int(calls),
        "tokens": int(tokens) or None,
        "cost": cost if priced else None,
        "calls_of_unknown_cost": max(0, int(calls - priced)),
        "tasks": tasks,
    }


def status_text(database: Database, facts: dict[str, Any]) -> str:
    cost = "cost unknown" if facts["cost"] is None else f"${facts['cost']:.2f}"
    counts = ", ".join(f"{number} {status}" for status, number in facts["counts"].items())
    state = "its coordinator is dead" if facts["state"] == "dead" else facts["state"]
    lines = [
        f"Run {facts['run']}: {state}. {counts}. {count(facts['calls'], 'call')}, {cost}, {duration(facts['seconds'])}."
    ]
    for task in facts["tasks"]:
        if task["status"] not in OVER:
            lines.append(one_line(f"{task['id']} {task['status']}: {task['detail']}"))
            lines += [f"    {task['next']}"] * bool(task["next"])
    if not facts["live"] and facts["state"] != "finished":
        lines.append(f"Go on with: {command(database.sidecar, 'resume', repo_as_option=False)}")
    return "\n".join(lines)


def closing_text(database: Database, facts: dict[str, Any]) -> str:
    """The status, and the commands to read and merge the result."""
    lines, target = [status_text(database, facts)], shlex.quote(facts["target"])
    if facts["counts"]["landed"]:
        lines += [f"Read it:  git log -p {facts['start'][:10]}..{target}", f"Merge it: git merge {target}"]
    return "\n".join(lines)
