"""What a workflow must have if it proposes a team."""

from tfdflow.model.documents import Misplaced
from tfdflow.model.workflow import OPERATOR, Workflow

REPLY = "team"
"""A plan node with `reply: team` proposes one."""


def confirmation_in(workflow: Workflow) -> str | None:
    """The operator's review of the proposal. Members perform the nodes after it."""
    proposing = workflow.replying(REPLY)[:1]
    nodes = workflow.nodes.items()
    return next((name for name, node in nodes if node.role == OPERATOR and node.revise in proposing), None)


def check_workflow(workflow: Workflow) -> None:
    """No workflow file can do without the confirmation, the scopes or the independent review."""
    for name in workflow.replying(REPLY)[:1]:
        if problem := _problem(workflow, name):
            raise Misplaced(("nodes", name), problem)


def _problem(workflow: Workflow, name: str) -> str | None:
    nodes, confirmation = workflow.nodes, confirmation_in(workflow)
    whenever_a_team_works = (None, nodes[name].when)
    if not confirmation or nodes[confirmation].when not in whenever_a_team_works:
        return f"a team needs confirming: add a review with 'role: operator' and 'revise: {name}'"
    if any(nodes[other].plans for other in nodes.keys() - workflow.before[name] - {name}):
        return "a team's proposal must be the last plan"
    if len(workflow.builders) != 1 or workflow.builders[0] not in workflow.after[confirmation]:
        return f"a team needs exactly one implement node, after '{confirmation}'"
    builder = workflow.builders[0]
    if workflow.fans_out[builder] != "item" or nodes[builder].command:
        return f"members perform '{builder}', so give it a role and no 'each'"
    if nodes[builder].writes:
        return f"a member's scope comes from the proposal, so take 'writes' off '{builder}'"
    for review in (nodes[other] for other in workflow.of_phase("review", workflow.after[builder])):
        judges_the_whole = not review.advisory and not review.each
        if review.role not in (None, OPERATOR) and judges_the_whole and review.when in whenever_a_team_works:
            return None
    return f"a team needs its independent review: add one with a role, after '{builder}'"
