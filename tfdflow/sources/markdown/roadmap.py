"""A roadmap: its tasks, their state, and the two edits that the host makes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from tfdflow.model.errors import UserError
from tfdflow.model.text import decode, one_line
from tfdflow.sources.markdown.graph import Graph
from tfdflow.sources.markdown.insertion import Insertion
from tfdflow.sources.markdown.outline import MAX_BYTES
from tfdflow.sources.markdown.reader import Reader
from tfdflow.sources.markdown.task import Form, Problem, RoadmapTask

_FEW_DECLARE = 0.4


@dataclass(frozen=True)
class Roadmap:
    data: bytes = field(repr=False)
    tasks: dict[str, RoadmapTask] = field(repr=False)
    _reader: Reader = field(repr=False, compare=False)
    _graph: Graph = field(repr=False, compare=False)
    _shrunk: tuple[tuple[int, int], ...] = field(default=(), repr=False, compare=False)
    """Lines that lost bytes since the file was read, because their box held a no-break space."""

    @property
    def form(self) -> Form:
        return self._reader.entries.form

    @property
    def needs(self) -> dict[str, tuple[str, ...]]:
        """The tasks that each task waits for, done or not. Ticks do not change it."""
        return self._graph.needs

    @cached_property
    def waiting(self) -> dict[str, list[str]]:
        """For each open task that is not free to start, the first few open tasks in its way."""
        return {task: others for task, others in self._graph.waiting(self.tasks).items() if others}

    @cached_property
    def problems(self) -> list[Problem]:
        """In line order. A tick settles a task's problems, except that its id is used twice."""
        found = [*self._order_problems(), *self._cycle_problems()]
        for problem in (*self._reader.problems, *self._graph.problems):
            if problem.task not in self.tasks or not self.is_done(problem.task):
                found.append(problem)
            elif problem.blocks:
                found.append(replace(problem, blocks=False))
        return sorted(found, key=lambda problem: problem.line)

    @cached_property
    def blocked(self) -> dict[str, str]:
        """Open tasks that must not run because of a problem of their own, with the reason."""
        return {p.task: f"line {p.line}: {p.text}" for p in self.problems if p.blocks and p.task}

    @cached_property
    def left_out(self) -> dict[str, str]:
        """Open tasks that are cancelled or held, and those that wait for one, with the reason."""
        marked = {task.id: task.left_out for task in self.tasks.values() if task.left_out and not task.done}
        reached = self.with_dependants(marked)
        return {task: marked.get(task) or self._why_it_waits(task, reached) for task in self.tasks if task in reached}

    def _why_it_waits(self, task: str, left_out: set[str]) -> str:
        need = next(need for need in self.needs[task] if need in left_out)
        return f"it waits for {need}, which is left out"

    def with_dependants(self, ids: Collection[str]) -> set[str]:
        """These open tasks, and the open ones that wait for them however indirectly."""
        return self._graph.dependants(ids, self.tasks) if ids else set()

    @cached_property
    def ready(self) -> list[str]:
        """Open tasks that wait for nothing, in file order, without those that are optional or left out."""
        return [task for task in self._wanted() if task not in self.waiting and task not in self.blocked]

    def is_done(self, task_id: str) -> bool:
        return self.tasks[task_id].done

    def critical_path(self) -> list[str]:
        """The longest chain of open tasks that can run, first to run first."""
        stuck = self.with_dependants(self.blocked)
        runnable = [task for task in self._wanted() if task not in stuck]
        return self._graph.longest_path(runnable) if runnable else []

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
            data=b"".join([old[:box], b"x", old[box + width :]]),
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

    def _wanted(self) -> list[str]:
        wanted = (task.id for task in self.tasks.values() if not task.done and not task.optional)
        return [task for task in wanted if task not in self.left_out]

    def _cycle_problems(self) -> list[Problem]:
        problems = []
        for cycle in self._graph.cycles(self.tasks):
            text = f"{one_line(', '.join(cycle), 120)} wait for each other; remove one of their dependencies"
            problems += [Problem(self.tasks[task].line, "cycle", text, task, blocks=True) for task in cycle]
        return problems

    def _order_problems(self) -> list[Problem]:
        if self.form != "dotted":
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
    return Roadmap(data, reader.tasks, reader, Graph(reader))
