"""Which agent takes a call: the role's binding, less the agents that are paused or unusable."""

from collections import Counter
from dataclasses import dataclass, field
from typing import get_args

from tfdflow.model.backoff import backoff
from tfdflow.model.calls import Fault
from tfdflow.model.config import Agent, Binding, Config, Weight
from tfdflow.model.errors import RunFault, UserError
from tfdflow.model.globs import matching, may_overlap
from tfdflow.model.replies import FIX, WorkItem
from tfdflow.model.state import Key, TaskState

LONGEST_PAUSE_SECONDS = 900
"""Unless the provider names a time."""
_FIRST_PAUSE_SECONDS = {"limit": 60, "overload": 2}


@dataclass(frozen=True)
class AgentChoice:
    name: str
    agent: Agent = field(repr=False)
    exact: bool = True
    """It is the role's only agent, so an answer from another model is a fault."""
    passed_over: tuple[str, ...] = ()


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


def binding_of_step(config: Config, state: TaskState, key: Key) -> Binding:
    name, item_id = key
    node, item = state.workflow.nodes[name], None
    if node.phase == "implement" and item_id == FIX:  # it is routed like all of the work that it mends
        weight = max((each.weight for each in state.work_items), key=get_args(Weight).index)
        item = WorkItem.model_construct(id=FIX, title="", writes=sorted(state.changed), weight=weight)
    elif node.phase == "implement" and isinstance(subject := state.subjects(name).get(item_id), WorkItem):
        item = subject
    assert node.role
    return binding_for(config, node.role, node.phase, item)


def _writes_to(item: WorkItem, globs: tuple[str, ...]) -> bool:
    if matching(globs, item.writes):
        return True
    # A pattern with no file ending, such as `src/*`, could overlap any route, so it says nothing about the work.
    with_an_ending = [pattern for pattern in item.writes if "*" in pattern and "." in pattern[-6:]]
    return any(may_overlap([pattern], globs) for pattern in with_an_ending)


def cast(config: Config, binding: Binding, name: str) -> AgentChoice:
    agent, place = config.agent(name), binding.agent.index(name) if name in binding.agent else 0
    if place == 0:  # a fall-back keeps its own model, as the first agent's would not suit it
        agent = agent.model_copy(
            update={"model": binding.model or agent.model, "effort": binding.effort or agent.effort}
        )
    return AgentChoice(name, agent, exact=len(binding.agent) == 1, passed_over=binding.agent[:place])


@dataclass
class AgentPauses:
    """Who cannot take a call now. A command that reports a limit is paused too, under its own text."""

    until: dict[str, float] = field(default_factory=dict)
    """These are kept in the sidecar, so they hold across runs and restarts and end by themselves."""
    unusable: dict[str, Fault] = field(default_factory=dict)
    refusals_in_a_row: Counter[str] = field(default_factory=Counter)

    def is_paused(self, name: str, now: float) -> bool:
        return self.until.get(name, 0) > now

    def first_free(self, binding: Binding, now: float) -> str | None:
        """None while all that could take the call are paused. Raises a RunFault if none ever will."""
        if not (usable := [name for name in binding.agent if name not in self.unusable]):
            fault = self.unusable[binding.agent[0]]
            fix = f"{fault.fix}\nThen run `tfdflow resume`.".strip()
            raise RunFault(f"{binding.agent[0]} cannot be used: {fault.text}", fix)
        return next((name for name in usable if not self.is_paused(name, now)), None)

    def pause_after(self, name: str, fault: Fault | None, now: float) -> float | None:
        """Learn from a finished call. Returns the end of the agent's pause, if this call begins or lengthens one."""
        if fault and fault.kind == "unusable":
            self.unusable[name] = fault
            return None
        if not fault or fault.kind not in _FIRST_PAUSE_SECONDS:
            del self.refusals_in_a_row[name]
            return None
        if fault.retry_at is None and self.is_paused(name, now):
            return None  # a call that was under way when the pause began
        self.refusals_in_a_row[name] += 1
        first = _FIRST_PAUSE_SECONDS[fault.kind]
        guess = now + backoff(self.refusals_in_a_row[name], first=first, longest=LONGEST_PAUSE_SECONDS)
        self.until[name] = max(now + 1, self.until.get(name, 0), guess if fault.retry_at is None else fault.retry_at)
        return self.until[name]
