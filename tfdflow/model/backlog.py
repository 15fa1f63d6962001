"""A backlog: the tasks that a source lists, in a form that is the same for every source."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from tfdflow.model.dependencies import Dependencies, TaskSet
from tfdflow.model.text import one_line

type ProblemKind = Literal["cycle", "unknown", "duplicate", "ambiguous", "external", "unscheduled", "unordered"]


@dataclass(frozen=True)
class Problem:
    line: int
    kind: ProblemKind
    text: str
    task: str | None = None
    blocks: bool = False
    """Whether it keeps its task from running."""


@dataclass(frozen=True)
class ListedTask:
    id: str
    """Jobs and branches are named after it, so it holds only letters, digits, dots, dashes and underscores."""
    title: str
    done: bool
    line: int
    """Where a person finds it in the source's file."""
    text: str
    """All that agents are told of it, without the tasks nested in it."""
    requires: tuple[str, ...] = ()
    """As written: ranges are expanded, steps and phases are not."""
    external: tuple[str, ...] = ()
    """Human gates and other projects' tasks, which make no edge."""
    step: str = ""
    """The group that it belongs to, which `--task` can name."""
    parent: str | None = None
    addendum: bool = False
    """A small follow-up to its finished parent."""
    optional: bool = False
    """It is built only if it is asked for, or another task needs it."""
    left_out: str = ""
    """Why it is not to be built, in the file's own terms."""
    cancelled: bool = False
    """It is left out for good, so its step and phase are complete without it."""
    parallel: bool = False
    """Marked `[P]`: may run beside its neighbours."""
    surroundings: tuple[str, ...] = field(default=(), repr=False, compare=False)
    """The parts of `context`, shared between tasks."""

    @property
    def context(self) -> str:
        """The headings and prose above the task, then the items it is nested in."""
        return "\n\n".join(self.surroundings)


@dataclass(frozen=True)
class NewTask:
    """What to add to a backlog. With neither `step` nor `addendum_of`, it goes last."""

    title: str
    details: Sequence[str] = ()
    requires: Sequence[str] = ()
    step: str | None = None
    addendum_of: str | None = None


@dataclass(frozen=True)
class Followed:
    """What has become of a task after an edit of its backlog."""

    id: str
    """Its id now."""
    change: str = ""
    """How its text has changed, as a diff. Empty if it says the same."""


@dataclass(frozen=True)
class Backlog:
    form: str
    """What kind of list it was read from, for `tfdflow roadmap --json`."""
    files: Mapping[str, bytes] = field(repr=False)
    """The files that hold it, by their path in the repository. They land with each task."""
    tasks: dict[str, ListedTask] = field(repr=False)
    """By id, in the source's order."""
    dependencies: Dependencies = field(repr=False, compare=False)
    defects: tuple[Problem, ...] = field(default=(), repr=False, compare=False)
    """The problems that were found in reading it. Cycles are not among them, since a tick can end one."""
    runs_in_file_order: bool = False
    """Each task also waits for the one above it. `dependencies` has those edges already."""
    advice_if_empty: str = "Add a task to it."

    @classmethod
    def of(cls, form: str, files: Mapping[str, bytes], tasks: Sequence[ListedTask]) -> Backlog:
        """For a source in which each task names the ids that it requires, and nothing else orders the tasks."""
        by_id: dict[str, ListedTask] = {}
        defects = []
        for task in tasks:
            if task.id in by_id:
                defects.append(Problem(task.line, "duplicate", f"the id {task.id} is used twice", task.id, blocks=True))
            by_id.setdefault(task.id, task)
        alone = {task_id: TaskSet((task_id,)) for task_id in by_id}
        waits: dict[str, list[TaskSet]] = {task_id: [] for task_id in by_id}
        for task in by_id.values():
            for name in task.requires:
                if name in alone:
                    waits[task.id].append(alone[name])
                else:
                    defects.append(unknown_requirement(task, name))
        return Backlog(form, files, by_id, Dependencies(by_id, waits), tuple(defects))

    @property
    def needs(self) -> dict[str, tuple[str, ...]]:
        """The tasks that each task waits for, done or not. Ticks do not change it."""
        return self.dependencies.needs

    @cached_property
    def waiting(self) -> dict[str, list[str]]:
        """For each open task that is not free to start, the first few open tasks in its way."""
        return {task: others for task, others in self.dependencies.waiting(self.tasks).items() if others}

    @cached_property
    def problems(self) -> list[Problem]:
        """In line order. A tick settles a task's problems, except that its id is used twice."""
        found = [*self._doubts(), *self._cycle_problems()]
        for problem in self.defects:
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
        return self.dependencies.dependants(ids, self.tasks) if ids else set()

    @cached_property
    def ready(self) -> list[str]:
        """Open tasks that wait for nothing, in the source's order, without those that are optional or left out."""
        return [task for task in self._wanted() if task not in self.waiting and task not in self.blocked]

    def is_done(self, task_id: str) -> bool:
        return self.tasks[task_id].done

    def critical_path(self) -> list[str]:
        """The longest chain of open tasks that can run, first to run first."""
        stuck = self.with_dependants(self.blocked)
        runnable = [task for task in self._wanted() if task not in stuck]
        return self.dependencies.longest_path(runnable) if runnable else []

    def _wanted(self) -> list[str]:
        wanted = (task.id for task in self.tasks.values() if not task.done and not task.optional)
        return [task for task in wanted if task not in self.left_out]

    def _cycle_problems(self) -> list[Problem]:
        problems = []
        for cycle in self.dependencies.cycles(self.tasks):
            text = f"{one_line(', '.join(cycle), 120)} wait for each other; remove one of their dependencies"
            problems += [Problem(self.tasks[task].line, "cycle", text, task, blocks=True) for task in cycle]
        return problems

    def _doubts(self) -> list[Problem]:
        """Warnings about the whole list that depend on which tasks are open. A source's own subclass may have some."""
        return []


def unknown_requirement(task: ListedTask, name: str) -> Problem:
    text = f"{task.id} requires {name}, which is not in the roadmap"
    return Problem(task.line, "unknown", text, task.id, blocks=True)


NO_TASKS = Backlog.of("goal", {}, [])
