import itertools

import anyio

from tfdflow.jobs.local import LocalExecutor
from tfdflow.model.calls import Call
from tfdflow.model.config import Agent
from tfdflow.model.jobs import Job, Workspace
from tfdflow.repo.checkout import Checkout
from tfdflow.repo.clone import Clone

_numbers = itertools.count()


class Bench:
    """Runs single jobs on a workshop's repository, with no coordinator."""

    def __init__(self, shop, **workspace):
        self.shop, self.workspace = shop, Workspace(**workspace)
        self.clone = Clone.of(Checkout(shop.repo))
        self.executor = LocalExecutor(self.clone, shop.repo)

    def run(self, script, access="build", *, agent=False, commit=None, release=True):
        call = Call(agent=Agent(command=("sh", "-c", script)), writes=False, prompt="", reply_schema={})
        job = Job(
            id=f"run/task/job.{next(_numbers)}",
            access=access,
            commit=commit or self.clone.fetch(self.shop.repo, "HEAD"),
            seconds=60,
            workspace=self.workspace,
            **({"call": call} if agent else {"commands": (script,)}),
        )
        outcome = anyio.run(self.executor.run, job)
        if release:
            self.executor.pool.release(job.id)
        return outcome

    def show(self, outcome, path):
        return self.clone.git.read(outcome.commit, path).decode()
