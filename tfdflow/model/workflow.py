"""A workflow: a declared DAG of nodes. Loops are a node's property, so the graph stays acyclic."""

from functools import cached_property
from typing import Annotated, Literal, Self

import networkx as nx
from pydantic import Field, NonNegativeInt, model_validator

from tfdflow.model.base import Declared
from tfdflow.model.config import Globs, Strings
from tfdflow.model.documents import Misplaced, did_you_mean

OPERATOR = "operator"
Phase = Literal["plan", "review", "implement", "gate", "integrate", "audit"]
Slug = Annotated[str, Field(pattern=r"^\w[\w-]{0,63}$")]


class When(Declared):
    """The node applies if either holds."""

    paths: Globs = ()
    """The change touches one of these."""
    asked: str | None = None
    """A plan node upstream lists this word in its `asks`."""


class Node(Declared):
    phase: Phase
    role: Slug | None = None
    """The prompt, and the agent bound to it. The role "operator" is a person."""
    command: str | None = None
    """A shell command that performs the node instead of an agent."""
    output: Literal["status", "sarif", "coderabbit"] = "status"
    """How a review command gives its verdict."""
    needs: Strings = ()
    revise: str | None = None
    """The plan or implement node to which work goes back. Without it, a refusal parks the task."""
    rounds: NonNegativeInt = 3
    advisory: bool = False
    """A review whose verdict is passed on and stops nothing."""
    when: When | None = None
    each: Literal["item", "topic", "task"] | None = None
    """One job per work item, per research topic, or for the whole task."""
    reply: str = "plan"
    """What a plan node answers with: "plan", "brief", or a kind of reply that a feature asks for."""
    writes: Globs = ()
    """The only paths that an implement node may change. They may include the roadmap."""
    produces: Strings = ()
    """Files that must exist once an implement node is done."""
    check: Literal["roadmap"] | None = None
    """The host reads what an implement node wrote as a roadmap, and sends back its problems."""

    @model_validator(mode="after")
    def _keys_suit_the_phase(self) -> Self:
        hosted = self.phase in ("gate", "integrate")
        if not hosted and bool(self.role) == bool(self.command):
            raise ValueError(f"a {self.phase} node needs either a role or a command")
        phases = {
            "role": not hosted and (self.role != OPERATOR or self.phase == "review"),
            "command": self.phase in ("review", "implement"),
            "output": self.phase == "review" and bool(self.command),
            "revise": hosted or self.phase == "review",
            "advisory": self.phase == "review" and not self.revise,
            "when": not hosted,
            "each": not hosted and self.role != OPERATOR and (self.phase != "plan" or self.reply == "brief"),
            "reply": self.phase == "plan",
            "writes": self.phase == "implement",
            "produces": self.phase == "implement",
            "check": self.phase == "implement" and bool(self.writes),
        }
        for key, allowed in phases.items():
            if not allowed and getattr(self, key) != Node.model_fields[key].default:
                raise Misplaced([key], f"'{key}: {getattr(self, key)}' does not apply to this {self.phase} node")
        return self

    @property
    def plans(self) -> bool:
        """Whether its reply may split the task into work items."""
        return self.phase == "plan" and self.reply != "brief"


