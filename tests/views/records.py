"""Runs written straight into a real journal, for the cases that would be slow to bring about."""

from types import SimpleNamespace

from tfdflow.model import events
from tfdflow.model.calls import Answer
from tfdflow.model.jobs import Outcome
from tfdflow.sidecar import runs, tasks
from tfdflow.sidecar.database import Database
from tfdflow.sidecar.journal import Journal
from tfdflow.sidecar.layout import Sidecar


class Records:
    def __init__(self, repo):
        (repo / ".git").mkdir(parents=True)
        self.repo = repo
        self.database = Database(Sidecar.beside(repo), create=True)
        self.begin("first")

    def begin(self, run):
        runs.add(self.database, run, target="tfdflow/main", start="abc")
        self.run = runs.named(self.database, run)
        self.append = Journal(self.database, run).append
        self.notes_file = self.database.sidecar.notes(run)

    def task(self, task, status="waiting", detail="", needs=(), title="A part"):
        self.append(events.TaskAdded(task=task, spec=events.Task(id=task, title=title, workflow="roadmap")))
        published = SimpleNamespace(status=status, detail=detail, needs=needs, next=f"retry {task}")
        tasks.publish(self.database, self.run.id, {task: published})

    def start(self, task, node, role="engineer", **fields):
        job = {"task": task, "job": f"{self.run.id}/{task}/{node}.1", "node": node, "role": role, "agent": "mine"}
        self.append(events.JobStarted(**job, phase="implement", commit="abc", **fields))
        return job

    def call(self, task, node, role="engineer", **answer):
        outcome = Outcome(commit="abc", seconds=60, answer=Answer(**answer))
        self.append(events.JobFinished(**self.start(task, node, role), outcome=outcome))

    def job_file(self, job, name, text):
        folder = self.database.sidecar.job(job["job"])
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("a") as file:
            file.write(text)
