"""A Markdown roadmap as a source of tasks."""

from tfdflow.model.backlog import Backlog, Followed, NewTask
from tfdflow.sources.markdown.following import follow
from tfdflow.sources.markdown.roadmap import Roadmap, parse_roadmap, without_ticks
from tfdflow.sources.source import ReadFile

_FEW_TICKS = 50
"""Each tick copies the roadmap, so with more than this it is quicker to read the file again."""


class MarkdownSource:
    """A branch holds many versions of a roadmap that differ only in their ticks, so each wording is read once."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._followed: dict[tuple[bytes, bytes], dict[str, Followed]] = {}

    def read(self, read_file: ReadFile, like: Backlog | None = None) -> Backlog:
        data = read_file(self._path)
        if isinstance(like, Roadmap) and (ticked := _with_more_ticks(like, data)):
            return ticked
        return parse_roadmap(data, self._path)

    def identify(self, old: Backlog, new: Backlog) -> dict[str, Followed]:
        wordings = _roadmap(old).wording, _roadmap(new).wording
        if wordings not in self._followed:
            self._followed[wordings] = follow(old, new)
        return self._followed[wordings]

    def mark_done(self, backlog: Backlog, task_id: str) -> Backlog:
        return _roadmap(backlog).ticked(task_id)

    def add(self, backlog: Backlog, task: NewTask) -> tuple[Backlog, str]:
        return _roadmap(backlog).with_task(
            task.title, task.details, task.requires, step=task.step, addendum_of=task.addendum_of
        )


def _roadmap(backlog: Backlog) -> Roadmap:
    assert isinstance(backlog, Roadmap)
    return backlog


def _with_more_ticks(roadmap: Roadmap, data: bytes) -> Roadmap | None:
    """The roadmap that `data` holds, if that is `roadmap` with a few more tasks ticked. It spares a parse."""
    if data == roadmap.data:
        return roadmap
    if without_ticks(data) != roadmap.wording:
        return None
    lines = enumerate(zip(roadmap.data.splitlines(), data.splitlines(), strict=True), 1)
    changed = {number for number, (old, new) in lines if old != new}
    if len(changed) > _FEW_TICKS:
        return None
    for task in [task for task in roadmap.tasks.values() if task.line in changed]:
        roadmap = roadmap.ticked(task.id)
    return roadmap if roadmap.data == data else None
