"""The run's tasks as a graph: who waits for whom, and who goes first."""

from collections import defaultdict
from collections.abc import Callable

import networkx as nx

from tfdflow.model.backlog import NO_TASKS, ListedTask
from tfdflow.model.names import Names
from tfdflow.model.state import TaskState


class TaskGraph:
    def __init__(self, states: dict[str, TaskState], recall: Callable[[str], TaskState | None]) -> None:
        """`states` holds the tasks that are still going; `recall` folds one that is over, on demand."""
        self.states, self._recall = states, recall
        self.backlog = NO_TASKS
        """As it stands at the landing target's tip."""
        self.names = Names()
        """Every task here goes by the run's name for it, which need not be its id in the roadmap."""
        self.unmergeable: dict[str, list[str]] = {}
        """Tasks that cannot go on before a dependency lands, each with the dependencies whose work does not merge."""
        self.dependants: dict[str, list[str]] = defaultdict(list)
        self._blocked: dict[str, str] = {}
        self._remaining: dict[str, int] = {}
        self._position: dict[str, int] = {}
        self._leaves_after: dict[str, int] = {}

    def state(self, task: str) -> TaskState | None:
        return self.states.get(task) or self._recall(task)

    def entry(self, task: str) -> ListedTask | None:
        """What the source says of the task now. None for a goal, a task of the host's, or one that was removed."""
        return self.backlog.tasks.get(self.names.id_of(task) or "")

    def id_of(self, task: str) -> str:
        """What people and agents who read the roadmap know the task as."""
        return self.names.id_of(task) or task

    def is_done(self, task: str) -> bool:
        entry = self.entry(task)
        return entry is None or entry.done

    def blocker(self, task: str) -> str | None:
        """The problem in the roadmap that keeps the task from running, as of the last `rank`."""
        return self._blocked.get(task)

    def needs(self, task: str) -> list[str]:
        """Those that the source declares, then those that the task's planner found."""
        declared = [self.names.name_of(need) for need in self.backlog.needs.get(self.names.id_of(task) or "", ())]
        state = self.states.get(task)
        if state and state.waits_for:
            return list(dict.fromkeys([*declared, *sorted(state.waits_for)]))
        return declared

    def open_needs(self, task: str) -> list[str]:
        return [need for need in self.needs(task) if not self.is_done(need)]

    def with_open_needs(self, tasks: list[str]) -> list[str]:
        """These tasks and all that they still wait for, each after its own needs."""
        start = ""  # a node that needs them all, and is left out of the result
        needs = {start: tasks}
        frontier = list(tasks)
        for task in frontier:
            if task not in needs:
                needs[task] = self.open_needs(task)
                frontier += needs[task]
        return list(nx.dfs_postorder_nodes(nx.DiGraph(needs), start))[:-1]

    def would_cycle(self, task: str, need: str) -> bool:
        seen, frontier = {need}, [need]
        while frontier:
            found = set(self.open_needs(frontier.pop())) - seen
            seen |= found
            frontier += found
        return task in seen

    def rank(self) -> None:
        """To be called when the edges change."""
        graph: nx.DiGraph[str] = nx.DiGraph()
        graph.add_nodes_from(self.states)
        blocked = self._blocked = {self.names.name_of(task): problem for task, problem in self.backlog.blocked.items()}
        graph.add_edges_from((n, task) for task in self.states if task not in blocked for n in self.open_needs(task))
        self.dependants = defaultdict(list, {task: list(graph.successors(task)) for task in graph})
        self._position = {task: number for number, task in enumerate(self.states)}
        leaves = [task for task in reversed(self.states) if not self.dependants[task] and not self.states[task].landed]
        self._leaves_after = {task: number for number, task in enumerate(leaves)}
        self._remaining = {}
        # Condensed, since an edited roadmap can close a cycle with an edge that a planner added.
        groups = nx.condensation(graph)
        for group in reversed(list(nx.topological_sort(groups))):
            for task in groups.nodes[group]["members"]:
                self._remaining[task] = 1 + max((self._remaining.get(d, 0) for d in self.dependants[task]), default=0)

    def remaining(self, task: str) -> int:
        """The longest path from the task to the end of the run, in tasks."""
        return self._remaining.get(task, 1)

    def leaves_after(self, task: str) -> int:
        """For a task that nothing needs: how many more such tasks follow it in the roadmap."""
        return self._leaves_after.get(task, 0)

    def position(self, task: str) -> int:
        return self._position.get(task, len(self._position))
