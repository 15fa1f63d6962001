"""A roadmap: a backlog in Markdown, with the two edits that the host makes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from tfdflow.model.backlog import Backlog, Problem
from tfdflow.model.dependencies import Dependencies
from tfdflow.model.errors import UserError
from tfdflow.model.text import decode
from tfdflow.sources.markdown.edges import Edges
from tfdflow.sources.markdown.insertion import Insertion
from tfdflow.sources.markdown.outline import MAX_BYTES
from tfdflow.sources.markdown.reader import Reader

_FEW_DECLARE = 0.4
"""Below this share of tasks that state a dependency, the author probably meant the file's order to count."""
_ANY_BOX = re.compile(rb"\[(?:[xX~/]|\xc2\xa0)\]")


@dataclass(frozen=True, kw_only=True)
class Roadmap(Backlog):
    _reader: Reader = field(repr=False, compare=False)
    _shrunk: tuple[tuple[int, int], ...] = field(default=(), repr=False, compare=False)
    """Lines that lost bytes since the file was read, because their box held a no-break space."""

    @property
    def data(self) -> bytes:
        return self.files[self._reader.name]

    @cached_property
    def wording(self) -> bytes:
        return without_ticks(self.data)

    def ticked(self, task_id: str) -> Roadmap:
        """A copy with one character changed."""
        task = self.tasks[task_id]
        if task.done:
            return self
        column = task.text.index("[") + 1
        box = self._offset(task.line - 1) + len(task.text[:column].encode())
        width = len(task.text[column].encode())
        old = memoryview(self.data)  # Its slices are not copied.
        done = replace(
            task, done=True, left_out="", cancelled=False, text=f"{task.text[:column]}x{task.text[column + 1 :]}"
        )
        return replace(
            self,
            files={self._reader.name: b"".join([old[:box], b"x", old[box + width :]])},
            tasks=self.tasks | {task_id: done},
            _shrunk=(*self._shrunk, (task.line - 1, width - 1)) if width > 1 else self._shrunk,
        )

    def with_task(
        self,
        title: str,
        details: Sequence[str],
        requires: Sequence[str],
        *,
        step: str | None = None,
        addendum_of: str | None = None,
    ) -> tuple[Roadmap, str]:
        """A copy with a new open task, and its id. With neither `step` nor `addendum_of`, it goes last."""
        requires = list(dict.fromkeys(requires))
        for name in requires:
            if name not in self.tasks and name not in self._reader.numbers.known:
                raise ValueError(f"the roadmap has no task, step or phase {name!r}")
        line, text, task_id = Insertion(self._reader, step, addendum_of).write(title, details, requires)
        offset = self._offset(line)
        try:
            grown = parse_roadmap(self.data[:offset] + text.encode() + self.data[offset:], self._reader.name)
        except UserError as error:
            raise ValueError(error.cause) from None
        # An unclosed code fence, say, would swallow the new task.
        added = grown.tasks.get(task_id)
        if not added or not {*added.requires} >= {*requires} or grown.tasks.keys() != {*self.tasks, task_id}:
            raise ValueError("a task written there would not be read back; see `tfdflow roadmap` for the cause")
        if task_id in grown.blocked:
            raise ValueError(f"the new task could never run: {grown.blocked[task_id]}")
        return grown, task_id

    def _offset(self, line: int) -> int:
        return self._reader.outline.offsets[line] - sum(lost for above, lost in self._shrunk if above < line)

    def _doubts(self) -> list[Problem]:
        if self.runs_in_file_order:
            return []
        main = [task for task in self.tasks.values() if not task.addendum]
        declaring = sum(bool(task.requires or task.external) for task in main)
        silent = [task for task in main if not task.done and not task.requires]
        if len(silent) < 2 or declaring >= _FEW_DECLARE * len(main):
            return []
        few = (
            f"only {declaring} of {len(main)} tasks state dependencies" if declaring else "no task states a dependency"
        )
        text = f"{few}, so tasks meant to run in order may overlap"
        return [Problem(silent[0].line, "unordered", text)]


def parse_roadmap(data: bytes, name: str) -> Roadmap:
    """Read a roadmap. Only unreadable input raises; a defect in its tasks is one of its `problems`."""
    decode(data, name, MAX_BYTES)
    reader = Reader(data.decode(), name)  # Unlike `decode`, this keeps the byte-order mark.
    edges = Edges(reader)
    return Roadmap(
        form=reader.entries.form,
        files={name: data},
        tasks=reader.tasks,
        dependencies=Dependencies(reader.tasks, edges.waits),
        defects=(*reader.problems, *edges.problems),
        runs_in_file_order=reader.entries.form != "dotted",
        advice_if_empty="A task is a list item with a checkbox, such as `- [ ] 1.1.1. Add a cache.`",
        _reader=reader,
    )


def without_ticks(data: bytes) -> bytes:
    """Two versions of a roadmap are equal in this form if only ticks tell them apart."""
    return _ANY_BOX.sub(b"[ ]", data)
