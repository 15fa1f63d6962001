"""Agents' calls and gates. Like the real ones, they outlive their coordinator and are found again by their ids."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from simulation.clock import Clock


@dataclass
class Job:
    has_ended: bool = False
    was_cut_short: bool = False
    on_end: Callable[[], None] | None = None
    """Set by whichever coordinator follows it."""


class Jobs:
    def __init__(self, clock: Clock, chance: Random) -> None:
        self._clock = clock
        self._chance = chance
        self._jobs: dict[str, Job] = {}
        self._cancelled_early: set[str] = set()

    def start_or_attach(self, name: str, usual_seconds: float) -> Job:
        if name not in self._jobs:
            job = self._jobs[name] = Job()
            if name in self._cancelled_early:
                self.cancel(name)
            else:
                self._clock.after(usual_seconds * self._chance.uniform(0.3, 1.7), lambda: self._end(job))
        return self._jobs[name]

    def cancel(self, name: str) -> None:
        if job := self._jobs.get(name):
            self._clock.after(0.1, lambda: self._end(job, cut_short=True))
        else:
            self._cancelled_early.add(name)

    def cut_the_power(self) -> None:
        for job in self._jobs.values():
            job.on_end = None
            self._end(job, cut_short=True)

    def _end(self, job: Job, *, cut_short: bool = False) -> None:
        if not job.has_ended:
            job.has_ended, job.was_cut_short = True, cut_short
            if job.on_end:
                job.on_end()
