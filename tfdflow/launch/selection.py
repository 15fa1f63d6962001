"""Which tasks a run takes."""

import shlex
from collections.abc import Sequence

from tfdflow.model.backlog import Backlog, ListedTask
from tfdflow.model.documents import did_you_mean
from tfdflow.model.errors import UserError
from tfdflow.model.events import Task
from tfdflow.model.text import count, one_line, slug
from tfdflow.sidecar.claims import runs_in_scope
from tfdflow.sidecar.database import Database
from tfdflow.sidecar.tasks import not_over


def goal_task(goal: str, run: str, workflow: str) -> Task:
    if not goal.strip():
        raise UserError("the goal is empty", 'Say what to build, as in --goal "add JWT auth".')
    text = goal.encode(errors="replace").decode()
    title = one_line(text.strip().splitlines()[0])
    return Task(id=f"{slug(title, 32) or 'goal'}-{run[-4:]}", title=title, workflow=workflow, origin="goal", text=text)


def runs_with_work(database: Database, scope: str) -> dict[str, list[str]]:
    """The runs that have work in hand, each with its open tasks."""
    return {
        run: [task.id for task in not_over(database, run) if task.origin == "roadmap"]
        for run in runs_in_scope(database, scope)
    }


def select(roadmap: Backlog, asked: Sequence[str], taken: set[str]) -> list[ListedTask]:
    """The open tasks that were asked for, or all of them, less those that are `taken` or left out."""
    asked = [task.rstrip(".") for task in asked]
    for name in asked:
        if not any(name in (task.id, task.step) for task in roadmap.tasks.values()):
            advice = did_you_mean(name, list(roadmap.tasks))
            raise UserError(f"the roadmap has no task '{name}'{advice}", "See its tasks with `tfdflow roadmap FILE`.")
        if why := roadmap.left_out.get(name):
            raise UserError(f"{name} is left out: {why}", "To have it built, change that in the roadmap and commit it.")
    chosen = {
        task.id: task
        for task in roadmap.tasks.values()
        if not task.done
        and task.id not in roadmap.left_out
        and (task.id in asked or (not task.optional and (not asked or task.step in asked)))
    }
    missing = {
        need: task
        for task in chosen
        for need in roadmap.needs[task]
        if not roadmap.is_done(need) and need not in chosen
    }
    if asked and missing:
        options = shlex.join(word for task in (*asked, *missing) for word in ("--task", task))
        need, task = next(iter(missing.items()))
        raise UserError(f"{task} needs {need}, which is open", f"Take it too: `tfdflow run {options}`")
    # An optional task is left out unless another one requires it.
    while missing:
        chosen |= {need: roadmap.tasks[need] for need in missing}
        missing = {n: t for t in missing for n in roadmap.needs[t] if not roadmap.is_done(n) and n not in chosen}
    return [task for task in roadmap.tasks.values() if task.id in chosen and task.id not in taken]


def describe_unfinished(run: str, tasks: list[str]) -> str:
    kept = f"{count(len(tasks), 'task')} ({one_line(', '.join(tasks), 80)})"
    return f"Run {run} is unfinished and keeps {kept}. Go on with: tfdflow resume --run {run}"
