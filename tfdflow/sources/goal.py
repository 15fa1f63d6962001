"""The source of a run that was given one goal. It lists nothing, since the goal is in the run's journal."""

from tfdflow.model.backlog import NO_TASKS, Backlog, Followed, NewTask
from tfdflow.sources.source import ReadFile


class GoalSource:
    def read(self, read_file: ReadFile, like: Backlog | None = None) -> Backlog:
        return NO_TASKS

    def identify(self, old: Backlog, new: Backlog) -> dict[str, Followed]:
        return {}

    def mark_done(self, backlog: Backlog, task_id: str) -> Backlog:
        return backlog

    def add(self, backlog: Backlog, task: NewTask) -> tuple[Backlog, str]:
        raise ValueError("a run with a goal has no roadmap to add to")
