"""Whole runs, against the lower bound that `run --dry-run` also uses."""

from bench.project import LIMITS, Graph, chain, heading, project, random_graph, real_graphs, row, wide
from bench.scripts import Weather, least_effort
from tfdflow.model.config import Limits
from tfdflow.rules.forecast import lower_bound

GRAPHS = {"wide": wide(16), "chain": chain(6), "mixed": wide(16) | chain(8), **real_graphs()}
COLUMNS = "Graph", "Tasks", "Seconds", "Bound", "Ratio", "Calls a task", "Wasted calls", "Prompt a task", "Gate runs"


def measure(name: str, graph: Graph, weather: Weather, *, lookahead: bool = True) -> None:
    with project(graph, weather, lookahead=lookahead) as scratch:
        seconds, calls, tasks = scratch.run().seconds, scratch.calls(), len(graph)
        efforts = {task: least_effort(script) for task, script in scratch.scripts.items()}
        bound = lower_bound(graph, efforts, Limits(**LIMITS), lookahead=lookahead)
        wasted = len(calls) - round(sum(effort.calls for effort in efforts.values()))
        prompt = sum(call.prompt_bytes for call in calls) / tasks / 1000
        times = f"{seconds:.1f}", f"{bound:.1f}", f"{seconds / bound:.2f}"
        row(
            name,
            tasks,
            *times,
            f"{len(calls) / tasks:.1f}",
            wasted,
            f"{prompt:.1f} kB",
            len(scratch.events("GateStarted")),
        )


def _table(title: str, weather: Weather, names: list[str]) -> None:
    heading(title, *COLUMNS)
    for name in names or GRAPHS:
        measure(name, GRAPHS[name], weather)


def even(names: list[str]) -> None:
    _table("Even: every call takes 1 s, and work items run in series", Weather(), names)


def generated(seeds: list[str]) -> None:
    heading("Even, on random graphs", *COLUMNS)
    for seed in map(int, seeds or range(1, 7)):
        measure(f"seed {seed}", random_graph(seed), Weather())


def independent(names: list[str]) -> None:
    _table("Work items that may run at once", Weather(independent=True), names or list(GRAPHS)[:3])


def rough(names: list[str]) -> None:
    _table("Rough: uneven calls, 30% of reviews sent back, 10% of gates red", Weather(rough=True), names)


def no_lookahead(names: list[str]) -> None:
    heading("Even, with `lookahead = false`", *COLUMNS)
    for name in names or ["chain"]:
        measure(name, GRAPHS[name], Weather(), lookahead=False)