class Workflow(Declared):
    name: Slug
    description: str = ""
    takes: Literal["task", "goal", "change", "host"] = "task"
    """Any task; only a goal; a branch or range that exists; or only what the host itself starts."""
    gates: Literal["required", "optional"] = "required"
    """With "optional", it may land in a project that has no gates."""
    contract: bool = False
    """Its planners, builders and reviewers are given the engineering contract."""
    nodes: dict[Slug, Node] = Field(min_length=1, max_length=200)

    @cached_property
    def graph(self) -> nx.DiGraph[str]:
        graph: nx.DiGraph[str] = nx.DiGraph()
        graph.add_nodes_from(self.nodes)
        graph.add_edges_from((need, name) for name, node in self.nodes.items() for need in node.needs)
        return graph

    @cached_property
    def order(self) -> list[str]:
        return list(nx.lexicographical_topological_sort(self.graph, key=list(self.nodes).index))

    @cached_property
    def before(self) -> dict[str, set[str]]:
        return {name: nx.ancestors(self.graph, name) for name in self.nodes}

    @cached_property
    def after(self) -> dict[str, set[str]]:
        return {name: nx.descendants(self.graph, name) for name in self.nodes}

    def of_phase(self, phase: Phase, among: set[str] | None = None) -> list[str]:
        return [name for name in self._by_phase.get(phase, ()) if among is None or name in among]

    @cached_property
    def _by_phase(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in self.order:
            found.setdefault(self.nodes[name].phase, []).append(name)
        return found

    @cached_property
    def builders(self) -> list[str]:
        return self.of_phase("implement")

    @cached_property
    def planning(self) -> set[str]:
        """The plans and plan reviews that come before any implementation, and so may look ahead."""
        early = {name for name in self.nodes if not self.of_phase("implement", self.before[name])}
        return {*self.of_phase("plan", early), *self.of_phase("review", early)}

    @cached_property
    def fans_out(self) -> dict[str, str]:
        """Each node's `each`. The first builder after a plan takes its work items unless told otherwise."""
        each: dict[str, str] = {name: node.each or "task" for name, node in self.nodes.items()}
        for name in self.builders[:1]:
            node = self.nodes[name]
            if not node.each and node.role and any(self.nodes[other].plans for other in self.before[name]):
                each[name] = "item"
        return each

    @cached_property
    def item_reviews(self) -> dict[str, str]:
        """Reviews that run between work items, each with the builder whose items it follows."""
        return {
            name: node.revise
            for name, node in self.nodes.items()
            if node.revise and node.needs == (node.revise,)
            if self.fans_out[name] == self.fans_out[node.revise] == "item" and node.revise in self.builders
        }

    def replying(self, kind: str) -> list[str]:
        """The plan nodes that answer with this kind of reply."""
        return [name for name, node in self.nodes.items() if node.reply == kind]

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        for name, node in self.nodes.items():
            for key, others in (("needs", node.needs), ("revise", [node.revise] if node.revise else [])):
                for other in others:
                    if other not in self.nodes:
                        advice = did_you_mean(other, list(self.nodes))
                        raise Misplaced(("nodes", name, key), f"unknown node '{other}'{advice}")
        if not nx.is_directed_acyclic_graph(self.graph):
            cycle = [edge[0] for edge in nx.find_cycle(self.graph)]
            path = " -> ".join([*cycle, cycle[0]])
            raise Misplaced(("nodes", cycle[0], "needs"), f"a cycle: {path}; to send work back, use 'revise'")
        for name in self.nodes:
            if problem := self._problem(name):
                raise Misplaced(("nodes", name), problem)
        if self.takes == "change" and (changing := [*self.builders, *self.of_phase("integrate")]):
            raise Misplaced(("nodes", changing[0]), "a workflow that takes a change only reports on it")
        return self

    def _problem(self, name: str) -> str | None:
        node, before, after = self.nodes[name], self.before[name], self.after[name]
        if node.revise and (node.revise not in before or self.nodes[node.revise].phase not in ("plan", "implement")):
            return f"'revise: {node.revise}' must name a plan or implement node that this one comes after"
        if node.each in ("item", "topic") and not self.of_phase("plan", before):
            return f"'each: {node.each}' needs a plan node before it"
        if node.phase == "implement" and (beside := set(self.builders) - before - after - {name}):
            return f"implement nodes change one branch, so they take turns: order it with '{min(beside)}' in 'needs'"
        if node.phase == "audit" and not self.of_phase("integrate", before):
            return "an audit reads landed work, so it needs an integrate node before it"
        if node.phase != "integrate":
            return None
        if not self.of_phase("gate", before):
            return "an integrate node needs a gate node before it: add one to 'needs'"
        if skipped := set(self.nodes) - before - {name, *self.of_phase("audit")}:
            return f"the task would land without waiting for '{min(skipped)}': add it to 'needs'"
        return None
