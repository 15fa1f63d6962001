"""Whether the agents that a run's roles name are installed and logged in."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import get_args

from tfdflow.agents import registry
from tfdflow.engine.site import Site
from tfdflow.jobs.secrets import job_environment
from tfdflow.launch.preflight.check import Check
from tfdflow.model.calls import Fault
from tfdflow.model.config import Binding, BuiltInAgent
from tfdflow.model.run_settings import RunSettings
from tfdflow.model.workflow import OPERATOR
from tfdflow.rules.agents import binding_for

_COUNTED_BY = frozendict(max_cost=("claude",), max_tokens=get_args(BuiltInAgent))
"""For each cap, the kinds of agent that always report its figure."""


@dataclass(frozen=True)
class Use:
    """A role or a route that the run may call, and whether it edits files."""

    binding: Binding
    writes: bool


def uses(settings: RunSettings) -> list[Use]:
    """A run that builds nothing, such as a review, never starts the other workflows' builders either."""
    config = settings.config
    builds = bool(settings.workflows[settings.workflow].builders)
    nodes = [node for workflow in settings.workflows.values() for node in workflow.nodes.values()]
    found = [
        Use(binding_for(config, node.role, node.phase), node.phase == "implement")
        for node in nodes
        if node.role and node.role != OPERATOR
    ]
    found += [Use(route, writes=True) for route in config.routes if route.agent]
    return [use for use in found if builds or not use.writes]


def check_caps(site: Site, settings: RunSettings) -> list[Check]:
    """Warns of a cap on cost or tokens that may never be reached, because an agent does not report them."""
    config = settings.config
    names = dict.fromkeys(name for use in uses(settings) for name in use.binding.agent)
    checks = []
    for cap, kinds in _COUNTED_BY.items():
        if getattr(config.limits, cap) and (others := [n for n in names if config.agent(n).kind not in kinds]):
            text = f"{cap} counts only what agents report, and {', '.join(others)} may report nothing"
            checks.append(Check("caps", "warning", text, "Set max_calls too, which counts every call."))
    return checks


def check_agents(site: Site, settings: RunSettings) -> list[Check]:
    config = settings.config
    needed = uses(settings)
    env = job_environment(config.pass_env)
    names = list(dict.fromkeys(name for use in needed for name in use.binding.agent))
    builders = {name for use in needed if use.writes for name in use.binding.agent}

    def faults_of(name: str) -> list[Fault]:
        return registry.check(config.agent(name), env, writes=name in builders)

    with ThreadPoolExecutor() as threads:
        versions = threads.map(lambda name: registry.version(config.agent(name), env), names)
        faults = dict(zip(names, threads.map(faults_of, names), strict=True))
    faulty = {name for name in names if faults[name]}
    checks = []
    for name, version in zip(names, versions, strict=True):
        if name in faulty:
            checks += [unusable(name, fault, needed, faulty) for fault in faults[name]]
        else:
            checks.append(Check(f"agent {name}", "ok", version))
    return checks


def unusable(name: str, fault: Fault, needed: list[Use], faulty: set[str]) -> Check:
    """An unusable agent stops the launch only if some role is left with no agent."""
    if any(name in use.binding.agent and faulty.issuperset(use.binding.agent) for use in needed):
        return Check(f"agent {name}", "failed", fault.text, fault.fix)
    return Check(f"agent {name}", "warning", f"{fault.text}; the other agents of its roles take its calls", fault.fix)
