"""What a seed draws: a graph of tasks, limits, and how unkind the night is."""

from dataclasses import dataclass
from functools import cache
from random import Random

from tfdflow.model.config import Binding, Config, Limits
from tfdflow.model.run_settings import RunSettings
from tfdflow.model.workflow import Workflow
from tfdflow.project.library import Library

WORKFLOWS = ("roadmap", "roadmap", "addendum", "solo")
MISHAPS = ("order", "order", "move", "move", "lock", "power cut")


@dataclass(frozen=True)
class Character:
    """What a task's work is like, which nobody knows until it is gated."""

    needs: tuple[str, ...] = ()
    broken: bool = False
    """It fails the gate until it is fixed."""
    hopeless: bool = False
    """No fix mends it."""
    clashes: bool = False
    """It is green alone, and red together with another that clashes."""
    shares_a_file: bool = False
    """It conflicts with any change to that file that it was not built on."""
    protected: bool = False
    """It needs the operator's approval."""
    taken: bool = False
    """Another run claims it first."""


@dataclass(frozen=True)
class Scenario:
    settings: RunSettings
    tasks: dict[str, Character]
    call_seconds: float
    gate_seconds: float
    # The chance of each of these, for each call, gate or write to the journal.
    sent_back: float = 0
    agent_crashes: float = 0
    provider_refuses: float = 0
    gate_flakes: float = 0
    coordinator_dies: float = 0
    ill_timed_mishap: float = 0
    """The chance of one more mishap just as a task asks for its gate or its landing, where the races are."""
    mishaps: tuple[str, ...] = ()
    """What people and the machine do meanwhile, each at a moment of its own."""


@cache
def _workflow(name: str) -> Workflow:
    return Library(None).workflow(name)


def draw(chance: Random, *, most_tasks: int = 5, calm: bool = False) -> Scenario:
    """Each kind of trouble is left out of some seeds altogether, so that the others are seen without it too."""

    def rate(when_present: float) -> float:
        return when_present if chance.random() < 0.5 and not calm else 0

    rates = {"broken": rate(0.3), "clashes": rate(0.5), "shares_a_file": rate(0.6), "protected": rate(0.15)}
    rates["taken"] = rate(0.08)
    tasks: dict[str, Character] = {}
    density = chance.choice([0, 0.2, 0.5])
    for number in range(1, chance.randint(1, most_tasks) + 1):
        traits = {trait: chance.random() < share for trait, share in rates.items()}
        needs = tuple(task for task in tasks if chance.random() < density * min(1, 5 / number))
        tasks[f"t{number}"] = Character(needs, hopeless=traits["broken"] and chance.random() < 0.2, **traits)
    limits = Limits(
        tasks=chance.randint(1, max(4, most_tasks // 4)),
        agents=chance.randint(1, max(6, most_tasks // 2)),
        gates=chance.choice([1, 1, 2, 3]),
        max_calls=chance.randint(3, 30) if chance.random() < rate(0.1) else None,
        max_tasks=chance.randint(1, 3) if chance.random() < rate(0.1) else None,
    )
    agents = chance.choice([("claude",), ("claude", "codex")])
    config = Config(
        base="main", limits=limits, lookahead=chance.random() < 0.8, roles={"default": Binding(agent=agents)}
    )
    name = chance.choice(WORKFLOWS)
    settings = RunSettings(
        config=config, workflow=name, workflows={name: _workflow(name)}, roles={}, takes_new_tasks=True
    )
    return Scenario(
        settings,
        tasks,
        call_seconds=60,
        gate_seconds=chance.choice([2, 30, 60, 300]),
        sent_back=rate(0.15),
        agent_crashes=rate(0.05),
        provider_refuses=rate(0.08),
        gate_flakes=rate(0.1),
        coordinator_dies=rate(0.01),
        ill_timed_mishap=rate(0.2),
        mishaps=() if calm else tuple(chance.choices(MISHAPS, k=chance.choice([0, 1, 2, 4]))),
    )
