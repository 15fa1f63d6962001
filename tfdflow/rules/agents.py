"""Which agent takes a call: the role's binding, less the agents that are paused or unusable."""

import time
from typing import get_args

from tfdflow.model.calls import Fault
from tfdflow.model.config import Binding, Config, Weight
from tfdflow.model.errors import RunFault, UserError
from tfdflow.model.globs import matching, may_overlap
from tfdflow.model.replies import FIX, WorkItem
from tfdflow.phases.context import AgentChoice, Step
from tfdflow.sidecar.database import Database
from tfdflow.teams.steps import member_for

MAX_BACKOFF_SECONDS = 900


def binding_for(config: Config, role: str, phase: str, item: WorkItem | None = None) -> Binding:
    """The first route that fits a work item, else the role's own binding, its phase's, or the default."""
    routes = [
        route
        for route in config.routes
        if item and route.weight in (None, item.weight) and (not route.paths or _writes_to(item, route.paths))
    ]
    bindings = [*routes[:1], *(config.roles[name] for name in (role, phase, "default") if name in config.roles)]
    model = effort = None
    for binding in bindings:
        model, effort = model or binding.model, effort or binding.effort
        if binding.agent:  # what lies beneath is for another agent
            return Binding(agent=binding.agent, model=model, effort=effort)
    raise UserError(f"no agent is set for the role '{role}'", 'Add `default = "<agent>"` under [roles].')


def _binding(step: Step) -> Binding:
    state, node = step.state, step.node
    if member := member_for(state, step.name, step.item):
        profile = member.profile
        return Binding(agent=(member.runtime.agent,), model=profile.model, effort=profile.reasoning_effort)
    item = state.subjects(step.name).get(step.item) if node.phase == "implement" else None
    if node.phase == "implement" and step.item == FIX:  # it is routed like all of the work that it mends
        weight = max((each.weight for each in state.work_items), key=get_args(Weight).index)
        item = WorkItem.model_construct(id=FIX, title="", writes=sorted(state.changed), weight=weight)
    assert node.role
    return binding_for(step.run.config, node.role, node.phase, item if isinstance(item, WorkItem) else None)


def _writes_to(item: WorkItem, globs: tuple[str, ...]) -> bool:
    exact = [path for path in item.writes if "*" not in path]
    patterns = [path for path in item.writes if "*" in path]
    return bool(matching(globs, [*exact, *patterns])) or any(may_overlap([p], globs) for p in patterns if "." in p[-6:])


def cast(config: Config, binding: Binding, name: str) -> AgentChoice:
    agent, place = config.agent(name), binding.agent.index(name) if name in binding.agent else 0
    if place == 0:  # a fall-back keeps its own model, as the first agent's would not suit it
        agent = agent.model_copy(
            update={"model": binding.model or agent.model, "effort": binding.effort or agent.effort}
        )
    return AgentChoice(name, agent, exact=len(binding.agent) == 1, passed_over=binding.agent[:place])


class AgentPauses:
    """Pauses are in the sidecar, so they hold across runs and restarts and end by themselves."""

    def __init__(self, config: Config, database: Database) -> None:
        self._config, self._database = config, database
        self._unusable: dict[str, Fault] = {}
        self._backoff: dict[str, float] = {}
        self.pauses: dict[str, float] = {}
        self.reload()

    def reload(self) -> None:
        self.pauses = self._database.mapping("SELECT agent, until FROM pauses")

    def choose(self, step: Step) -> bool:
        """Set the step's agent. False while every agent that could take it is paused."""
        node, started = step.node, step.state.open_jobs.get(step.key)
        if node.command:
            return bool(started) or self._is_available(node.command)
        binding = _binding(step)
        if started:
            step.choice = cast(self._config, binding, started.agent)
            return True
        if not (usable := [name for name in binding.agent if name not in self._unusable]):
            fault = self._unusable[binding.agent[0]]
            raise RunFault(
                f"{binding.agent[0]} cannot be used: {fault.text}", f"{fault.fix}\nThen run `tfdflow resume`.".strip()
            )
        name = next(filter(self._is_available, usable), None)
        step.choice = cast(self._config, binding, name) if name else None
        return bool(name)

    def _is_available(self, name: str) -> bool:
        return self.pauses.get(name, 0) <= time.time()

    def observe(self, name: str, fault: Fault | None) -> str | None:
        """Learn from a finished call. Returns what the operator should know."""
        if fault and fault.kind == "unusable":
            self._unusable[name] = fault
            return f"{name} is stopped: {fault.text}\n{fault.fix}"
        if not fault or fault.kind not in ("limit", "overload"):
            self._backoff.pop(name, None)
            return None
        now, paused_until = time.time(), self.pauses.get(name, 0)
        if fault.retry_at is None and paused_until > now:
            return None  # a call that was under way when the pause began
        self._backoff[name] = min(MAX_BACKOFF_SECONDS, 2 * self._backoff.get(name, 30 if fault.kind == "limit" else 1))
        until = max(now + 1, paused_until, now + self._backoff[name] if fault.retry_at is None else fault.retry_at)
        self.pauses[name] = until
        self._database.rows("INSERT OR REPLACE INTO pauses VALUES (?, ?, ?)", name, until, fault.text)
        return f"{name} is paused for {until - now:.0f} s: {fault.text}"
