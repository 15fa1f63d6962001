"""The queue's ruling on a task's work, as a verdict in the task's workflow."""

from tfdflow.model.changes import Ruling
from tfdflow.model.events import Ruled
from tfdflow.model.replies import Finding
from tfdflow.model.state import TaskState


def verdict_for(state: TaskState, node: str, ruling: Ruling) -> Ruled:
    if ruling.result == "green":
        return Ruled(task=state.id, node=node, verdict="pass", evidence=ruling.words)
    texts = {
        "red": f"The gate {ruling.words}",
        "conflict": f"The work conflicts with what has landed, in {', '.join(ruling.conflicts)}",
        "impossible": ruling.words,
    }
    # Work that passed its own gate and fails at landing on a newer base was broken by another landing.
    broken_by_another = state.workflow.nodes[node].phase == "integrate" and ruling.commit != state.base
    return Ruled(
        task=state.id,
        node=node,
        verdict="fail" if ruling.result == "impossible" else "revise",
        findings=(Finding(severity="major", text=texts[ruling.result]),),
        forced=ruling.result == "conflict" or broken_by_another,
        conflicts=ruling.conflicts,
    )
