"""Where things go in the two drawings: the task graph, in pixels, and the timeline, in percent of its width."""

import math
import time
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import mean
from typing import NamedTuple

lazy import networkx as nx

from tfdflow.views.facts import Facts
from tfdflow.views.timeline import WAITS, Span, Timeline

MAX_GRAPH_TASKS = 120
_MOST_CLUSTERS = 60
# The graph's measures, in pixels.
_WIDTH = 1180
_ROW_HEIGHT = 36
_COLUMN_GAP = 32
_HALF_A_BOX = 13
_MARGIN = 2

_TICK_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400)
_MOST_FOLDS = 5
_THINNEST = 0.12
"""The narrowest bar, in percent of the timeline's width. It is about a pixel."""

type _Cells = dict[str, tuple[int, int]]
"""Each task's column and row."""


class GraphLayout:
    """Each task stands to the right of what it needs. Those with no edge are set in rows underneath."""

    def __init__(self, tasks: Sequence[Facts]) -> None:
        names = [task["id"] for task in tasks]
        graph = _dependencies(tasks)
        columns = _columns(graph, names)
        self.box = _box_width(names, len(columns))
        column_width = self.box + _COLUMN_GAP

        cells = _place_in_rows(graph, columns)
        first_free_row = max((row + 1 for _, row in cells.values()), default=0)
        per_row = (_WIDTH + _COLUMN_GAP) // column_width
        for number, name in enumerate(name for name in names if name not in graph):
            row, column = divmod(number, per_row)
            cells[name] = column, first_free_row + row

        x = {name: column * column_width + _MARGIN for name, (column, _) in cells.items()}
        y = {name: row * _ROW_HEIGHT + _MARGIN for name, (_, row) in cells.items()}
        self.nodes = [(task, x[task["id"]], y[task["id"]]) for task in tasks]
        self.edges = [_edge(x[need] + self.box, y[need], x[name], y[name]) for need, name in graph.edges]
        self.width = max(x.values()) + self.box + _MARGIN
        self.height = max(y.values()) + _ROW_HEIGHT - _MARGIN


def _dependencies(tasks: Sequence[Facts]) -> nx.DiGraph[str]:
    """An edge from each need to its task, less the edges that a longer path implies."""
    known = {task["id"] for task in tasks}
    edges = [(need, task["id"]) for task in tasks for need in task["needs"] if need in known]
    graph: nx.DiGraph[str] = nx.DiGraph(edges)
    if nx.is_directed_acyclic_graph(graph):
        graph = nx.transitive_reduction(graph)
    return graph


def _columns(graph: nx.DiGraph[str], names: list[str]) -> list[list[str]]:
    """A roadmap with a problem may have a cycle, whose tasks then share a column."""
    groups = nx.condensation(graph)
    columns = []
    for generation in nx.topological_generations(groups):
        members = {name for group in generation for name in groups.nodes[group]["members"]}
        columns.append([name for name in names if name in members])
    return columns


def _box_width(names: list[str], columns: int) -> int:
    """As wide as the page allows, but wide enough for the longest id even if the page must then scroll."""
    narrowest = min(200, 22 + 8 * max(map(len, names)))
    widest = 300 if len(names) <= 24 else 210
    fitting = (_WIDTH + _COLUMN_GAP) // max(1, columns) - _COLUMN_GAP
    return max(narrowest, min(widest, fitting))


def _place_in_rows(graph: nx.DiGraph[str], columns: list[list[str]]) -> _Cells:
    """Each task stands level with the tasks that it needs, or lower if that row is taken."""
    cells: _Cells = {}
    for number, column in enumerate(columns):
        best_row = {}
        for name in column:
            rows_of_needs = [cells[need][1] for need in graph.predecessors(name) if need in cells]
            best_row[name] = mean(rows_of_needs or [0])
        row = -1
        for name in sorted(column, key=lambda name: best_row[name]):
            row = max(row + 1, int(best_row[name]))
            cells[name] = number, row
    return cells


