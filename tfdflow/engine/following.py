"""Keeping a run's tasks in step with a roadmap that people edit."""

from dataclasses import dataclass

from tfdflow.engine.branches import TaskBranch
from tfdflow.landing.candidates import Point
from tfdflow.model import events
from tfdflow.model.errors import UserError
from tfdflow.model.names import Names
from tfdflow.model.state import TaskState
from tfdflow.repo.clone import Clone
from tfdflow.sidecar.database import Database
from tfdflow.sidecar.stored_run import read_settings
from tfdflow.sources.markdown import Followed, Roadmap, follow, parse_roadmap, without_ticks


@dataclass(frozen=True)
class SourceEdit:
    """What has become of a run's tasks since the run last read the roadmap."""

    old: Roadmap
    new: Roadmap
    old_names: Names
    followed: dict[str, Followed]

    @property
    def names(self) -> Names:
        return self.old_names.after(self.old.tasks, self.followed, self.new.tasks)

    def news_for(self, state: TaskState) -> list[events.Event]:
        old_id = self.old_names.id_of(state.id) or ""
        if not (now := self.followed.get(old_id)):
            return []
        news: list[events.Event] = []
        if now.id != old_id and state.started:
            news.append(events.Renumbered(task=state.id, id=now.id))
        entry = self.new.tasks[now.id]
        if state.started and not (entry.done or entry.left_out) and now.change:
            news.append(events.Reworded(task=state.id, difference=now.change))
        return news


def last_read(database: Database, run: str) -> tuple[str, Names]:
    """The commit whose roadmap the run last followed, and its names for the tasks there."""
    query = "SELECT body FROM events WHERE kind = 'RoadmapFollowed' AND run = ? ORDER BY seq DESC LIMIT 1"
    if body := database.value(query, run):
        followed = events.RoadmapFollowed.model_validate_json(body)
        return followed.commit, Names(ids=followed.ids)
    return database.value("SELECT start FROM runs WHERE id = ?", run), Names()


def edit_since(clone: Clone, path: str, commit: str, names: Names, new: Roadmap) -> SourceEdit | None:
    """None if nothing but ticks has changed."""
    data = clone.git.read(commit, path)
    if data is None or without_ticks(data) == without_ticks(new.data):
        return None
    try:
        old = parse_roadmap(data, path)
    except UserError:  # a branch of the user's own may hold anything
        return None
    return SourceEdit(old, new, names, follow(old, new))


def names_now(database: Database, clone: Clone, path: str, run: str, roadmap: Roadmap) -> Names:
    commit, names = last_read(database, run)
    edit = edit_since(clone, path, commit, names, roadmap)
    return edit.names if edit else names


def run_that_kept(database: Database, branch: TaskBranch) -> str | None:
    query = """SELECT run FROM events INDEXED BY events_by_kind WHERE kind = 'BranchKept' AND task = ?
               AND json_extract(body, '$.branch') = ? ORDER BY seq DESC LIMIT 1"""
    run: str | None = database.value(query, branch.task, branch.name)
    return run


def task_of_branch(
    database: Database, clone: Clone, path: str, branch: TaskBranch, tip: Point, *, run: str | None = None
) -> Followed | None:
    """The task of this roadmap that a surviving branch was built for. None if it is gone, or belongs to another.

    The `run` that made the branch is looked up unless it is given. With none, the branch's own roadmap tells.
    """
    commit, names = branch.commit, Names()
    if run := run or run_that_kept(database, branch):
        if read_settings(database, run).config.roadmap != path:
            return None
        commit, names = last_read(database, run)
    if not tip.roadmap or not (old_id := names.id_of(branch.task)):
        return None
    if (edit := edit_since(clone, path, commit, names, tip.roadmap)) and old_id in edit.old.tasks:
        return edit.followed.get(old_id)
    return Followed(old_id) if old_id in tip.roadmap.tasks else None
