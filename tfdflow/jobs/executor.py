"""What runs jobs, on this machine or on others."""

from collections.abc import Collection
from typing import Protocol

from tfdflow.model.jobs import Job, Outcome


class Executor(Protocol):
    async def run(self, job: Job) -> Outcome:
        """Start the job or re-attach to it. The outcome's commit is in the sidecar's clone on return.

        Cancelling the caller does not end the job.
        """

    async def cancel(self, job_id: str) -> None:
        """End the job now, keeping its edits. `run` then returns an "interrupted" fault."""

    async def wait(self, job_id: str) -> None:
        """Return when nothing of the job is running, without collecting its outcome."""

    async def release(self, job_id: str) -> None:
        """The outcome is in the journal, so the job's worktree may be reused."""

    async def release_all(self, run: str, but: Collection[str]) -> None:
        """Release the run's jobs except these. A crash may have come between a job's journal entry and `release`."""
