"""Events with only the fields that a test cares about."""

from types import SimpleNamespace

from tfdflow.model import events
from tfdflow.model.calls import Answer
from tfdflow.model.jobs import Outcome
from tfdflow.sidecar import tasks


def add_task(journal, task, status="waiting", *, needs=(), workflow="standard"):
    journal.append(events.TaskAdded(task=task, spec=events.Task(id=task, title=f"Part {task}", workflow=workflow)))
    published = SimpleNamespace(status=status, detail="", needs=needs, next=f"retry {task}")
    tasks.publish(journal.database, journal.run, {task: published})


def started(task, node="build", **fields):
    return events.JobStarted(task=task, job=f"{task}/{node}", node=node, phase="implement", commit="abc", **fields)


def finished(task, node="build", *, role="engineer", agent="mine", **answer):
    outcome = Outcome(commit="abc", seconds=60, answer=Answer(**answer))
    return events.JobFinished(task=task, job=f"{task}/{node}", node=node, role=role, agent=agent, outcome=outcome)


def gate(job, key="key"):
    return events.GateStarted(job=job, commit="abc", key=key)


def ids(rows):
    return [row.id for row in rows]
