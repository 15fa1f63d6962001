"""One run as the dashboard and the report show it. Each part is worked out only if it is asked for."""

import sqlite3
from collections import Counter
from functools import cached_property

from tfdflow.sidecar.database import Database
from tfdflow.sidecar.stored_run import read_settings
from tfdflow.views import landing, notes, retrospective
from tfdflow.views.history import History
from tfdflow.views.result import result_facts
from tfdflow.views.runs import Facts
from tfdflow.views.spend import breakdown
from tfdflow.views.status import status_facts
from tfdflow.views.timeline import Timeline


def new_history(database: Database, run: str) -> History:
    return History(run, read_settings(database, run).config.limits)


class Picture:
    def __init__(self, database: Database, run: sqlite3.Row, history: History | None = None) -> None:
        """A `history` from an earlier picture of the run saves reading its journal again."""
        self.database, self.id, self._row = database, run["id"], run
        self.status = status_facts(database, run)
        self.tasks: dict[str, Facts] = {task["id"]: task for task in self.status["tasks"]}
        self.history = history or new_history(database, self.id)
        self.history.catch_up(database)  # after the tasks were read, so that it knows them all
        start, paused = self.status["started"], [pause["agent"] for pause in self.status["pauses"]]
        self.timeline = Timeline(self.history, self.tasks, start, start + self.status["seconds"], paused)

    @cached_property
    def decisions(self) -> list[Facts]:
        return notes.decisions(self.database, self._row)

    @cached_property
    def proposals(self) -> list[Facts]:
        return [proposal for proposal in notes.proposals(self.database) if proposal["run"] == self.id]

    @cached_property
    def result(self) -> Facts:
        return result_facts(self.database, self._row)

    @cached_property
    def landed(self) -> list[Facts]:
        return landing.landed_facts(self.timeline)

    @cached_property
    def queue(self) -> list[Facts]:
        return landing.queue_facts(self.timeline)

    @cached_property
    def spend(self) -> dict[str, list[Facts]]:
        """By task, role, agent and model, the dearest first."""
        return {
            by: sorted(
                ({"name": name or "not reported"} | figures for name, figures in groups.items()),
                key=lambda row: (-(row["cost"] or 0), -row["agent_seconds"]),
            )
            for by, groups in breakdown(self.database, self.id).items()
        }

    @cached_property
    def time(self) -> list[Facts]:
        """The run's length, shared out along its critical path."""
        return retrospective.time_by_kind(self.timeline.critical_path)

    @cached_property
    def retrospective(self) -> Facts:
        return {
            "limits": retrospective.limits(self.timeline),
            "sent_back": retrospective.sent_back(self.timeline),
            "recurring_findings": retrospective.recurring_findings(self.history),
            "conflicts": [{"path": path, "conflicts": n} for path, n in self.history.conflicts.most_common(8)],
            "workers": self._workers(),
        }

    def _workers(self) -> list[Facts]:
        jobs, seconds = Counter[str](), dict[str, float]()
        for job in self.history.jobs():
            if job.worker:
                jobs[job.worker] += 1
                seconds[job.worker] = seconds.get(job.worker, 0) + self.timeline.of_job(job).seconds
        return [{"worker": worker, "jobs": number, "seconds": seconds[worker]} for worker, number in jobs.most_common()]

    def notes(self, most: int) -> list[Facts]:
        """The latest entries of the operator's notes, newest first, whether or not they have been reviewed."""
        query = "SELECT seq, at, task, note AS text FROM events WHERE run = ? AND noteworthy ORDER BY seq DESC LIMIT ?"
        return [dict(row) for row in self.database.rows(query, self.id, most)]

    @cached_property
    def typed_notes(self) -> list[str]:
        return list(notes.news(self.database, self.id)["typed"])

    def find(self, *, words: str = "", status: str = "", under: str = "") -> list[Facts]:
        """The tasks with these words in their id or title, with this status, and under this step or phase."""
        return [
            task
            for name, task in self.tasks.items()
            if status in ("", task["status"]) and (not under or name.startswith(f"{under}."))
            if words.casefold() in f"{name} {task['title']}".casefold()
        ]

    def by_start(self, tasks: list[Facts]) -> list[Facts]:
        """Those that have not begun come last."""
        lives = self.history.lives
        return sorted(tasks, key=lambda task: next((job.start for job in lives[task["id"]].jobs), self.timeline.end))

    def latest(self, most: int) -> list[Facts]:
        """Every task if they are few, or else those that have begun and moved last."""
        lives, tasks = self.history.lives, self.status["tasks"]
        if len(tasks) > most:
            tasks = sorted((t for t in tasks if lives[t["id"]].jobs), key=lambda t: lives[t["id"]].changed)[-most:]
        return self.by_start(tasks)
