"""Finding out what has become of a run's tasks in a source that people edit."""

from tfdflow.engine.branches import TaskBranch
from tfdflow.landing.candidates import Stacker
from tfdflow.model import events
from tfdflow.model.backlog import Backlog, Followed
from tfdflow.model.errors import UserError
from tfdflow.model.names import Names
from tfdflow.rules.scheduler.following import SourceEdit
from tfdflow.sidecar import runs
from tfdflow.sidecar.database import Database
from tfdflow.sidecar.journal import Journal, run_that_kept
from tfdflow.sidecar.stored_run import read_settings


def last_read(database: Database, run: str) -> tuple[str, Names]:
    """The commit whose backlog the run last followed, and its names for the tasks there."""
    if last := Journal(database, run).last(events.RoadmapFollowed):
        return last.event.commit, Names(ids=last.event.ids)
    return runs.named(database, run).start, Names()


def edit_since(stacker: Stacker, commit: str, names: Names, new: Backlog) -> SourceEdit | None:
    """None if nothing but ticks has changed."""
    try:
        old = stacker.point(commit, like=new).backlog
    except UserError:  # a branch of the user's own may hold anything
        return None
    edit = SourceEdit(old, new, names, stacker.source.identify(old, new))
    return None if edit.is_only_ticks else edit


def names_now(database: Database, stacker: Stacker, run: str, backlog: Backlog) -> Names:
    commit, names = last_read(database, run)
    edit = edit_since(stacker, commit, names, backlog)
    return edit.names if edit else names


def task_of_branch(
    database: Database, stacker: Stacker, path: str, branch: TaskBranch, backlog: Backlog, *, run: str | None = None
) -> Followed | None:
    """The task of the backlog at `path` that a surviving branch was built for. None if it is gone, or is another's.

    The `run` that made the branch is looked up unless it is given. With none, the branch's own backlog tells.
    """
    commit, names = branch.commit, Names()
    if run := run or run_that_kept(database, branch.task, branch.name):
        if read_settings(database, run).config.roadmap != path:
            return None
        commit, names = last_read(database, run)
    if not backlog.tasks or not (old_id := names.id_of(branch.task)):
        return None
    if (edit := edit_since(stacker, commit, names, backlog)) and old_id in edit.old.tasks:
        return edit.followed.get(old_id)
    return Followed(old_id) if old_id in backlog.tasks else None
