"""Where the time went: every moment of a task is a job, a gate or a wait with a cause.

The critical path is found by walking back from the run's last job. At a wait for a dependency the walk moves to that
dependency, so its spans add up to the run's length and each was really in the way.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from tfdflow.model.status import OVER
from tfdflow.views.facts import Facts
from tfdflow.views.history import NOT_ENDED, History, JobPeriod, Period

WAITS = {
    "dependency": "waiting for a dependency",
    "slot": "waiting for a slot",
    "gate slot": "waiting for a gate slot",
    "provider limit": "waiting for a provider limit",
    "operator": "waiting for the operator",
    "host": "host work",
}


class Span(NamedTuple):
    kind: str
    """A job's phase, or one of WAITS."""
    label: str
    start: float
    end: float
    task: str = ""
    job: JobPeriod | None = None

    @property
    def seconds(self) -> float:
        return self.end - self.start

    @property
    def words(self) -> str:
        if self.job:
            return self.label
        return f"{WAITS[self.kind]} ({self.label})" if self.label else WAITS[self.kind]


class _LastMoment(NamedTuple):
    """When a task last did anything. Of two at one time, a task at work sorts after one that waits for the operator."""

    at: float
    was_at_work: bool
    task: str


class Timeline:
    def __init__(
        self, history: History, tasks: Mapping[str, Facts], start: float, end: float, paused_agents: Iterable[str] = ()
    ) -> None:
        """`tasks` gives each task's status, detail and needs, which explain the waits that have not ended."""
        self.history = history
        self.tasks = tasks
        self.start = start
        self.end = end
        self._paused_agents = ", ".join(paused_agents)
        self._spans: dict[str, list[Span]] = {}

    def of_job(self, job: JobPeriod, task: str = "") -> Span:
        return Span(job.phase, job.label, job.start, max(job.start, min(job.end, self.end)), task, job)

    def spans(self, task: str) -> list[Span]:
        """In order of their starts. Only jobs overlap."""
        if task not in self._spans:
            past = self.history.tasks[task]
            spans = []
            idle_from = past.added
            for job in past.jobs:
                spans += self._explain(task, idle_from, job.start, job)
                spans.append(self.of_job(job, task))
                idle_from = max(idle_from, job.end)
            spans += self._explain(task, idle_from, min(past.ended, self.end), None)
            self._spans[task] = spans
        return self._spans[task]

    def _explain(self, task: str, start: float, end: float, following: JobPeriod | None) -> list[Span]:
        """Share out a period in which the task had no job. A moment goes to the first cause that covers it."""
        if start >= end:
            return []
        spans = []
        unexplained = [(start, end)]
        for cause in self._causes(task, start, end, following):
            if cause.start >= end or cause.end <= start:
                continue
            left = []
            for begins, ends in unexplained:
                first, last = max(begins, cause.start), min(ends, cause.end)
                if first >= last:
                    left.append((begins, ends))
                    continue
                spans.append(Span(cause.kind, cause.label, first, last, task, cause.job))
                if begins < first:
                    left.append((begins, first))
                if last < ends:
                    left.append((last, ends))
            unexplained = left
            if not unexplained:
                break
        for begins, ends in unexplained:
            spans += self._remainder(task, begins, ends)
        return sorted(spans, key=lambda span: span.start)

    def _remainder(self, task: str, start: float, end: float) -> Iterator[Span]:
        """Built work that nothing else holds back waits for the gates of other tasks. The rest is the host's time."""
        if self._has_built(task, end):
            for gate in _during(self.history.gating, start, end):
                if start < gate.start:
                    yield Span("host", "", start, gate.start, task)
                yield Span("gate slot", "limits.gates", max(start, gate.start), min(end, gate.end), task)
                start = gate.end
        if start < end:
            yield Span("host", "", start, end, task)

    def _has_built(self, task: str, by: float) -> bool:
        return any(job.phase == "implement" and job.start < by for job in self.history.tasks[task].jobs)

    def _causes(self, task: str, start: float, end: float, following: JobPeriod | None) -> Iterator[Span]:
        """What may explain the period, the surest first. `following` is the job that ended it, if one has."""
        past = self.history.tasks[task]
        for hold in past.holds:
            yield Span("operator", hold.label, hold.start, hold.end)
        for gate in past.gates:
            yield self.of_job(gate)
        halts = _during(self.history.halts, start, end)
        for halt in halts:
            yield Span("operator", halt.label, halt.start, halt.end)
        if following:
            yield Span(*following.waited_for, end - following.waited, end)
        if not self._has_built(task, end) and (need := self._last_need(task)):
            yield Span("dependency", need, start, self.history.tasks[need].ended)
        if following and halts:
            # A job's `waited` counts only from its coordinator's start, so it misses a wait from before the halt.
            yield Span("slot", "", start, halts[-1].start)
        if not following and (present := self._present_wait(task)):
            yield Span(*present, start, end)

    def _last_need(self, task: str) -> str | None:
        """Of the tasks that this one needs, the one that ended last."""
        known = self.history.tasks
        needs: list[str] = [need for need in self.tasks[task]["needs"] if need in known]
        return max(needs, key=lambda need: (known[need].ended, known[need].changed), default=None)

    def _present_wait(self, task: str) -> tuple[str, str] | None:
        """The kind and the label of what the task waits for now."""
        detail = self.tasks[task]["detail"]
        match self.tasks[task]["status"]:
            case "ready":
                limit = self.history.limit_reached(self.end)
                if self._paused_agents and not limit:
                    return "provider limit", self._paused_agents
                return "slot", limit or ""
            case "blocked":
                return "operator", detail
            case "waiting":
                return "dependency", detail.removeprefix("needs ")
        return None

    @cached_property
    def critical_path(self) -> list[Span]:
        last_moments = sorted(self._last_moment(task) for task in self.tasks if self.history.tasks[task].jobs)
        path = []
        at = self.end
        task = ""
        followed = set()  # the dependencies visited at this moment, so that a cycle among them ends
        while at > self.start:
            span = self._span_before(task, at) if task else None
            if span and span.kind == "dependency" and span.label in self.tasks and span.label not in followed:
                task = span.label
                followed.add(task)
                continue
            if not span:  # no task has been chosen, or this one did not exist yet: go to whichever ended last
                del last_moments[bisect_right(last_moments, at, key=lambda moment: moment.at) :]
                previous = last_moments.pop() if last_moments else _LastMoment(self.start, False, "")
                task = previous.task
                span = Span("host", "", previous.at, at)
            if span.start < at:
                path.append(span._replace(start=max(span.start, self.start), end=at))
                at = span.start
                followed.clear()
        return path[::-1]

    def _span_before(self, task: str, at: float) -> Span | None:
        """Of the task's spans that reach this moment, the one that began first."""
        covering = [span for span in self.spans(task) if span.start < at <= span.end]
        return min(covering, key=lambda span: span.start, default=None)

    def _last_moment(self, task: str) -> _LastMoment:
        past = self.history.tasks[task]
        if self.tasks[task]["status"] in OVER and past.ended != NOT_ENDED:
            last = max(past.ended, *(job.end for job in past.jobs))  # an audit comes after the landing
            return _LastMoment(min(self.end, last), True, task)
        last = max(job.end for job in (*past.jobs, *past.gates))
        return _LastMoment(self.end, last >= self.end, task)


def _during(periods: list[Period], start: float, end: float) -> list[Period]:
    """The periods that lie at least partly between `start` and `end`. They must be in order, and must not overlap."""
    first = bisect_right(periods, start, key=lambda period: period.end)
    after_last = bisect_left(periods, end, key=lambda period: period.start)
    return periods[first:after_last]
