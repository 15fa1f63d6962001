"""A roadmap as `tfdflow roadmap` shows it."""

from dataclasses import asdict
from typing import Any

from tfdflow.model.backlog import Backlog
from tfdflow.model.text import count, one_line

_TASK_FIELDS = ("id", "title", "done", "requires", "external", "line", "step", "parent", "addendum", "optional")


def roadmap_json(roadmap: Backlog) -> dict[str, Any]:
    return {
        "form": roadmap.form,
        "tasks": [{name: getattr(task, name) for name in _TASK_FIELDS} for task in roadmap.tasks.values()],
        "ready": roadmap.ready,
        "blocked": roadmap.blocked,
        "left_out": roadmap.left_out,
        "critical_path": roadmap.critical_path(),
        "problems": [asdict(problem) for problem in roadmap.problems],
    }


def roadmap_text(roadmap: Backlog, name: str) -> str:
    still_open = [task for task in roadmap.tasks.values() if not task.done]
    width = max((len(task.id) for task in still_open), default=0)

    def row(task_id: str, note: str = "") -> str:
        title = one_line(roadmap.tasks[task_id].title, 50 if note else 80)
        return f"{task_id:<{width}}  {title}{f'  ({note})' if note else ''}"

    listed = {*roadmap.blocked, *roadmap.left_out}
    optional = [task.id for task in still_open if task.optional and task.id not in listed]
    listed.update(optional)
    sections = {
        "Ready": [row(task) for task in roadmap.ready],
        "Waiting": [
            row(task, f"for {', '.join(others[:4])}{', …' if len(others) > 4 else ''}")
            for task, others in roadmap.waiting.items()
            if task not in listed
        ],
        "Blocked": [row(task, reason) for task, reason in roadmap.blocked.items()],
        "Left out": [row(task, reason) for task, reason in roadmap.left_out.items()],
        "Optional": [row(task) for task in optional],
        "Critical path": [row(task) for task in roadmap.critical_path()],
        "Problems": [
            f"{name}:{problem.line}: {'error' if problem.blocks else 'warning'}: {problem.text} [{problem.kind}]"
            for problem in roadmap.problems
        ],
    }
    lines = [_summary(roadmap, name, len(still_open))]
    for heading, rows in sections.items():
        if rows:
            lines += ["", f"{heading} ({len(rows):,})", *(f"  {row}" for row in rows)]
    return "\n".join(lines)


def _summary(roadmap: Backlog, name: str, still_open: int) -> str:
    if not roadmap.tasks:
        return f"{name}: no tasks. {roadmap.advice_if_empty}"
    order = f" A {roadmap.form} list runs in file order." if roadmap.runs_in_file_order else ""
    total = len(roadmap.tasks)
    return f"{name}: {count(total, 'task')}, {total - still_open:,} done, {still_open:,} open.{order}"
