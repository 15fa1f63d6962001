"""The ticks that a commit makes. Git would merge them as lines, and neighbouring lines conflict."""

from dataclasses import dataclass
from functools import cache

from tfdflow.model.backlog import Backlog, Followed, ListedTask
from tfdflow.model.errors import UserError
from tfdflow.repo.git import Git
from tfdflow.repo.history import Commit
from tfdflow.sources.registry import may_hold_tasks, source_at


@dataclass(frozen=True)
class Tick:
    path: str
    task: ListedTask
    """As it read when it was ticked."""
    backlog: Backlog
    """Just before the tick."""


class Ticks:
    def __init__(self, git: Git, roadmap_path: str) -> None:
        self._roadmap_path = roadmap_path
        self._backlogs: dict[tuple[str, bytes], Backlog | None] = {}
        self._last_read: dict[str, Backlog] = {}
        self._read = cache(git.read)
        self._source_at = cache(source_at)
        self.of = cache(self._of)

    def _of(self, commit: Commit) -> list[Tick]:
        """In the files in which it does nothing else. Other packages of a monorepo have roadmaps of their own."""
        paths = [path for path in commit.files if path == self._roadmap_path]
        if not paths and commit.tasks:
            paths = [path for path in commit.files if may_hold_tasks(path)]
        return [tick for path in paths if commit.parents for tick in self._in_file(commit, path)]

    def _in_file(self, commit: Commit, path: str) -> list[Tick]:
        before = self._backlog(path, self._read(commit.parents[0], path) or b"")
        if not before or not before.tasks or not (after := self._backlog(path, self._read(commit.id, path) or b"")):
            return []
        done = {task.id for task in after.tasks.values() if task.done}
        ticked = [task for task in before.tasks.values() if not task.done and task.id in done]
        with_only_those = before
        for task in ticked:
            with_only_those = self._source_at(path).mark_done(with_only_those, task.id)
        if _in_small_letters(with_only_those.files[path]) != _in_small_letters(after.files[path]):
            return []
        return [Tick(path, task, before) for task in ticked]

    def find(self, tick: Tick, data: bytes) -> tuple[Backlog, Followed] | None:
        """A later version of the file, and the ticked task in it. None if it is gone."""
        if not (backlog := self._backlog(tick.path, data)):
            return None
        followed = self._source_at(tick.path).identify(tick.backlog, backlog).get(tick.task.id)
        return (backlog, followed) if followed else None

    def is_ticked(self, tick: Tick, commit: str) -> bool:
        found = self.find(tick, self._read(commit, tick.path) or b"")
        return bool(found and found[0].is_done(found[1].id))

    def ticked(self, path: str, backlog: Backlog, task: str) -> bytes:
        ticked = self._source_at(path).mark_done(backlog, task)
        self._backlogs[path, ticked.files[path]] = ticked
        return ticked.files[path]

    def _backlog(self, path: str, data: bytes) -> Backlog | None:
        """None for a file that no source can read, which git then merges as text."""
        if (path, data) not in self._backlogs:
            try:
                self._last_read[path] = self._source_at(path).read(lambda _: data, self._last_read.get(path))
                self._backlogs[path, data] = self._last_read[path]
            except UserError:
                self._backlogs[path, data] = None
        return self._backlogs[path, data]


def _in_small_letters(data: bytes) -> bytes:
    """People also tick a box with a capital X."""
    return data.replace(b"[X]", b"[x]")
