"""One run as the dashboard and the report show it. Each part is worked out only if it is asked for."""

from collections import Counter, defaultdict
from functools import cached_property

from tfdflow.sidecar import note_rows
from tfdflow.sidecar.database import Database
from tfdflow.sidecar.note_rows import NoteRow
from tfdflow.sidecar.runs import RunRow
from tfdflow.sidecar.stored_run import read_settings
from tfdflow.views import landing, notes, retrospective
from tfdflow.views.facts import Facts
from tfdflow.views.history import History
from tfdflow.views.result import result_facts
from tfdflow.views.spend import breakdown
from tfdflow.views.status import status_facts
from tfdflow.views.timeline import Timeline


def new_history(database: Database, run: str) -> History:
    return History(run, read_settings(database, run).config.limits)


class RunView:
    def __init__(self, database: Database, run: RunRow, history: History | None = None) -> None:
        """A `history` from an earlier view of the run saves reading its journal again."""
        self.database = database
        self.id = run.id
        self._row = run
        self.status = status_facts(database, run)
        self.tasks: dict[str, Facts] = {task["id"]: task for task in self.status["tasks"]}
        self.history = history or new_history(database, self.id)
        self.history.catch_up(database)  # after the tasks were read, so that it knows them all
        start = self.status["started"]
        paused = [pause["agent"] for pause in self.status["pauses"]]
        self.timeline = Timeline(self.history, self.tasks, start, start + self.status["seconds"], paused)

    @cached_property
    def decisions(self) -> list[Facts]:
        return notes.decisions(self.database, self._row)

    @cached_property
    def proposals(self) -> list[Facts]:
        return [proposal for proposal in notes.open_proposals(self.database) if proposal["run"] == self.id]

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
        spend = {}
        for by, groups in breakdown(self.database, self.id).items():
            rows = [{"name": name or "not reported", **figures} for name, figures in groups.items()]
            spend[by] = sorted(rows, key=lambda row: (-(row["cost"] or 0), -row["agent_seconds"]))
        return spend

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
        jobs = Counter[str]()
        seconds = defaultdict[str, float](float)
        for job in self.history.jobs():
            if job.worker:
                jobs[job.worker] += 1
                seconds[job.worker] += self.timeline.of_job(job).seconds
        return [{"worker": worker, "jobs": number, "seconds": seconds[worker]} for worker, number in jobs.most_common()]

    def notes(self, most: int) -> list[NoteRow]:
        """The latest entries of the operator's notes, newest first, whether or not they have been reviewed."""
        return note_rows.latest(self.database, self.id, most)

    @cached_property
    def typed_notes(self) -> list[str]:
        return notes.newly_typed(self.database, self.id)

    def find(self, *, words: str = "", status: str = "", under: str = "") -> list[Facts]:
        """The tasks with these words in their id or title, with this status, and under this step or phase."""
        found = list(self.tasks.values())
        if status:
            found = [task for task in found if task["status"] == status]
        if under:
            found = [task for task in found if task["id"].startswith(f"{under}.")]
        return [task for task in found if words.casefold() in f"{task['id']} {task['title']}".casefold()]

    def by_start(self, tasks: list[Facts]) -> list[Facts]:
        """Those that have not begun come last."""

        def start(task: Facts) -> float:
            jobs = self.history.tasks[task["id"]].jobs
            return jobs[0].start if jobs else self.timeline.end

        return sorted(tasks, key=start)

    def latest(self, most: int) -> list[Facts]:
        """Every task if they are few. Otherwise, of those that have begun, the ones that changed last."""
        tasks = self.status["tasks"]
        if len(tasks) > most:
            past = self.history.tasks
            begun = [task for task in tasks if past[task["id"]].jobs]
            tasks = sorted(begun, key=lambda task: past[task["id"]].changed)[-most:]
        return self.by_start(tasks)
