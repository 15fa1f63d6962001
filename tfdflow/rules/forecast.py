"""A lower bound on a run's duration, and its number of calls. `--dry-run` and the benchmark share it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import networkx as nx

from tfdflow.model.config import Limits
from tfdflow.model.workflow import OPERATOR, Workflow

TYPICAL_ITEMS = 3


@dataclass(frozen=True)
class Effort:
    """One task's least time in each stage, in seconds."""

    planning: float
    building: float
    checking: float
    """From the last edit to the landing: the gate and the reviews."""
    auditing: float
    agent_seconds: float
    slot_seconds: float
    """How long it has an agent at work, audits aside."""
    own_gate_seconds: float
    """Of the gate runs that it can share with no other task."""
    calls: float


@dataclass(frozen=True)
class Load:
    """What one node costs a task, repeats included."""

    jobs: float
    seconds: float
    span: float
    """Less than `seconds` where its jobs ran side by side."""


@dataclass(frozen=True)
class Pace:
    """The mean time of a call and of a gate, in seconds."""

    call: float = 0
    gate: float = 0


def plain_loads(workflow: Workflow, pace: Pace) -> dict[str, Load]:
    """With work items in series and nothing sent back. Nodes with a `when` are taken not to apply."""
    loads = {}
    for name, node in workflow.nodes.items():
        if node.when or node.phase == "integrate" or node.role == OPERATOR:
            jobs = 0
        else:
            jobs = 1 if workflow.fans_out[name] == "task" else TYPICAL_ITEMS
        each = pace.gate if node.phase == "gate" else pace.call
        loads[name] = Load(jobs, jobs * each, (jobs if node.phase == "implement" else min(jobs, 1)) * each)
    return loads


def effort(workflow: Workflow, loads: Mapping[str, Load], *, shared_gates: bool = True) -> Effort:
    ends: dict[str, float] = {}
    gated: dict[str, float] = {}
    agent_seconds = calls = 0.0
    for name in workflow.order:
        node, load = workflow.nodes[name], loads[name]
        last = max(node.needs, key=ends.__getitem__, default=None)
        ends[name] = ends.get(last or "", 0) + load.span
        gated[name] = gated.get(last or "", 0) + (load.span if node.phase == "gate" else 0)
        if node.phase != "gate":
            agent_seconds += load.seconds
        if node.role:
            calls += load.jobs
    planned = max((ends[name] for name in workflow.planning), default=0)
    built = max((ends[name] for name in workflow.builders), default=planned)
    final = max((name for name in ends if workflow.nodes[name].phase != "audit"), key=ends.__getitem__)
    landed = ends[final]
    return Effort(
        planning=planned,
        building=built - planned,
        checking=landed - built,
        auditing=max(ends.values()) - landed,
        agent_seconds=agent_seconds,
        slot_seconds=landed - gated[final],
        own_gate_seconds=0 if shared_gates else gated[final],
        calls=calls,
    )


def lower_bound(
    needs: Mapping[str, Sequence[str]], efforts: Mapping[str, Effort], limits: Limits, *, lookahead: bool
) -> float:
    """No schedule beats the critical path, or the work divided by the slots: for agents, gates and tasks."""
    graph: nx.DiGraph[str] = nx.DiGraph()
    graph.add_nodes_from(efforts)
    graph.add_edges_from((need, task) for task in efforts for need in needs[task] if need in efforts)
    if not efforts or not nx.is_directed_acyclic_graph(graph):
        return 0
    built: dict[str, float] = {}
    landed: dict[str, float] = {}
    for task in nx.topological_sort(graph):
        own, before = efforts[task], list(graph.predecessors(task))
        free = max((landed[need] for need in before), default=0)
        planned = (max((built[need] for need in before), default=0) if lookahead else free) + own.planning
        built[task] = max(free, planned) + own.building
        landed[task] = built[task] + own.checking
    return max(
        max(landed[task] + efforts[task].auditing for task in efforts),
        sum(own.agent_seconds for own in efforts.values()) / (limits.agents or 1),
        sum(own.own_gate_seconds for own in efforts.values()) / limits.gates,
        sum(own.slot_seconds for own in efforts.values()) / (limits.tasks or 1)
        + min(e.auditing for e in efforts.values()),
    )
