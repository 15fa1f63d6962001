"""What a task does next: a pure function of its state, so that resuming is no special path."""

from dataclasses import dataclass

from tfdflow.model.globs import may_overlap
from tfdflow.model.replies import FIX
from tfdflow.model.state import COUNTED_FAULTS, Key, TaskState
from tfdflow.model.text import count, one_line

RETRIES = 2


@dataclass(frozen=True)
class Park:
    node: str
    reason: str
    evidence: str = ""


def next_steps(state: TaskState) -> list[Key]:
    """Every step that may be under way now, those with an open job included."""
    if state.closed or state.parked or state.starts_over or reason_to_park(state):
        return list(state.open_jobs)
    workflow = state.workflow
    steps = [(name, item) for name in _reached(state) for item in _open_items(state, name)]
    for target in workflow.order:
        if not state.sent_back_to(target):
            continue
        # Findings are pooled: the fix waits for every verdict on this commit, and no new item starts meanwhile.
        steps = [key for key in steps if key[0] != target or key in state.open_jobs]
        affected = {target, *workflow.after[target]}
        if not any(name in affected for name, _ in (*steps, *state.open_jobs)):
            steps.append((target, FIX if target in workflow.builders else ""))
        break
    return list(dict.fromkeys([*state.open_jobs, *steps]))


def is_complete(state: TaskState) -> bool:
    audits = state.workflow.of_phase("audit")
    return not state.open_jobs and all(
        state.passed(name) or (name in audits and state.landed and not next_steps(state))
        for name in state.workflow.order
    )


def reason_to_park(state: TaskState) -> Park | None:
    if state.landed:
        return None
    for name, node in state.workflow.nodes.items():
        if refusals := state.refusals(name):
            evidence = "\n".join(f"[{f.severity}] {f.text}" for result in refusals for f in result.findings)
            if any(result.verdict == "fail" for result in refusals) or not node.revise:
                deed = "is blocked" if node.phase == "implement" else "refused the work"
                return Park(name, f"{name} {deed}", evidence)
            if state.rounds[name] > node.rounds:
                return Park(name, f"{name} still refuses the work after {count(node.rounds, 'round')}", evidence)
    for key, faults in state.faults.items():
        if _gave_up(state, key):
            label = " ".join(key).strip()
            return Park(key[0], f"{label} ended in {faults[-1].kind}: {one_line(faults[-1].text)}", faults[-1].text)
    return None


def _gave_up(state: TaskState, key: Key) -> bool:
    faults = state.faults.get(key, [])
    if state.owners and state.workflow.nodes[key[0]].phase in ("implement", "review"):
        return bool(faults)  # an owner, or the reviewer chosen with them, is started exactly once
    counted = [fault for fault in faults if fault.kind in COUNTED_FAULTS]
    return len(counted) > RETRIES or any(fault.kind == "mismatch" for fault in counted)


def _reached(state: TaskState) -> list[str]:
    """The nodes that have all they need and have not passed."""
    workflow = state.workflow
    passed: set[str] = set()
    reached = []
    for name in workflow.order:
        builder = workflow.item_reviews.get(name)
        if passed.issuperset(workflow.nodes[name].needs) or builder in reached:
            if state.passed(name) and builder not in reached:
                passed.add(name)
            elif state.applies(name):
                reached.append(name)
    return reached


def _open_items(state: TaskState, name: str) -> list[str]:
    if name in state.holds:
        return []
    done = state.results[name]
    items = [item for item in state.subjects(name) if item not in done and not _gave_up(state, (name, item))]
    if builder := state.workflow.item_reviews.get(name):
        return [item for item in items if item in state.results[builder]]
    if name in state.workflow.builders and state.workflow.fans_out[name] == "item":
        return _buildable(state, name, items)
    return items


def _buildable(state: TaskState, name: str, unbuilt: list[str]) -> list[str]:
    """Items run side by side only if they do not need each other and their write scopes are disjoint."""
    reviews = [r for r, builder in state.workflow.item_reviews.items() if builder == name and state.applies(r)]
    accepted = {item for item in state.results[name] if all(item in state.results[r] for r in reviews)}
    chosen = [item for item in state.work_items if (name, item.id) in state.open_jobs]
    for item in state.work_items:
        if item.id not in unbuilt or item in chosen or not accepted.issuperset(item.needs):
            continue
        if not any(state.in_series or may_overlap(item.writes, other.writes) for other in chosen):
            chosen.append(item)
    return [item.id for item in chosen]
