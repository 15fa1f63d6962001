"""Task branches: a waiting task's work, put in the target where the operator can reach it."""

import re
from dataclasses import dataclass

from anyio.to_thread import run_sync

from tfdflow.model.backlog import NO_TASKS, Backlog
from tfdflow.model.events import BranchKept, Closed, Parked
from tfdflow.model.state import TaskState
from tfdflow.phases.context import Run
from tfdflow.repo.checkout import TASK_BRANCHES, Checkout
from tfdflow.repo.clone import Clone

_DF12_BRANCH = re.compile(r"roadmap-(?P<id>\d+(?:-\d+)*)(?P<addendum>-addendum)?")


@dataclass(frozen=True)
class TaskBranch:
    task: str
    name: str
    commit: str


def task_branches(checkout: Checkout, backlog: Backlog = NO_TASKS) -> list[TaskBranch]:
    """Ours and df12-build's."""
    found = checkout.branches(f"refs/heads/{TASK_BRANCHES}", "refs/heads/roadmap-*")
    return [TaskBranch(task, name, commit) for name, commit in found.items() if (task := _task_of(name, backlog))]


def _task_of(branch: str, backlog: Backlog) -> str | None:
    if branch.startswith(TASK_BRANCHES):
        return branch.removeprefix(TASK_BRANCHES).partition("+")[0]
    if not (named := _DF12_BRANCH.fullmatch(branch)):
        return None
    task = named["id"].replace("-", ".")
    # df12-build names a branch of addenda after their finished parent.
    nested = backlog.tasks.values() if named["addendum"] else ()
    return next((each.id for each in nested if each.parent == task and not each.done), task)


def bring_in(checkout: Checkout, clone: Clone, commit: str) -> str:
    clone.fetch_commits(checkout.root, [commit])
    return commit


def put_on_a_branch(checkout: Checkout, clone: Clone, state: TaskState) -> BranchKept | None:
    """A branch only ever moves forward. If it holds other commits or is checked out, the work gets a new name."""
    head = state.head
    if not head or head == state.base:
        return None
    if state.branch and state.branch.commit == head and checkout.git.resolve(f"refs/heads/{state.branch.branch}"):
        return None
    usual = f"{TASK_BRANCHES}{state.id}"
    for branch in (usual, *(f"{usual}+{number}" for number in range(2, 21))):
        there = checkout.git.is_ancestor(head, f"refs/heads/{branch}")
        if there or checkout.move_branch(branch, head, clone.sidecar.clone) is None:
            return BranchKept(task=state.id, branch=branch, commit=head)
    return None


async def keep_branch(run: Run, state: TaskState) -> None:
    if kept := await run_sync(put_on_a_branch, run.checkout, run.clone, state):
        run.record(kept)


async def conclude(run: Run, state: TaskState, event: Parked | Closed) -> None:
    """The branch comes first, so that no crash leaves a task at rest with its work out of reach."""
    await keep_branch(run, state)
    if not state.is_open:  # it landed, or the operator closed it, in the meantime
        return
    if isinstance(event, Closed) and event.how == "done" and state.branch:
        reason = f"its workflow lands nothing, so the work is on {state.branch.branch}"
        event = event.model_copy(update={"reason": reason})
    run.record(event)
