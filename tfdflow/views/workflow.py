"""A workflow as a table and as a Mermaid chart."""

from tfdflow.model.text import count
from tfdflow.model.workflow import Node, Workflow
from tfdflow.views.words import fitted, joined


def workflow_text(workflow: Workflow) -> str:
    rows = []
    for name in workflow.order:
        node = workflow.nodes[name]
        details = [f"by {_performer(node)}"]
        if node.needs:
            details.append(f"after {', '.join(node.needs)}")
        if node.revise:
            details.append(f"back to {node.revise} for up to {count(node.rounds, 'round')}")
        details += _conditions(workflow, name)
        rows.append((name, node.phase, "; ".join(details)))
    return "\n".join([joined(": ", workflow.name, workflow.description), "", *fitted(rows)])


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
    node = workflow.nodes[name]
    conditions = []
    if (each := workflow.fans_out[name]) != "task":
        conditions.append(f"each {each}")
    if node.when:
        causes = list(node.when.paths)
        if node.when.asked:
            causes.append(f"asked for {node.when.asked}")
        if causes:
            conditions.append(f"when {' or '.join(causes)}")
    if node.advisory:
        conditions.append("advisory")
    return conditions
