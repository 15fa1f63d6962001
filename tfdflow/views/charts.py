"""Where things go in the two drawings: the task graph, in pixels, and the timeline, in percent of its width."""

import math
import time
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import mean
from typing import Any, NamedTuple

import networkx as nx

from tfdflow.views.timeline import WAITS, Span, Timeline

MAX_GRAPH_TASKS = 120
_WIDTH, _ROW, _GAP, _MIDDLE = 1180, 36, 32, 13
_TICK_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400)
_THINNEST = 0.12
"""About a pixel."""


class Graph:
    """Each task stands to the right of what it needs. Those with no edge are set in rows underneath."""

    def __init__(self, tasks: Sequence[dict[str, Any]]) -> None:
        known = {task["id"] for task in tasks}
        graph: nx.DiGraph[str] = nx.DiGraph((n, task["id"]) for task in tasks for n in task["needs"] if n in known)
        if nx.is_directed_acyclic_graph(graph):
            graph = nx.transitive_reduction(graph)
        groups = nx.condensation(graph)  # a roadmap with a problem may have a cycle
        order = {task["id"]: number for number, task in enumerate(tasks)}
        columns = [
            sorted((task for group in generation for task in groups.nodes[group]["members"]), key=order.__getitem__)
            for generation in nx.topological_generations(groups)
        ]
        narrowest = min(200, 22 + 8 * max(map(len, known)))
        widest = 300 if len(tasks) <= 24 else 210
        self.box = max(narrowest, min(widest, (_WIDTH + _GAP) // max(1, len(columns)) - _GAP))
        cells: dict[str, tuple[int, int]] = {}
        for number, column in enumerate(columns):
            wishes = {t: mean([cells[n][1] for n in graph.predecessors(t) if n in cells] or [0]) for t in column}
            row = -1
            for task in sorted(column, key=wishes.__getitem__):
                row = max(row + 1, int(wishes[task]))
                cells[task] = number, row
        step, below = self.box + _GAP, max((row + 1 for _, row in cells.values()), default=0)
        for number, task in enumerate([task for task in order if task not in graph]):
            row, place = divmod(number, (_WIDTH + _GAP) // step)
            cells[task] = place, below + row
        at = {task: (column * step + 2, row * _ROW + 2) for task, (column, row) in cells.items()}
        self.nodes = [(task, *at[task["id"]]) for task in tasks]
        self.edges = [_edge(at[need][0] + self.box, at[need][1], *at[task]) for need, task in graph.edges]
        self.width = max(x for x, _ in at.values()) + self.box + 2
        self.height = max(y for _, y in at.values()) + _ROW - 2


def _edge(x1: int, y1: int, x2: int, y2: int) -> str:
    """An SVG path. One that skips a column runs between the rows, or it would seem to join the tasks that it passes."""
    start, end = y1 + _MIDDLE, y2 + _MIDDLE

    def bend(down: int) -> str:
        return f"c{_GAP // 2} 0 {_GAP // 2} {down} {_GAP} {down}"

    if x2 - x1 <= _GAP:
        return f"M{x1} {start}{bend(end - start)}"
    between = start + (_ROW // 2 if end >= start else -_ROW // 2)
    return f"M{x1} {start}{bend(between - start)}H{x2 - _GAP}{bend(end - between)}"


def clusters(tasks: Sequence[dict[str, Any]]) -> dict[str, list[dict[str, Any]]]:
    """Too many tasks for a graph are shown by step, or by phase where the steps are also too many."""
    found: dict[str, list[dict[str, Any]]] = {}
    for parts in (2, 1):
        found = defaultdict(list)
        for task in tasks:
            found[".".join(task["id"].split(".")[:-1][:parts])].append(task)
        if len(found) <= 60:
            break
    return found


class Axis:
    """Time as a percentage. A long stretch with no job is folded, so that a night's wait does not hide the work."""

    def __init__(self, busy: Iterable[Span], start: float, end: float) -> None:
        idle, at = [], start
        for begins, ends in [*sorted((span.start, span.end) for span in busy), (end, end)]:
            idle += [(at, begins)] * (begins > at)
            at = max(at, ends)
        worked = end - start - sum(ends - begins for begins, ends in idle)
        longest = sorted(idle, key=lambda gap: gap[0] - gap[1])[:5]
        self.folds = sorted(gap for gap in longest if gap[1] - gap[0] > worked / 2 > 0.001)
        self._times, self._places = [start], [0.0]
        for begins, ends in self.folds:
            self._times += [begins, ends]
            self._places += [place := self._places[-1] + begins - self._times[-3], place + worked / 9]
        self._places.append(self._places[-1] + end - self._times[-1] + 0.001)
        self._times.append(end + 0.001)

    def __call__(self, at: float) -> float:
        times, places = self._times, self._places
        part = min(max(bisect_right(times, at), 1), len(times) - 1)
        share = min(1, max(0, (at - times[part - 1]) / (times[part] - times[part - 1] or 1)))
        return 100 * (places[part - 1] + share * (places[part] - places[part - 1])) / places[-1]

    def ticks(self) -> Iterator[tuple[float, str]]:
        step = next((step for step in _TICK_SECONDS if self._places[-1] / step < 10), 7 * 86400)
        pattern = "%H:%M:%S" if step < 60 else "%H:%M" if step < 21600 else "%a %H:%M"
        for begins, ends in zip(self._times[::2], self._times[1::2], strict=True):
            for at in range(math.ceil(begins / step) * step, math.ceil(ends), step):
                if self(at) < self(ends) - 6:
                    yield self(at), time.strftime(pattern, time.localtime(at))


class Bar(NamedTuple):
    span: Span
    x: float
    width: float
    lane: int = 0
    lanes: int = 1


@dataclass
class Row:
    task: dict[str, Any]
    bars: list[Bar]
    critical: list[Bar]
    longest_wait: Span | None


class Chart:
    """The timeline of some of a run's tasks. Unless that is all of them, it spans only the time of their jobs."""

    def __init__(self, timeline: Timeline, tasks: Sequence[dict[str, Any]]) -> None:
        spans = {task["id"]: timeline.spans(task["id"]) for task in tasks}
        busy = [span for own in spans.values() for span in own if span.job]
        self.start, self.end = timeline.start, timeline.end
        if busy and len(spans) < len(timeline.tasks):
            self.start = min(span.start for span in busy)
            self.end = max(span.end for own in spans.values() for span in own)
        gates = self._visible(map(timeline.of_job, timeline.history.gates))
        self.axis = Axis([*busy, *gates], self.start, self.end)
        self.gates, self.path = self._bars(gates), self._bars(timeline.critical_path)
        critical = defaultdict(list)
        for span in timeline.critical_path:
            critical[span.task].append(span)
        self.rows = [
            Row(task, self._bars(spans[task["id"]]), self._bars(critical[task["id"]]), _longest_wait(spans[task["id"]]))
            for task in tasks
        ]

    def _visible(self, spans: Iterable[Span]) -> list[Span]:
        return [span for span in spans if span.end >= self.start and span.start <= self.end]

    def _bars(self, spans: Iterable[Span]) -> list[Bar]:
        """Spans that overlap share the row's height. Of slivers on one spot only the first is drawn."""
        bars: list[Bar] = []
        together: list[Bar] = []
        ends: list[float] = []
        drawn_to = 0.0
        for span in self._visible(spans):
            x = self.axis(span.start)
            width = self.axis(span.end) - x
            if width < _THINNEST and (not span.job or x < drawn_to):
                continue
            if span.start >= max(ends, default=0):
                bars += [bar._replace(lanes=len(ends)) for bar in together]
                together, ends = [], []
            lane = next((lane for lane, end in enumerate(ends) if end <= span.start), len(ends))
            ends[lane : lane + 1] = [span.end]
            width = max(width, _THINNEST)
            drawn_to = x + _THINNEST if span.job else drawn_to
            together.append(Bar(span, round(x, 2), round(width, 2), lane))
        return bars + [bar._replace(lanes=len(ends)) for bar in together]


def _longest_wait(spans: Iterable[Span]) -> Span | None:
    waits = [span for span in spans if span.kind in WAITS and span.kind != "host" and span.seconds >= 1]
    return max(waits, key=lambda span: span.seconds, default=None)
