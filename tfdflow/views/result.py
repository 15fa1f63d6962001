"""What a run produced: commits, pull requests or, for a workflow that lands nothing, its verdicts and findings."""

import json
import shlex
import sqlite3

from tfdflow.model.text import count
from tfdflow.repo.checkout import WAITING_REFS
from tfdflow.repo.git import Git
from tfdflow.sidecar.database import Database
from tfdflow.sidecar.layout import Sidecar
from tfdflow.sidecar.stored_run import read_settings
from tfdflow.views.runs import Facts, task_events
from tfdflow.views.words import cut, git_command, indented, table


def result_facts(database: Database, run: sqlite3.Row) -> Facts:
    name, settings = run["id"], read_settings(database, run["id"])
    query = """SELECT task, title, status, body FROM events INDEXED BY events_by_kind
               JOIN tasks ON tasks.run = events.run AND id = task WHERE kind = ? AND events.run = ? ORDER BY seq"""
    landed = [
        {"task": task, "title": title, "commit": json.loads(body)["commit"]}
        for task, title, _, body in database.rows(query, "Landed", name)
    ]
    requests = {
        task: {"task": task, "title": title, "url": json.loads(body)["url"]}
        for task, title, status, body in database.rows(query, "Requested", name)
        if status not in ("landed", "auditing", "elsewhere", "discarded")
    }
    branches = {
        task: {"task": task, "title": title, "branch": json.loads(body)["branch"]}
        for task, title, status, body in database.rows(query, "BranchKept", name)
        if status == "done" and not settings.lands
    }
    commands = {}
    if landed and settings.config.land == "branch":
        commands = _for_a_branch(database.sidecar, run, settings.base, landed[-1]["commit"])
    elif landed:
        commands = _for_a_remote(database.sidecar, run, settings.base)
    elif requests:
        url = shlex.quote(next(iter(requests.values()))["url"])
        commands = {"read": f"gh pr diff {url}", "merge": f"gh pr merge {url} --squash"}
    return {
        "run": name,
        "target": run["target"],
        "landed": landed,
        "requests": list(requests.values()),
        "branches": list(branches.values()),
        "reports": [] if settings.lands else _reports(database, name),
        "commands": commands,
    }


def _for_a_branch(sidecar: Sidecar, run: sqlite3.Row, base: str, last: str) -> dict[str, str]:
    git, branch = Git(sidecar.repo), run["target"]
    read = git_command(sidecar, "log", "-p", f"{run['start'][:10]}..{last[:10]}")
    if git.is_ancestor(last, f"refs/heads/{base}"):
        return {"read": read}
    # A later launch may have rebuilt the branch, and merging the old commits would bring back what it dropped.
    for name, ref in ((WAITING_REFS + base,) * 2, (branch, f"refs/heads/{branch}")):
        if git.resolve(ref) and git.resolve(last):
            is_merged = git.is_ancestor(ref, f"refs/heads/{base}")
            return {"read": read} if is_merged else {"read": read, "merge": _merge(sidecar, base, name)}
    # The branch has been deleted, or never got the work.
    fetch = git_command(sidecar, "fetch", str(sidecar.clone), last)
    return {"fetch": fetch, "read": read, "merge": _merge(sidecar, base, last[:10])}


def _for_a_remote(sidecar: Sidecar, run: sqlite3.Row, base: str) -> dict[str, str]:
    target = run["target"]
    remote = target.removesuffix(f"/{base}")
    return {
        "fetch": git_command(sidecar, "fetch", remote, f"+refs/heads/{base}:refs/remotes/{target}"),
        "read": git_command(sidecar, "log", "-p", f"{run['start'][:10]}..{target}"),
        "merge": _merge(sidecar, base, target),
    }


def _merge(sidecar: Sidecar, base: str, what: str) -> str:
    merge = git_command(sidecar, "merge", what)
    on_the_base = Git(sidecar.repo).ask("branch", "--show-current") == base
    return merge if on_the_base else f"{git_command(sidecar, 'switch', base)} && {merge}"


def _reports(database: Database, run: str) -> list[Facts]:
    """Each node's last word on each task. A call that ended in a fault has no verdict."""
    reports = {}
    for (task,) in database.rows("SELECT id FROM tasks WHERE run = ? ORDER BY rowid", run):
        for event in task_events(database, run, task, "JobFinished", "Ruled"):
            answer = event.get("outcome", {}).get("answer", {})
            reply, fault = answer.get("reply", {}), answer.get("fault")
            reports[task, event["node"], event.get("item", "")] = {
                "task": task,
                "node": event["node"],
                "item": event.get("item", ""),
                "verdict": None if fault else event.get("verdict", "pass"),
                "summary": f"{fault['kind']}: {fault['text']}" if fault else reply.get("summary", ""),
                "findings": event.get("findings", []),
                "items": [{"id": item["id"], "title": item["title"]} for item in reply.get("items", [])],
            }
    return list(reports.values())


def result_text(facts: Facts, listed: int | None = None) -> str:
    """Empty if there is nothing to show. Findings are never left out."""
    parts = []
    for heading, key, rows in (
        (f"Landed on {facts['target']}", "commit", facts["landed"]),
        ("Open pull requests", "url", facts["requests"]),
        ("Built and not landed, as the workflow has no integrate node", "branch", facts["branches"]),
    ):
        cells = [(r["task"], r[key][:10] if key == "commit" else r[key], cut(r["title"], 56)) for r in rows]
        if shown := cells[:listed]:
            more = [f"and {count(len(cells) - len(shown), 'more task')}"] * (len(cells) > len(shown))
            parts.append([heading, *indented("\n".join([*table(shown), *more]), 2)])
    parts += map(_report_lines, facts["reports"])
    if facts["commands"]:
        parts.append(table([(f"{verb.title()} it:", line) for verb, line in facts["commands"].items()]))
    return "\n\n".join("\n".join(lines) for lines in parts)


def _report_lines(report: Facts) -> list[str]:
    name = " ".join(filter(None, (report["task"], report["node"], report["item"])))
    return [
        f"{name}: {report['verdict'] or 'no verdict'}",
        *indented(report["summary"], 2),
        *(one for item in report["items"] for one in indented(f"- {item['id']}: {item['title']}", 2)),
        *(one for finding in report["findings"] for one in indented(f"[{finding['severity']}] {finding['text']}", 2)),
    ]
