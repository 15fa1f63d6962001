"""What each task of a roadmap waits for: the tasks, steps and phases that it names, and its place in the file."""

from functools import cached_property
from itertools import groupby

from tfdflow.model.backlog import ListedTask, Problem, unknown_requirement
from tfdflow.model.dependencies import TaskSet
from tfdflow.sources.markdown.ids import prefixes
from tfdflow.sources.markdown.reader import Reader


class Edges:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._tasks = reader.tasks
        self._named = self._name_sets()
        self._trimmed: dict[str, TaskSet] = {}
        self.problems: list[Problem] = []
        self.waits = {task.id: self._declared(task) for task in self._tasks.values()}
        for task in self._tasks.values():
            if task.parent and task.id not in self._parent_requires[task.parent]:
                self.waits[task.id].append(self._named[task.parent])
        if reader.entries.form != "dotted":
            self._add_file_order()

    def _name_sets(self) -> dict[str, TaskSet]:
        members: dict[str, list[str]] = {name: [] for name in self._reader.numbers.known}
        if self._reader.entries.form != "plain":
            for task in self._tasks.values():
                for name in prefixes(task.id) if not task.optional and not task.cancelled else ():
                    members[name].append(task.id)
        # A task's own id means that task, not its addenda.
        members |= {task: [task] for task in self._tasks}
        return {name: TaskSet(tuple(ids)) for name, ids in members.items()}

    @cached_property
    def _parent_requires(self) -> dict[str, set[str]]:
        parents = {task.parent for task in self._tasks.values() if task.parent}
        return {parent: set(self._tasks[parent].requires) for parent in parents}

    def _declared(self, task: ListedTask) -> list[TaskSet]:
        waits = []
        for name in task.requires:
            if name not in self._named:
                self.problems.append(unknown_requirement(task, name))
            elif name == task.id:
                self.problems.append(Problem(task.line, "ambiguous", f"{name} requires itself; ignored", task.id))
            elif task.id in self._parent_requires and not task.done and task.id.startswith(f"{name}."):
                waits.append(self._without_pending_addenda(name))
            else:
                waits.append(self._named[name])
        return waits

    def _without_pending_addenda(self, name: str) -> TaskSet:
        """A step or phase, for one of its own tasks that has addenda: they wait for it, so it cannot wait for them."""
        if name not in self._trimmed:
            members = (self._tasks[task] for task in self._named[name].ids)
            self._trimmed[name] = TaskSet(tuple(t.id for t in members if not t.parent or self._tasks[t.parent].done))
        return self._trimmed[name]

    def _add_file_order(self) -> None:
        """Each stage, a task or a run of `[P]` tasks under one heading, waits for the stage before it."""
        in_line: set[str] = set()
        settled: set[TaskSet] = set()
        previous: TaskSet | None = None
        last_open: TaskSet | None = None
        places = self._reader.places
        for _, run in groupby(self._tasks.values(), lambda t: places[t.id].section if t.parallel else t.id):
            stage = []
            for task in run:
                # Waiting for a task that itself waits for something further down would make a cycle.
                for wait in self.waits[task.id]:
                    if wait not in settled and all(other in in_line for other in reversed(wait.ids)):
                        settled.add(wait)
                if settled.issuperset(self.waits[task.id]):
                    in_line.add(task.id)
                    stage += [task.id] if self._holds_the_line(task) else []
                if not task.addendum:
                    # A tick out of order must not release what follows it.
                    self.waits[task.id] += [wait for wait in dict.fromkeys([last_open, previous]) if wait]
            if stage:
                previous = TaskSet(tuple(stage))
                last_open = last_open if all(self._tasks[task].done for task in stage) else previous

    def _holds_the_line(self, task: ListedTask) -> bool:
        """Whether the tasks below it in an ordered list wait for it. One that someone is working on counts."""
        in_progress = self._reader.places[task.id].item.mark == "-" and not task.cancelled
        return not (task.optional or task.addendum or (task.left_out and not in_progress))
