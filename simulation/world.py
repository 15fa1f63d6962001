"""Everything that outlives a coordinator: the repository, the sidecar and the jobs."""

from collections import Counter
from collections.abc import Callable
from random import Random

from simulation.clock import Clock
from simulation.jobs import Jobs
from simulation.repository import Repository
from simulation.scenario import Character, Scenario
from tfdflow.model.events import Event, GateStarted


class Crash(Exception):
    """The coordinator is killed at this instant."""


class World:
    def __init__(self, scenario: Scenario, chance: Random, clock: Clock) -> None:
        self.scenario = scenario
        self.settings = scenario.settings
        self.chance = chance
        self.clock = clock
        self.repository = Repository(scenario)
        self.first_commit = self.repository.ref
        self.jobs = Jobs(clock, chance)
        self.journal: list[Event] = []
        self.open_gates: dict[str, GateStarted] = {}
        self.passes: set[str] = set()
        self.flaked: set[str] = set()
        """A tree flakes once at most. Twice in a row, no rule could tell it from a real failure."""
        self.pauses: dict[str, float] = {}
        self.claimed_by_others: dict[str, str] = {}
        self.lock_is_elsewhere = False
        self.at_a_delicate_moment: Callable[[], None] = lambda: None
        self.counts: Counter[str] = Counter()
        """What has happened, for the summary."""

    def character(self, task: str) -> Character:
        return self.scenario.tasks.get(task) or Character()

    def happens(self, chance: float) -> bool:
        return chance > 0 and self.chance.random() < chance

    def may_crash(self, *, likelier: float = 1) -> None:
        if self.counts["crashes"] < 6 and self.happens(self.scenario.coordinator_dies * likelier):
            raise Crash
