"""The coordinator's side: send a job's commits, give it to a worker, and move it if that worker falls silent."""

from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

import anyio
from anyio.to_thread import run_sync

from tfdflow import __version__
from tfdflow.jobs.edits.collect import as_text
from tfdflow.jobs.guardian import CANCELLED
from tfdflow.jobs.local import OUTCOME, stored
from tfdflow.jobs.stages import STOPPED
from tfdflow.jobs.temporal.cluster import Cluster, Unanswered
from tfdflow.jobs.temporal.messages import EndRequest, JobReport, JobRequest, fits, without_secrets
from tfdflow.jobs.temporal.placement import Placement, placement_of
from tfdflow.jobs.temporal.transfer import CommitTransfer, ref_of
from tfdflow.jobs.temporal.worker_pool import WorkerPool
from tfdflow.model.calls import Answer, Fault
from tfdflow.model.errors import UserError
from tfdflow.model.jobs import Job, Outcome
from tfdflow.repo.clone import Clone
from tfdflow.repo.git import GitError
from tfdflow.sidecar.files import write_atomically

MAX_PLACEMENTS = 4
"""A job is not moved for ever, since it may itself be what kills the workers."""
SWEEP_SECONDS = 60


class TemporalExecutor:
    def __init__(self, cluster: Cluster, clone: Clone, remote: str, note: Callable[[str], None]) -> None:
        self._cluster = cluster
        self._clone = clone
        self._sidecar = clone.sidecar
        self._note = note
        self._transfer = CommitTransfer(clone, remote)
        self._workers = WorkerPool(cluster, note)
        self._needs_refs: dict[str, set[str]] = {}
        """For each run, the jobs whose refs are still needed."""
        self._last_worktree: dict[tuple[str, str], str | None] = {}
        """The `worker:worktree` of a task's last job with each kind of access."""

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[TemporalExecutor]:
        async def sweep_often() -> None:
            while True:
                await anyio.sleep(SWEEP_SECONDS)
                await self._sweep()

        async with anyio.create_task_group() as group:
            group.start_soon(self._workers.watch)
            group.start_soon(sweep_often)
            yield self
            group.cancel_scope.cancel()
        await self._sweep()

    async def run(self, job: Job) -> Outcome:
        folder = self._sidecar.job(job.id)
        task_and_access = job.id.rpartition("/")[0], job.access
        if outcome := stored(Outcome, folder / OUTCOME):
            return outcome
        folder.mkdir(parents=True, exist_ok=True)
        self._needs_refs.setdefault(job.id.partition("/")[0], set()).add(job.id)
        job = without_secrets(job).model_copy(
            update={"affinity": job.affinity or self._last_worktree.get(task_and_access)}
        )
        try:
            outcome = await self._run_on_a_worker(job)
        finally:
            self._workers.free_slot(job.id)
        self._last_worktree[task_and_access] = outcome.worktree
        write_atomically(folder / OUTCOME, outcome.model_dump_json())
        return outcome

    async def _run_on_a_worker(self, job: Job) -> Outcome:
        if not fits(job):
            return _not_run(job, Fault(kind="crash", text="its prompt is too large to pass through Temporal"))
        placement = placement_of(self._sidecar, job.id)
        if placement and self._is_cancelled(job.id):
            await self.cancel(job.id)  # the last coordinator may have died before it told the worker
        while True:
            if placement and (report := await self._follow(job, placement)):
                return await run_sync(self._collect, job, placement, report)
            # A silent worker keeps the job until another can take it, since it may yet come back with the work done.
            preferred = placement.worker if placement else (job.affinity or "").partition(":")[0]
            worker = await self._find_worker(job, preferred)
            if placement and worker == placement.worker:
                continue
            if placement:
                await self._cluster.end(placement.worker, EndRequest(job=placement.id, discard=_result_ref(placement)))
                self._note(f"{job.id.partition('/')[2]} is taken from the worker {placement.worker}")
            if not worker or self._is_cancelled(job.id):
                return _not_run(job, STOPPED)
            placement = Placement(job.id, worker, placement.number + 1 if placement else 1)
            if placement.number > MAX_PLACEMENTS:
                return _not_run(job, Fault(kind="crash", text=f"{MAX_PLACEMENTS} workers in a row were lost with it"))
            placement.save(self._sidecar)

    async def _find_worker(self, job: Job, prefers: str) -> str | None:
        """Send the job's commits, and wait for a worker. None if the job is cancelled first."""
        if not self._is_cancelled(job.id):
            try:
                await run_sync(self._transfer.send_inputs, job, ref_of(job.id, "in"))
            except GitError as error:
                fix = "Check `remote` under [executor], and that you may push there. Then run `tfdflow resume`."
                raise UserError(f"cannot send commits to the workers: {error.cause}", fix) from None
        if self._is_cancelled(job.id):
            return None
        return await self._workers.assign(job, prefers)

    async def _follow(self, job: Job, placement: Placement) -> JobReport | None:
        """None if the worker is lost. One that answers again, after its restart or the server's, still has the job."""
        worker = placement.worker
        last_worker, _, worktree = (job.affinity or "").partition(":")
        sent = job.model_copy(update={"id": placement.id, "affinity": worktree if last_worker == worker else None})
        request = JobRequest(version=__version__, job=sent, brings=ref_of(job.id, "in"), returns=_result_ref(placement))
        self._workers.take_slot(job.id, worker)
        try:
            while True:
                with suppress(Unanswered):
                    report = await self._cluster.run(worker, request)
                    if report.leaving:
                        self._workers.remove(worker)
                    return report
                if not await self._workers.answers(worker) or not self._workers.is_usable(worker):
                    return None
        finally:
            self._workers.free_slot(job.id)

    def _collect(self, job: Job, placement: Placement, report: JobReport) -> Outcome:
        outcome = report.outcome
        changed = {}
        if outcome.commit != job.commit:
            if self._transfer.receive(_result_ref(placement)) != outcome.commit:
                cause = f"{_result_ref(placement)} is not at the commit that the worker {placement.worker} made"
                raise UserError(cause, "Let nothing else write to that namespace. Push that commit there, and resume.")
            self._transfer.receive_lfs(outcome.commit)
            changed = self._clone.changes(job.commit, outcome.commit)
        for name, text in report.tails.items():
            write_atomically(self._sidecar.job(job.id) / name, text)
        replace(placement, output_is_here=report.whole).save(self._sidecar)
        worktree = outcome.worktree and f"{placement.worker}:{outcome.worktree}"
        return outcome.model_copy(
            update={"changed": as_text(sorted(changed)), "worker": placement.worker, "worktree": worktree}
        )

    def _is_cancelled(self, job_id: str) -> bool:
        return (self._sidecar.job(job_id) / CANCELLED).exists()

    def _under_way(self, job_id: str) -> Placement | None:
        if (self._sidecar.job(job_id) / OUTCOME).exists():
            return None
        return placement_of(self._sidecar, job_id)

    async def cancel(self, job_id: str) -> None:
        folder = self._sidecar.job(job_id)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / CANCELLED).touch()
        self._workers.withdraw(job_id)
        if placement := self._under_way(job_id):
            request_id = await self._cluster.end(placement.worker, EndRequest(job=placement.id))
            with anyio.move_on_after(self._cluster.settings.heartbeat_seconds) as timeout:
                await self._cluster.wait(placement.worker, request_id)
            if timeout.cancelled_caught:
                self._note(f"the worker {placement.worker} is silent, and will end {job_id} when it is back")

    async def wait(self, job_id: str) -> None:
        if placement := self._under_way(job_id):
            await self._cluster.wait(placement.worker, placement.id)

    async def release(self, job_id: str) -> None:
        """The worker freed the worktree once the edits were in a commit, so only the refs are left."""
        self._needs_refs.setdefault(job_id.partition("/")[0], set()).discard(job_id)

    async def release_all(self, run: str, but: Collection[str]) -> None:
        self._needs_refs[run] = set(but)

    async def _sweep(self) -> None:
        """Remove the refs of finished jobs from the remote."""
        for run in list(self._needs_refs):
            try:
                refs = await run_sync(self._transfer.refs, run)
                needed = tuple(ref_of(job) for job in self._needs_refs[run])
                await run_sync(self._transfer.remove, [ref for ref in refs if not ref.startswith(needed)])
            except GitError as error:
                self._note(f"the refs of finished jobs are still on the remote: {error.cause}")


def _result_ref(placement: Placement) -> str:
    return ref_of(placement.job, f"out-{placement.number}")


def _not_run(job: Job, fault: Fault) -> Outcome:
    return Outcome(commit=job.commit, answer=Answer(fault=fault))
