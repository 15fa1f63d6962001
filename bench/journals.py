"""A long run's journal, written through the real `Journal` without running any job."""

import sys
from collections.abc import Iterator
from pathlib import Path

import tomlkit

from bench.project import commit_all
from tfdflow.launch import prepare as launch
from tfdflow.launch.begin import begin
from tfdflow.model import events
from tfdflow.model.calls import Answer, Usage
from tfdflow.model.jobs import Outcome, job_id
from tfdflow.model.status import TaskStatus
from tfdflow.sidecar.journal import Journal
from tfdflow.sidecar.tasks import publish

OPEN_TASKS = 3
CALLS = (
    ("plan", "", "plan", "planner"),
    ("design-review", "", "review", "plan-reviewer"),
    *(("build", item, "implement", "engineer") for item in "abc"),
    ("code-review", "", "review", "code-reviewer"),
    ("expert-review", "", "review", "expert-reviewer"),
    ("audit", "", "audit", "auditor"),
)
JOBS_PER_TASK = len(CALLS) + 1
"""With its gate."""
SUMMARY = "A few sentences, as an agent would write about its work. " * 5
REPLIES = {
    "plan": {"summary": SUMMARY, "items": [{"id": item, "title": f"Part {item}"} for item in "abc"]},
    "review": {"verdict": "pass", "findings": [], "summary": SUMMARY},
    "implement": {"summary": SUMMARY},
    "audit": {"summary": SUMMARY, "proposals": []},
}
AGENT = """case $TFDFLOW_PHASE in
plan) echo '{"summary": "Scripted", "items": []}';;
review) echo '{"verdict": "pass"}';;
*) echo done > "$TFDFLOW_TASK.txt"; echo '{"summary": "Scripted"}';;
esac"""


def make_large_journal(repo: Path, jobs: int) -> None:
    """Leave a stopped run of about `jobs` jobs beside `repo`, with a few open tasks that `tfdflow resume` finishes.

    `repo` is made if it is missing. A roadmap is committed there, and a config with a scripted agent if it has none.
    """
    tasks = [f"{n // 100 + 1}.{n // 10 % 10 + 1}.{n % 10 + 1}" for n in range(jobs // JOBS_PER_TASK + OPEN_TASKS)]
    landed = tasks[:-OPEN_TASKS]
    _commit_project(repo, tasks, set(landed))
    with launch.prepare(launch.RunRequest(repo)) as prepared:
        workflow, commit = prepared.settings.workflow, prepared.site.tip.commit
        prepared.tasks[:0] = [events.Task(id=task, title=f"Build part {task}", workflow=workflow) for task in landed]
        limits = prepared.settings.config.limits.model_copy(update={"max_calls": 2 * jobs + 100})
        config = prepared.settings.config.model_copy(update={"limits": limits})
        prepared.settings = prepared.settings.model_copy(update={"config": config})
        database = begin(prepared)
    journal = Journal(database, prepared.id)
    with database.transaction():
        for task in landed:
            journal.append(*_life(prepared.id, task, commit))
        journal.append(events.RunChanged(state="stopped", reason="stopped by the operator"))
    publish(database, prepared.id, dict.fromkeys(landed, TaskStatus("landed", commit[:10])))
    database.close()


def _commit_project(repo: Path, tasks: list[str], done: set[str]) -> None:
    (repo / "docs").mkdir(parents=True, exist_ok=True)
    lines = (f"- [{'x' if task in done else ' '}] {task}. Build part {task}.\n" for task in tasks)
    (repo / "docs/roadmap.md").write_text("# Roadmap\n\n" + "".join(lines))
    if not (repo / "tfdflow.toml").exists():
        agent = {"agents": {"scripted": {"command": ["sh", "-c", AGENT]}}, "roles": {"default": "scripted"}}
        (repo / "tfdflow.toml").write_text(tomlkit.dumps({"gates": ["true"]} | agent))
    commit_all(repo)


def _life(run: str, task: str, commit: str) -> Iterator[events.Event]:
    yield events.HeadMoved(task=task, base=commit, head=commit)
    for node, item, phase, role in CALLS:
        if node == "code-review":
            gate = job_id(run, "_gates", task, "", 1)
            yield events.GateStarted(job=gate, commit=commit, key=task, tasks=(task,))
            yield events.GateFinished(job=gate, result="green", seconds=30)
            yield events.Ruled(task=task, node="gate", verdict="pass")
        elif node == "audit":
            yield events.Landing(task=task, commit=commit)
            yield events.Landed(task=task, commit=commit)
        job = {"task": task, "job": job_id(run, task, node, item, 1), "node": node, "item": item}
        job |= {"role": role, "agent": "scripted"}
        usage = Usage(input_tokens=20_000, output_tokens=2_000, cost=0.1)
        outcome = Outcome(commit=commit, seconds=60, answer=Answer(reply=REPLIES[phase], usage=usage, model="small"))
        yield events.JobStarted.model_validate(job | {"phase": phase, "commit": commit, "prompt_bytes": 3000})
        yield events.JobFinished.model_validate(job | {"outcome": outcome})


if __name__ == "__main__":
    make_large_journal(Path(sys.argv[1]), int(sys.argv[2]))
