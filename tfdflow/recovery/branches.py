"""Task branches: a waiting task's work, put in the target where the operator can reach it."""

import itertools

from anyio.to_thread import run_sync

from tfdflow.model.events import BranchKept
from tfdflow.model.state import TaskState
from tfdflow.phases.context import Run
from tfdflow.repo.checkout import TASK_BRANCHES


async def keep_branch(run: Run, state: TaskState) -> None:
    """A branch only ever moves forward. If it holds other commits or is checked out, the work gets a new name."""
    head = state.head
    if not head or head == state.base or (state.branch and state.branch.commit == head):
        return
    names = (f"{TASK_BRANCHES}{state.id}{f'+{number}' * (number > 1)}" for number in itertools.count(1))
    for branch in itertools.islice(names, 20):
        if await run_sync(run.checkout.move_branch, branch, head, run.clone.sidecar.clone) is None:
            run.record(BranchKept(task=state.id, branch=branch, commit=head))
            return


def task_of(branch: str) -> str:
    return branch.removeprefix(TASK_BRANCHES).partition("+")[0]
