"""A run's names for the tasks of its roadmap.

A task keeps the id that it had when the run took it, since jobs, branches and the operator's commands use that. Once
the roadmap is renumbered, the two differ. A new task whose id is already a name is called `<id>-new`.
"""

from collections.abc import Container, Iterable, Mapping
from functools import cached_property
from itertools import chain, count

from tfdflow.model.backlog import Followed
from tfdflow.model.base import Data


class Names(Data):
    ids: dict[str, str | None] = {}
    """The roadmap's id for each name that is not that id. None for a task that has left the roadmap."""

    @cached_property
    def _names(self) -> dict[str, str]:
        return {task_id: name for name, task_id in self.ids.items() if task_id}

    def id_of(self, name: str) -> str | None:
        return self.ids.get(name, name)

    def name_of(self, task_id: str) -> str:
        return self._names.get(task_id, task_id)

    def after(self, old_ids: Iterable[str], followed: Mapping[str, Followed], new_ids: Iterable[str]) -> Names:
        """The names once the roadmap has been edited."""
        ids: dict[str, str | None] = dict.fromkeys(self.ids)
        ids |= {self.name_of(old): followed[old].id if old in followed else None for old in old_ids}
        return Names.with_the_rest(ids, new_ids)

    @classmethod
    def with_the_rest(cls, given: Mapping[str, str | None], task_ids: Iterable[str]) -> Names:
        """The names that are `given`, and one for each other task."""
        ids, known = dict(given), set(given.values())
        for task_id in task_ids:
            if task_id not in known:
                ids[_unused_name(task_id, ids)] = task_id
        return cls(ids={name: task_id for name, task_id in ids.items() if name != task_id})


def _unused_name(task_id: str, used: Container[str]) -> str:
    choices = chain([task_id, f"{task_id}-new"], (f"{task_id}-new{number}" for number in count(2)))
    return next(name for name in choices if name not in used)