def _edge(x1: int, y1: int, x2: int, y2: int) -> str:
    """An SVG path. One that skips a column runs between the rows, or it would seem to join the tasks that it passes."""
    start, end = y1 + _HALF_A_BOX, y2 + _HALF_A_BOX

    def bend(down: int) -> str:
        return f"c{_COLUMN_GAP // 2} 0 {_COLUMN_GAP // 2} {down} {_COLUMN_GAP} {down}"

    if x2 - x1 <= _COLUMN_GAP:
        return f"M{x1} {start}{bend(end - start)}"
    between = start + (_ROW_HEIGHT // 2 if end >= start else -_ROW_HEIGHT // 2)
    return f"M{x1} {start}{bend(between - start)}H{x2 - _COLUMN_GAP}{bend(end - between)}"


def clusters(tasks: Sequence[Facts]) -> dict[str, list[Facts]]:
    """Too many tasks for a graph are shown by step, or by phase where the steps are also too many."""
    found: dict[str, list[Facts]] = {}
    for parts in (2, 1):
        found = defaultdict(list)
        for task in tasks:
            parents = task["id"].split(".")[:-1]
            found[".".join(parents[:parts])].append(task)
        if len(found) <= _MOST_CLUSTERS:
            break
    return found


class Axis:
    """Time as a percentage. A long period with no job is folded, so that a night's wait does not hide the work."""

    def __init__(self, busy: Iterable[Span], start: float, end: float) -> None:
        idle = _idle_periods(busy, start, end)
        worked = end - start - sum(ends - begins for begins, ends in idle)
        longest = sorted(idle, key=lambda gap: gap[1] - gap[0], reverse=True)[:_MOST_FOLDS]
        self.folds = sorted((begins, ends) for begins, ends in longest if ends - begins > worked / 2 > 0.001)
        # The axis is straight between these times. Each has a place on it, in seconds after folding.
        self._times = [start]
        self._places = [0.0]
        for begins, ends in self.folds:
            self._extend(begins, begins - self._times[-1])
            self._extend(ends, worked / 9)
        self._extend(end + 0.001, end - self._times[-1] + 0.001)  # a little more, so that its length is never zero

    def _extend(self, to: float, length: float) -> None:
        self._times.append(to)
        self._places.append(self._places[-1] + length)

    def __call__(self, at: float) -> float:
        times, places = self._times, self._places
        after = min(max(bisect_right(times, at), 1), len(times) - 1)
        before = after - 1
        share = (at - times[before]) / (times[after] - times[before] or 1)
        share = min(1, max(0, share))
        return 100 * (places[before] + share * (places[after] - places[before])) / places[-1]

    def ticks(self) -> Iterator[tuple[float, str]]:
        """Fewer than ten round times, each with its place. None is in a fold."""
        step = next((step for step in _TICK_SECONDS if self._places[-1] / step < 10), 7 * 86400)
        if step < 60:
            pattern = "%H:%M:%S"
        elif step < 6 * 3600:
            pattern = "%H:%M"
        else:
            pattern = "%a %H:%M"
        for begins, ends in zip(self._times[::2], self._times[1::2], strict=True):
            for at in range(math.ceil(begins / step) * step, math.ceil(ends), step):
                if self(at) < self(ends) - 6:  # or there is no room for its label
                    yield self(at), time.strftime(pattern, time.localtime(at))


def _idle_periods(busy: Iterable[Span], start: float, end: float) -> list[tuple[float, float]]:
    idle = []
    busy_until = start
    for span in sorted(busy, key=lambda span: span.start):
        if span.start > busy_until:
            idle.append((busy_until, span.start))
        busy_until = max(busy_until, span.end)
    if end > busy_until:
        idle.append((busy_until, end))
    return idle


class Bar(NamedTuple):
    span: Span
    x: float
    width: float
    lane: int = 0
    lanes: int = 1


@dataclass
class ChartRow:
    task: Facts
    bars: list[Bar]
    critical: list[Bar]
    longest_wait: Span | None


class Chart:
    """The timeline of some of a run's tasks. Unless that is all of them, it spans only the time of their jobs."""

    def __init__(self, timeline: Timeline, tasks: Sequence[Facts]) -> None:
        spans = {task["id"]: timeline.spans(task["id"]) for task in tasks}
        busy = [span for own in spans.values() for span in own if span.job]
        self.start = timeline.start
        self.end = timeline.end
        if busy and len(spans) < len(timeline.tasks):
            self.start = min(span.start for span in busy)
            self.end = max(span.end for own in spans.values() for span in own)
        gates = self._visible(map(timeline.of_job, timeline.history.gates))
        self.axis = Axis([*busy, *gates], self.start, self.end)
        self.gates = self._bars(gates)
        self.path = self._bars(timeline.critical_path)
        critical = defaultdict(list)
        for span in timeline.critical_path:
            critical[span.task].append(span)
        self.rows = []
        for task in tasks:
            own = spans[task["id"]]
            self.rows.append(ChartRow(task, self._bars(own), self._bars(critical[task["id"]]), _longest_wait(own)))

    def _visible(self, spans: Iterable[Span]) -> list[Span]:
        return [span for span in spans if span.end >= self.start and span.start <= self.end]

    def _bars(self, spans: Iterable[Span]) -> list[Bar]:
        """Spans that overlap share the row's height, each in a lane.

        A wait that is thinner than a pixel is not drawn. Of such jobs on one spot, only the first is.
        """
        bars: list[Bar] = []
        overlapping: list[Bar] = []
        lane_ends: list[float] = []
        drawn_to = 0.0
        for span in self._visible(spans):
            x = self.axis(span.start)
            width = self.axis(span.end) - x
            if width < _THINNEST and (not span.job or x < drawn_to):
                continue
            if span.start >= max(lane_ends, default=0):
                bars += [bar._replace(lanes=len(lane_ends)) for bar in overlapping]
                overlapping = []
                lane_ends = []
            lane = next((lane for lane, end in enumerate(lane_ends) if end <= span.start), len(lane_ends))
            if lane == len(lane_ends):
                lane_ends.append(span.end)
            else:
                lane_ends[lane] = span.end
            if span.job:
                drawn_to = x + _THINNEST
            overlapping.append(Bar(span, round(x, 2), round(max(width, _THINNEST), 2), lane))
        return bars + [bar._replace(lanes=len(lane_ends)) for bar in overlapping]


def _longest_wait(spans: Iterable[Span]) -> Span | None:
    waits = [span for span in spans if span.kind in WAITS and span.kind != "host" and span.seconds >= 1]
    return max(waits, key=lambda span: span.seconds, default=None)
