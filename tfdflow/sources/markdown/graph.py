"""Who waits for whom.

A task waits for sets of tasks: a step, a phase, a lettered id, the stage before it in an ordered list. Each set is
one node, shared by everything that names it, so a phase required by a thousand tasks costs a thousand edges. A task
may be in a set that it waits for, so a cycle counts only when it holds two tasks.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, groupby
from typing import TYPE_CHECKING

from tfdflow.sources.markdown.ids import prefixes
from tfdflow.sources.markdown.reader import Reader
from tfdflow.sources.markdown.task import Problem, RoadmapTask

if TYPE_CHECKING:
    import networkx as nx

Tasks = Mapping[str, RoadmapTask]


@dataclass(frozen=True, eq=False)
class TaskSet:
    ids: tuple[str, ...]


class Graph:
    """The edges of a roadmap as it was read. Ticks change none of them, so ticked copies share one graph."""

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

    @cached_property
    def needs(self) -> dict[str, tuple[str, ...]]:
        merged: dict[tuple[TaskSet, ...], dict[str, None]] = {}
        shared: dict[tuple[TaskSet, ...], tuple[str, ...]] = {}
        needs = {}
        for task, waits in self.waits.items():
            if (key := tuple(waits)) not in merged:
                merged[key] = dict.fromkeys(chain.from_iterable(wait.ids for wait in waits))
                shared[key] = tuple(merged[key])
            needs[task] = tuple(other for other in shared[key] if other != task) if task in merged[key] else shared[key]
        return needs

    def waiting(self, tasks: Tasks) -> dict[str, list[str]]:
        """For each open task, a few of the open tasks that it waits for; none if it waits for nothing."""
        still_open: dict[TaskSet, list[str]] = {}
        waiting = {}
        for task in _open(tasks):
            for wait in self.waits[task]:
                if wait not in still_open:
                    still_open[wait] = [other for other in wait.ids if not tasks[other].done][:5]
            waiting[task] = list({other: 0 for wait in self.waits[task] for other in still_open[wait] if other != task})
        return waiting

    def cycles(self, tasks: Tasks) -> list[list[str]]:
        """Each knot of open tasks that wait for each other, in file order."""
        return self._cycles_among([task for task in self._in_cycles if not tasks[task].done])

    def longest_path(self, ids: list[str]) -> list[str]:
        """The longest chain among these tasks, first to run first. They must hold no cycle."""
        import networkx as nx

        # Condensing merges a task with a set that it both belongs to and waits for.
        condensed = nx.condensation(self._network(ids))
        task_at = {condensed.graph["mapping"][task]: task for task in ids}
        rank: dict[int, tuple[int, int]] = {}
        before: dict[int, int | None] = {}
        for node in reversed(list(nx.topological_sort(condensed))):
            best = before[node] = max(condensed[node], key=rank.__getitem__, default=None)
            length, line = (0, 0) if best is None else rank[best]
            rank[node] = (length + 1, -self._tasks[task_at[node]].line) if node in task_at else (length, line)
        path, at = [], max(task_at, key=rank.__getitem__, default=None)
        while at is not None:
            path += [task_at[at]] if at in task_at else []
            at = before[at]
        return path[::-1]

    def dependants(self, ids: Iterable[str], tasks: Tasks) -> set[str]:
        """These open tasks, and the open ones that wait for them however indirectly."""
        import networkx as nx

        layers = nx.bfs_layers(self._network(_open(tasks)).reverse(copy=False), list(ids))
        return {node for layer in layers for node in layer if isinstance(node, str)}

    @cached_property
    def _in_cycles(self) -> list[str]:
        # A tick can only break a cycle, so later searches need look no further than these.
        return list(chain.from_iterable(self._cycles_among(_open(self._tasks))))

    def _cycles_among(self, ids: list[str]) -> list[list[str]]:
        if not ids:
            return []
        import networkx as nx

        components = nx.strongly_connected_components(self._network(ids))
        knots = ([node for node in component if isinstance(node, str)] for component in components)
        return [sorted(knot, key=lambda task: self._tasks[task].line) for knot in knots if len(knot) > 1]

    def _network(self, ids: list[str]) -> nx.DiGraph[str | TaskSet]:
        import networkx as nx

        network: nx.DiGraph[str | TaskSet] = nx.DiGraph()
        network.add_nodes_from(ids)
        network.add_edges_from((task, wait) for task in ids for wait in self.waits[task])
        among = set(ids)
        sets = [node for node in network if isinstance(node, TaskSet)]
        network.add_edges_from((wait, task) for wait in sets for task in wait.ids if task in among)
        return network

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

    def _declared(self, task: RoadmapTask) -> list[TaskSet]:
        waits = []
        for name in task.requires:
            if name not in self._named:
                text = f"{task.id} requires {name}, which is not in the roadmap"
                self.problems.append(Problem(task.line, "unknown", text, task.id, blocks=True))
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

    def _holds_the_line(self, task: RoadmapTask) -> bool:
        """Whether the tasks below it in an ordered list wait for it. One that someone is working on counts."""
        in_progress = self._reader.places[task.id].item.mark == "-" and not task.cancelled
        return not (task.optional or task.addendum or (task.left_out and not in_progress))


def _open(tasks: Tasks) -> list[str]:
    return [task.id for task in tasks.values() if not task.done]
