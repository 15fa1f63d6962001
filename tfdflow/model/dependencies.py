"""Who waits for whom.

A task waits for sets of tasks: a step, a phase, a lettered id, the stage before it in an ordered list. Each set is
one node, shared by everything that names it, so a phase required by a thousand tasks costs a thousand edges. A task
may be in a set that it waits for, so a cycle counts only when it holds two tasks.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Protocol

lazy import networkx as nx


class _Tickable(Protocol):
    @property
    def done(self) -> bool: ...


type Tasks = Mapping[str, _Tickable]


@dataclass(frozen=True, eq=False)
class TaskSet:
    ids: tuple[str, ...]


class Dependencies:
    """The edges of a backlog as it was read. Ticks change none of them, so ticked copies share one of these."""

    def __init__(self, tasks: Tasks, waits: Mapping[str, list[TaskSet]]) -> None:
        self._tasks = tasks
        self.waits = waits

    @cached_property
    def _place(self) -> dict[str, int]:
        return {task: place for place, task in enumerate(self._tasks)}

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
        # Condensing merges a task with a set that it both belongs to and waits for.
        condensed = nx.condensation(self._network(ids))
        task_at = {condensed.graph["mapping"][task]: task for task in ids}
        rank: dict[int, tuple[int, int]] = {}
        before: dict[int, int | None] = {}
        for node in reversed(list(nx.topological_sort(condensed))):
            best = before[node] = max(condensed[node], key=rank.__getitem__, default=None)
            length, place = (0, 0) if best is None else rank[best]
            rank[node] = (length + 1, -self._place[task_at[node]]) if node in task_at else (length, place)
        path, at = [], max(task_at, key=rank.__getitem__, default=None)
        while at is not None:
            if at in task_at:
                path.append(task_at[at])
            at = before[at]
        return path[::-1]

    def dependants(self, ids: Iterable[str], tasks: Tasks) -> set[str]:
        """These open tasks, and the open ones that wait for them however indirectly."""
        layers = nx.bfs_layers(self._network(_open(tasks)).reverse(copy=False), list(ids))
        return {node for layer in layers for node in layer if isinstance(node, str)}

    @cached_property
    def _in_cycles(self) -> list[str]:
        # A tick can only break a cycle, so later searches need look no further than these.
        return list(chain.from_iterable(self._cycles_among(_open(self._tasks))))

    def _cycles_among(self, ids: list[str]) -> list[list[str]]:
        if not ids:
            return []
        components = nx.strongly_connected_components(self._network(ids))
        knots = ([node for node in component if isinstance(node, str)] for component in components)
        return [sorted(knot, key=self._place.__getitem__) for knot in knots if len(knot) > 1]

    def _network(self, ids: list[str]) -> nx.DiGraph[str | TaskSet]:
        network: nx.DiGraph[str | TaskSet] = nx.DiGraph()
        network.add_nodes_from(ids)
        network.add_edges_from((task, wait) for task in ids for wait in self.waits[task])
        among = set(ids)
        sets = [node for node in network if isinstance(node, TaskSet)]
        network.add_edges_from((wait, task) for wait in sets for task in wait.ids if task in among)
        return network


def _open(tasks: Tasks) -> list[str]:
    return [task_id for task_id, task in tasks.items() if not task.done]
