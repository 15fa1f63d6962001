"""One seed, from the launch to the run's last ending: crashes, resumes and the operator's decisions included."""

import traceback
from collections import Counter
from dataclasses import dataclass
from random import Random

from simulation.clock import Clock
from simulation.coordinator import Coordinator
from simulation.people import People
from simulation.promises import BrokenPromise, Promises, require
from simulation.scenario import MISHAPS, draw
from simulation.steps import GIT_SECONDS
from simulation.world import Crash, World
from tfdflow.rules.scheduler.ending import RunEnding
from tfdflow.rules.scheduler.state import BAD_ENVIRONMENT, INTERRUPTED

MOST_RESUMES = 40


@dataclass(frozen=True)
class Verdict:
    seed: int
    broken: str | None
    """The promise that was broken, or the error that the rules raised."""
    counts: Counter[str]
    seconds: float
    trace: list[str] | None


def simulate(seed: int, *, tracing: bool = False, most_tasks: int = 5, calm: bool = False) -> Verdict:
    chance, clock = Random(seed), Clock(tracing=tracing)
    world = World(draw(chance, most_tasks=most_tasks, calm=calm), chance, clock)
    clock.say("scenario", f"{world.settings.workflow}, {world.settings.config.limits}")
    for task, character in world.scenario.tasks.items():
        clock.say("scenario", f"{task}: {character}")
    broken = None
    try:
        _Night(world).run()
    except BrokenPromise as promise:
        broken = str(promise)
    except Exception as error:
        clock.say("error", traceback.format_exc())
        broken = f"the rules raise no error ({error!r})"
    return Verdict(seed, broken, world.counts, clock.now, clock.trace)


class _Night:
    def __init__(self, world: World) -> None:
        self._world = world
        self._promises = Promises(world)
        self._people = People(world, self._promises, self._fetch_later)
        self._coordinator = Coordinator(world, self._promises)
        self._mishaps = {
            "order": self._people.give_an_order,
            "move": self._people.move_the_base,
            "lock": self._people.hold_the_lock,
            "power cut": self._cut_the_power,
        }
        world.at_a_delicate_moment = self._tempt_fate

    def run(self) -> None:
        world = self._world
        self._people.claim_tasks_elsewhere()
        usual_length = (4 + 2 * len(world.scenario.tasks)) * world.scenario.call_seconds + world.scenario.gate_seconds
        for mishap in world.scenario.mishaps:
            world.clock.after(world.chance.uniform(0, usual_length), self._mishaps[mishap])
        for _ in range(MOST_RESUMES):
            ending = self._one_life()
            if ending and not self._operator_resumes_after(ending):
                coordinator = self._coordinator
                return self._promises.ended_for_good(coordinator.graph.states, ending, coordinator.queue.tip)
            self._promises.new_coordinator()
            self._coordinator = Coordinator(world, self._promises)
        return require(False, "the run ends")

    def _one_life(self) -> RunEnding | None:
        """None if the coordinator is killed."""
        clock, ending = self._world.clock, None
        try:
            self._coordinator.begin()
            while not (ending := self._coordinator.turn()):
                require(clock.advance(), "the run never waits for something that cannot happen")
        except Crash:
            self._world.counts["crashes"] += 1
        self._coordinator.is_alive = False
        clock.say("run", ending or "killed")
        return ending

    def _operator_resumes_after(self, ending: RunEnding) -> bool:
        if ending.status == BAD_ENVIRONMENT:
            self._people.mend_the_base()
            return True
        return ending.status == INTERRUPTED or self._people.decide_what_waits() or "parked in a row" in ending.reason

    def _tempt_fate(self) -> None:
        world = self._world
        if world.counts["ill-timed mishaps"] < 4 and world.happens(world.scenario.ill_timed_mishap):
            world.counts["ill-timed mishaps"] += 1
            delay = world.chance.choice([0, 2 * GIT_SECONDS, world.scenario.gate_seconds]) * world.chance.random()
            world.clock.after(delay, self._mishaps[world.chance.choice(MISHAPS)])

    def _fetch_later(self) -> None:
        """A run fetches once a minute, so it may or may not have seen a push by the time that it lands."""
        self._world.clock.after(self._world.chance.uniform(0, 60), lambda: self._coordinator.schedule.look_at_the_tip())

    def _cut_the_power(self) -> None:
        self._world.jobs.cut_the_power()
        raise Crash
