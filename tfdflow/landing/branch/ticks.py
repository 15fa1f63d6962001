"""The ticks that a commit makes. Git would merge them as lines, and neighbouring lines conflict."""

from dataclasses import dataclass
from functools import cache

from tfdflow.model.errors import UserError
from tfdflow.repo.git import Git
from tfdflow.repo.history import Commit
from tfdflow.sources.markdown import Followed, Roadmap, RoadmapTask, follow, parse_roadmap, without_ticks


@dataclass(frozen=True)
class Tick:
    path: str
    task: RoadmapTask
    """As it read when it was ticked."""
    roadmap: bytes
    """The file at that time, without its ticks."""


class Ticks:
    """A branch holds many versions of a roadmap that differ only in their ticks, so each wording is read once."""

    def __init__(self, git: Git, roadmap_path: str) -> None:
        self._git, self._roadmap_path = git, roadmap_path
        self._parsed: dict[bytes, Roadmap | None] = {}
        self._read = cache(git.read)
        self.of = cache(self._of)
        self._follow = cache(self._follow_uncached)

    def _of(self, commit: Commit) -> list[Tick]:
        """In the files in which it does nothing else. Other packages of a monorepo have roadmaps of their own."""
        paths = [path for path in commit.files if path == self._roadmap_path]
        if not paths and commit.tasks:
            paths = [path for path in commit.files if path.endswith(".md")]
        return [tick for path in paths if commit.parents for tick in self._in_file(commit, path)]

    def _in_file(self, commit: Commit, path: str) -> list[Tick]:
        before, after = (self._git.read(at, path) or b"" for at in (commit.parents[0], commit.id))
        wording = without_ticks(before)
        if wording != without_ticks(after) or not (roadmap := self._parse(wording)):
            return []
        lines = enumerate(zip(before.splitlines(), after.splitlines(), strict=True), 1)
        changed = {number: new for number, (old, new) in lines if old != new}
        tasks = [task for task in roadmap.tasks.values() if task.line in changed]
        is_all_ticks = len(tasks) == len(changed) and all(b"[x]" in line.lower() for line in changed.values())
        return [Tick(path, task, wording) for task in tasks] if is_all_ticks else []

    def find(self, tick: Tick, data: bytes) -> tuple[Roadmap, Followed] | None:
        """A later version of the roadmap, and the ticked task in it. None if it is gone."""
        followed = self._follow(tick.roadmap, without_ticks(data)).get(tick.task.id)
        roadmap = self._parse(data) if followed else None
        return (roadmap, followed) if roadmap and followed else None

    def is_ticked(self, tick: Tick, commit: str) -> bool:
        found = self.find(tick, self._read(commit, tick.path) or b"")
        return bool(found and found[0].is_done(found[1].id))

    def ticked(self, roadmap: Roadmap, task: str) -> bytes:
        ticked = roadmap.ticked(task)
        self._parsed[ticked.data] = ticked
        return ticked.data

    def _follow_uncached(self, old: bytes, new: bytes) -> dict[str, Followed]:
        before, after = self._parse(old), self._parse(new)
        return follow(before, after) if before and after else {}

    def _parse(self, data: bytes) -> Roadmap | None:
        if data not in self._parsed:
            try:
                self._parsed[data] = parse_roadmap(data, self._roadmap_path)
            except UserError:  # then git merges it as text
                self._parsed[data] = None
        return self._parsed[data]
