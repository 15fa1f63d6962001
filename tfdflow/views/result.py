"""What a run produced: commits, pull requests or, for a workflow that lands nothing, its verdicts and findings."""

import shlex
from collections.abc import Iterator

from tfdflow.model.text import count
from tfdflow.repo.checkout import WAITING_REFS
from tfdflow.repo.git import Git
from tfdflow.sidecar import event_rows, tasks
from tfdflow.sidecar.database import Database
from tfdflow.sidecar.layout import Sidecar
from tfdflow.sidecar.runs import RunRow
from tfdflow.sidecar.stored_run import read_settings
from tfdflow.sidecar.tasks import TaskRow
from tfdflow.views.facts import Facts
from tfdflow.views.words import cut, git_command, indented, joined, table


def result_facts(database: Database, run: RunRow) -> Facts:
    settings = read_settings(database, run.id)
    by_id = {task.id: task for task in tasks.of_run(database, run.id)}

    def events(kind: str) -> Iterator[tuple[TaskRow, Facts]]:
        for row in event_rows.of_kind(database, run.id, kind):
            if row.task in by_id:  # a live run may have added the task just now
                yield by_id[row.task], row.fields()

    landed = [{"task": task.id, "title": task.title, "commit": event["commit"]} for task, event in events("Landed")]
    # These two are keyed by task, so that only a task's latest request or branch is kept.
    requests = {
        task.id: {"task": task.id, "title": task.title, "url": event["url"]}
        for task, event in events("Requested")
        if task.status not in ("landed", "auditing", "elsewhere", "discarded")
    }
    branches = {
        task.id: {"task": task.id, "title": task.title, "branch": event["branch"]}
        for task, event in events("BranchKept")
        if task.status == "done" and not settings.lands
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
        "run": run.id,
        "target": run.target,
        "landed": landed,
        "requests": list(requests.values()),
        "branches": list(branches.values()),
        "reports": [] if settings.lands else _reports(database, run.id),
        "commands": commands,
    }


def _for_a_branch(sidecar: Sidecar, run: RunRow, base: str, last: str) -> dict[str, str]:
    """The commands that read and merge the work, of which `last` is the last commit."""
    git = Git(sidecar.repo)
    read = git_command(sidecar, "log", "-p", f"{run.start[:10]}..{last[:10]}")
    if git.is_ancestor(last, f"refs/heads/{base}"):
        return {"read": read}
    # The advice is to merge a ref and not `last`. A later launch may have rebuilt the branch without some of the work,
    # which merging the old commits would bring back.
    waiting = WAITING_REFS + base
    for name, ref in ((waiting, waiting), (run.target, f"refs/heads/{run.target}")):
        if git.resolve(ref) and git.resolve(last):
            if git.is_ancestor(ref, f"refs/heads/{base}"):
                return {"read": read}
            return {"read": read, "merge": _merge(sidecar, base, name)}
    # The branch has been deleted, or never got the work.
    fetch = git_command(sidecar, "fetch", str(sidecar.clone), last)
    return {"fetch": fetch, "read": read, "merge": _merge(sidecar, base, last[:10])}


def _for_a_remote(sidecar: Sidecar, run: RunRow, base: str) -> dict[str, str]:
    target = run.target
    remote = target.removesuffix(f"/{base}")
    return {
        "fetch": git_command(sidecar, "fetch", remote, f"+refs/heads/{base}:refs/remotes/{target}"),
        "read": git_command(sidecar, "log", "-p", f"{run.start[:10]}..{target}"),
        "merge": _merge(sidecar, base, target),
    }


def _merge(sidecar: Sidecar, base: str, what: str) -> str:
    merge = git_command(sidecar, "merge", what)
    on_the_base = Git(sidecar.repo).ask("branch", "--show-current") == base
    return merge if on_the_base else f"{git_command(sidecar, 'switch', base)} && {merge}"


def _reports(database: Database, run: str) -> list[Facts]:
    """Each node's last word on each task. A call that ended in a fault has no verdict."""
    reports = {}
    for task in tasks.of_run(database, run):
        for row in event_rows.of_task(database, run, task.id, "JobFinished", "Ruled"):
            report = _report(task.id, row.fields())
            reports[task.id, report["node"], report["item"]] = report
    return list(reports.values())


def _report(task: str, event: Facts) -> Facts:
    answer = event.get("outcome", {}).get("answer", {})
    reply = answer.get("reply", {})
    fault = answer.get("fault")
    return {
        "task": task,
        "node": event["node"],
        "item": event.get("item", ""),
        "verdict": None if fault else event.get("verdict", "pass"),
        "summary": f"{fault['kind']}: {fault['text']}" if fault else reply.get("summary", ""),
        "findings": event.get("findings", []),
        "items": [{"id": item["id"], "title": item["title"]} for item in reply.get("items", [])],
    }


def result_text(facts: Facts, listed: int | None = None) -> str:
    """Empty if there is nothing to show. Each list of tasks is cut to `listed`, but findings are never left out."""
    sections = {
        f"Landed on {facts['target']}": [(each, each["commit"][:10]) for each in facts["landed"]],
        "Open pull requests": [(each, each["url"]) for each in facts["requests"]],
        "Built and not landed, as the workflow has no integrate node": [
            (each, each["branch"]) for each in facts["branches"]
        ],
    }
    parts = []
    for heading, entries in sections.items():
        if not entries:
            continue
        lines = table([(each["task"], where, cut(each["title"], 56)) for each, where in entries[:listed]])
        if more := len(entries) - len(lines):
            lines.append(f"and {count(more, 'more task')}")
        parts.append([heading, *indented("\n".join(lines), 2)])
    parts += [_report_lines(report) for report in facts["reports"]]
    if facts["commands"]:
        parts.append(table([(f"{verb.title()} it:", line) for verb, line in facts["commands"].items()]))
    return "\n\n".join("\n".join(lines) for lines in parts)


def _report_lines(report: Facts) -> list[str]:
    name = joined(" ", report["task"], report["node"], report["item"])
    lines = [f"{name}: {report['verdict'] or 'no verdict'}", *indented(report["summary"], 2)]
    for item in report["items"]:
        lines += indented(f"- {item['id']}: {item['title']}", 2)
    for finding in report["findings"]:
        lines += indented(f"[{finding['severity']}] {finding['text']}", 2)
    return lines
