"""What every source of tasks can do. `tests/sources/test_conformance.py` holds each of them to this."""

import difflib
from collections.abc import Callable
from typing import Protocol

from tfdflow.model.backlog import Backlog, Followed, NewTask

type ReadFile = Callable[[str], bytes]
"""Gives a file of the repository by its path. It raises a UserError if there is no such file."""


class TaskSource(Protocol):
    """A backlog never changes: an edit returns a new one, and the host commits its `files` with the task's work."""

    def read(self, read_file: ReadFile, like: Backlog | None = None) -> Backlog:
        """Raises a UserError if the source cannot be read. A defect in one task is among the backlog's `problems`.

        `like` is a version that was read before. A source may use it to save time, or ignore it.
        """

    def identify(self, old: Backlog, new: Backlog) -> dict[str, Followed]:
        """For each task of `old` that `new` still has: its id there, and how its text has changed.

        Being marked done is no change of text.
        """

    def mark_done(self, backlog: Backlog, task_id: str) -> Backlog:
        """Changes no more of the files than it must. A task that is done already stays as it is."""

    def add(self, backlog: Backlog, task: NewTask) -> tuple[Backlog, str]:
        """Returns the new task's id too. Raises a ValueError, worded for an agent, if the task cannot be added."""


def identify_by_id(old: Backlog, new: Backlog) -> dict[str, Followed]:
    """`identify` for a source in which a task never gets another id, and its `text` does not say whether it is done."""
    return {
        task.id: Followed(task.id, text_change(task.text, new.tasks[task.id].text))
        for task in old.tasks.values()
        if task.id in new.tasks
    }


def text_change(old: str, new: str) -> str:
    if old == new:
        return ""
    lines = difflib.unified_diff(old.splitlines(), new.splitlines(), n=1000, lineterm="")
    return "\n".join(list(lines)[3:])  # without the header


def mark_built(source: TaskSource, built_from: Backlog, task_id: str, backlog: Backlog) -> Backlog:
    """`backlog` with the task that `built_from` calls `task_id` marked done, wherever that has moved.

    Raises a ValueError if no task there says the same, since the work would then be passed off as another task's.
    """
    there = backlog.tasks.get(task_id)
    if there and there.text == built_from.tasks[task_id].text:
        return source.mark_done(backlog, task_id)
    followed = source.identify(built_from, backlog).get(task_id)
    if not followed or followed.change:
        raise ValueError(f"{task_id} no longer says what was built")
    return source.mark_done(backlog, followed.id)
