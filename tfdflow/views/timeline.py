"""Where the time went: every moment of a task is a job, a gate or a wait with a cause.

The critical path is found by walking back from the run's last job. At a wait for a dependency the walk moves to that
dependency, so its spans add up to the run's length and each was really in the way.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from tfdflow.sidecar.database import OVER
from tfdflow.views.history import OPEN, History, Job, Life, Stretch
from tfdflow.views.words import duration

WAITS = {
    "dependency": "waiting for a dependency",
    "slot": "waiting for a slot",
    "gate slot": "waiting for a gate slot",
    "provider limit": "waiting for a provider limit",
    "operator": "waiting for the operator",
    "host": "host work",
}


def length(seconds: float) -> str:
    """A duration, with tenths where it is short."""
    return f"{seconds:.1f} s" if 0 < seconds < 10 else duration(seconds)


class Span(NamedTuple):
    kind: str
    """A job's phase, or one of WAITS."""
    label: str
    start: float
    end: float
    task: str = ""
    job: Job | None = None

    @property
    def seconds(self) -> float:
        return self.end - self.start

    @property
    def words(self) -> str:
        return self.label if self.job else WAITS[self.kind] + f" ({self.label})" * bool(self.label)


class Timeline:
    def __init__(
        self, history: History, tasks: Mapping[str, Any], start: float, end: float, paused_agents: Iterable[str] = ()
    ) -> None:
        """`tasks` gives each task's status, detail and needs, which explain the waits that have not ended."""
        self.history, self.tasks, self.start, self.end = history, tasks, start, end
        self._paused_agents = ", ".join(paused_agents)
        self._spans: dict[str, list[Span]] = {}

    def of_job(self, job: Job, task: str = "") -> Span:
        return Span(job.phase, job.label, job.start, max(job.start, min(job.end, self.end)), task, job)

    def spans(self, task: str) -> list[Span]:
        """In order of their starts. Only jobs overlap."""
        if task not in self._spans:
            life, spans = self.history.lives[task], []
            idle_from = life.added
            for job in life.jobs:
                spans += [*self._explain(task, idle_from, job.start, job), self.of_job(job, task)]
                idle_from = max(idle_from, job.end)
            self._spans[task] = spans + self._explain(task, idle_from, min(life.ended, self.end), None)
        return self._spans[task]

    def _explain(self, task: str, start: float, end: float, following: Job | None) -> list[Span]:
        """Share a stretch with no job among its causes. The first cause to claim a moment has it."""
        spans, unexplained = [], [(start, end)] if start < end else []
        for cause in self._causes(task, start, end, following) if unexplained else ():
            if cause.start >= end or cause.end <= start:
                continue
            left = []
            for begins, ends in unexplained:
                first, last = max(begins, cause.start), min(ends, cause.end)
                if first < last:
                    spans.append(Span(cause.kind, cause.label, first, last, task, cause.job))
                    left += [piece for piece in ((begins, first), (last, ends)) if piece[0] < piece[1]]
                else:
                    left.append((begins, ends))
            if not (unexplained := left):
                break
        for begins, ends in unexplained:
            spans += self._remainder(task, begins, ends)
        return sorted(spans, key=lambda span: span.start)

    def _remainder(self, task: str, start: float, end: float) -> Iterator[Span]:
        """Built work that nothing else holds back waits for the gates of other tasks. The rest is the host's time."""
        for gate in _during(self.history.gating, start, end) if self._has_built(task, end) else ():
            if start < gate.start:
                yield Span("host", "", start, gate.start, task)
            yield Span("gate slot", "limits.gates", max(start, gate.start), min(end, gate.end), task)
            start = gate.end
        if start < end:
            yield Span("host", "", start, end, task)

    def _has_built(self, task: str, by: float) -> bool:
        return any(job.phase == "implement" and job.start < by for job in self.history.lives[task].jobs)

    def _causes(self, task: str, start: float, end: float, following: Job | None) -> Iterator[Span]:
        history, life = self.history, self.history.lives[task]
        yield from (Span("operator", hold.label, hold.start, hold.end) for hold in life.holds)
        yield from map(self.of_job, life.gates)
        halts = _during(history.halts, start, end)
        yield from (Span("operator", halt.label, halt.start, halt.end) for halt in halts)
        if following:
            yield Span(*following.waited_for, end - following.waited, end)
        if not self._has_built(task, end):
            lives = history.lives
            needs = [need for need in self.tasks[task]["needs"] if need in lives]
            if last := max(needs, key=lambda need: (lives[need].ended, lives[need].changed), default=None):
                yield Span("dependency", last, start, lives[last].ended)
        if following and halts:  # `waited` starts again with each coordinator
            yield Span("slot", "", start, halts[-1].start)
        if not following and (present := self._present_wait(task)):
            yield Span(*present, start, end)

    def _present_wait(self, task: str) -> tuple[str, str] | None:
        status, detail = self.tasks[task]["status"], self.tasks[task]["detail"]
        if status == "ready":
            limit = self.history.limit_reached(self.end)
            return (
                ("provider limit", self._paused_agents) if self._paused_agents and not limit else ("slot", limit or "")
            )
        if status == "blocked":
            return "operator", detail
        return ("dependency", detail.removeprefix("needs ")) if status == "waiting" else None

    @cached_property
    def critical_path(self) -> list[Span]:
        lives, path = self.history.lives, list[Span]()
        # Each task that has begun, by its last sign of life. Work goes before a wait for the operator.
        begun = sorted((*self._last_moment(task, lives[task]), task) for task in self.tasks if lives[task].jobs)
        at, task, followed = self.end, "", set()
        while at > self.start:
            covering = [span for span in self.spans(task) if span.start < at <= span.end] if task else []
            span = min(covering, key=lambda span: span.start, default=None)
            if span and span.kind == "dependency" and span.label in self.tasks and span.label not in followed:
                task = span.label
                followed.add(task)
                continue
            if not span:  # no task has been chosen, or this one did not exist yet: go to whichever ended last
                del begun[bisect_right(begun, at, key=lambda entry: entry[0]) :]
                ended, _, task = begun.pop() if begun else (self.start, False, "")
                span = Span("host", "", ended, at)
            if span.start < at:
                path.append(span._replace(start=max(span.start, self.start), end=at))
                at, followed = span.start, set()
        return path[::-1]

    def _last_moment(self, task: str, life: Life) -> tuple[float, bool]:
        last = max(job.end for job in (*life.jobs, *life.gates))
        if self.tasks[task]["status"] in OVER and life.ended != OPEN:
            return min(self.end, max(life.ended, *(job.end for job in life.jobs))), True
        return self.end, last >= self.end


def _during(stretches: list[Stretch], start: float, end: float) -> list[Stretch]:
    """Of stretches that are in order and do not overlap."""
    first = bisect_right(stretches, start, key=lambda stretch: stretch.end)
    return stretches[first : bisect_left(stretches, end, key=lambda stretch: stretch.start)]
