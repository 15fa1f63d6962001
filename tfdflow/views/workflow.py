"""A workflow as a table and as a Mermaid chart."""

from tfdflow.model.text import count
from tfdflow.model.workflow import Node, Workflow
from tfdflow.views.words import fitted


def workflow_text(workflow: Workflow) -> str:
    rows = []
    for name in workflow.order:
        node = workflow.nodes[name]
        after = [f"after {', '.join(node.needs)}"] * bool(node.needs)
        back = [f"back to {node.revise} for up to {count(node.rounds, 'round')}"] * bool(node.revise)
        rows.append(
            (name, node.phase, "; ".join([f"by {_performer(node)}", *after, *back, *_conditions(workflow, name)]))
        )
    return "\n".join([": ".join(filter(None, (workflow.name, workflow.description))), "", *fitted(rows)])


def mermaid(workflow: Workflow) -> str:
    """Nodes get numbers, since a name such as `end` is a keyword there."""
    ids = {name: f"n{number}" for number, name in enumerate(workflow.order, 1)}
    lines = ["flowchart TD"]
    for name in workflow.order:
        node = workflow.nodes[name]
        label = (name, f"{node.phase}: {_performer(node)}", *_conditions(workflow, name))
        lines.append(f'    {ids[name]}["{"<br>".join(map(_escaped, label))}"]')
    for name in workflow.order:
        node = workflow.nodes[name]
        lines += [f"    {ids[need]} --> {ids[name]}" for need in node.needs]
        if node.revise:
            lines.append(f'    {ids[name]} -. "revise x{node.rounds}" .-> {ids[node.revise]}')
    return "\n".join(lines)


def _escaped(text: str) -> str:
    return "".join(each if each.isalnum() or each in " :,./-" else f"#{ord(each)};" for each in text)


def _performer(node: Node) -> str:
    return node.role or ("command" if node.command else "host")


def _conditions(workflow: Workflow, name: str) -> list[str]:
    node, each = workflow.nodes[name], workflow.fans_out[name]
    causes = [*node.when.paths, *[f"asked for {node.when.asked}"] * bool(node.when.asked)] if node.when else []
    return [
        *[f"each {each}"] * (each != "task"),
        *[f"when {' or '.join(causes)}"] * bool(causes),
        *["advisory"] * node.advisory,
    ]
