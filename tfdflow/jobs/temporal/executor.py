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
from tfdflow.jobs.temporal.courier import Courier, ref_of
from tfdflow.jobs.temporal.messages import Ending, Order, Report, fits, without_secrets
from tfdflow.jobs.temporal.placement import Placement, placement_of
from tfdflow.jobs.temporal.roster import Roster
from tfdflow.model.calls import Answer, Fault
from tfdflow.model.errors import UserError
from tfdflow.model.jobs import Job, Outcome
from tfdflow.repo.clone import Clone
from tfdflow.repo.git import GitError
from tfdflow.sidecar.files import write_atomically

MAX_PLACEMENTS = 4
"""A job may be what kills its workers."""
SWEEP_SECONDS = 60


class TemporalExecutor:
    def __init__(self, cluster: Cluster, clone: Clone, remote: str, note: Callable[[str], None]) -> None:
        self._cluster, self._clone, self._sidecar, self._note = cluster, clone, clone.sidecar, note
        self._courier = Courier(clone, remote)
        self._roster = Roster(cluster, note)
        self._open: dict[str, set[str]] = {}
        """For each run, the jobs whose refs are still needed."""
        self._warm: dict[tuple[str, str], str | None] = {}
        """The `worker:worktree` of a task's last job of each kind."""

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[TemporalExecutor]:
        async def sweep_often() -> None:
            while True:
                await anyio.sleep(SWEEP_SECONDS)
                await self._sweep()

        async with anyio.create_task_group() as group:
            group.start_soon(self._roster.watch)
            group.start_soon(sweep_often)
            yield self
            group.cancel_scope.cancel()
        await self._sweep()

    async def run(self, job: Job) -> Outcome:
        folder, kind = self._sidecar.job(job.id), (job.id.rpartition("/")[0], job.access)
        if outcome := stored(Outcome, folder / OUTCOME):
            return outcome
        folder.mkdir(parents=True, exist_ok=True)
        self._open.setdefault(job.id.partition("/")[0], set()).add(job.id)
        job = without_secrets(job).model_copy(update={"affinity": job.affinity or self._warm.get(kind)})
        try:
            outcome = await self._see_through(job)
        finally:
            self._roster.vacate(job.id)
        self._warm[kind] = outcome.worktree
        write_atomically(folder / OUTCOME, outcome.model_dump_json())
        return outcome

    async def _see_through(self, job: Job) -> Outcome:
        if not fits(job):
            return _undone(job, Fault(kind="crash", text="its prompt is too large to pass through Temporal"))
        placement = placement_of(self._sidecar, job.id)
        if placement and self._is_cancelled(job.id):
            await self.cancel(job.id)  # the last coordinator may have died before it told the worker
        while True:
            if placement and (report := await self._follow(job, placement)):
                return await run_sync(self._collect, job, placement, report)
            # A silent worker keeps the job until another can take it, since it may yet come back with the work done.
            worker = await self._seat(job, placement.worker if placement else (job.affinity or "").partition(":")[0])
            if placement and worker == placement.worker:
                continue
            if placement:
                await self._cluster.end(placement.worker, Ending(job=placement.id, discard=_returns(placement)))
                self._note(f"{job.id.partition('/')[2]} is taken from the worker {placement.worker}")
            if not worker or self._is_cancelled(job.id):
                return _undone(job, STOPPED)
            placement = Placement(job.id, worker, placement.number + 1 if placement else 1)
            if placement.number > MAX_PLACEMENTS:
                return _undone(job, Fault(kind="crash", text=f"{MAX_PLACEMENTS} workers in a row were lost with it"))
            placement.save(self._sidecar)

    async def _seat(self, job: Job, prefers: str) -> str | None:
        """Send the job's commits, and wait for a worker. None if the job is cancelled first."""
        if not self._is_cancelled(job.id):
            try:
                await run_sync(self._courier.send_inputs, job, ref_of(job.id, "in"))
            except GitError as error:
                fix = "Check `remote` under [executor], and that you may push there. Then run `tfdflow resume`."
                raise UserError(f"cannot send commits to the workers: {error.cause}", fix) from None
        return None if self._is_cancelled(job.id) else await self._roster.seat(job, prefers)

    async def _follow(self, job: Job, placement: Placement) -> Report | None:
        """None if the worker is lost. One that answers again, after its restart or the server's, still has the job."""
        worker, (warm_worker, _, worktree) = placement.worker, (job.affinity or "").partition(":")
        sent = job.model_copy(update={"id": placement.id, "affinity": worktree if warm_worker == worker else None})
        order = Order(version=__version__, job=sent, brings=ref_of(job.id, "in"), returns=_returns(placement))
        self._roster.occupy(job.id, worker)
        try:
            while True:
                with suppress(Unanswered):
                    report = await self._cluster.run(worker, order)
                    if report.leaving:
                        self._roster.strike_off(worker)
                    return report
                if not await self._roster.answers(worker) or not self._roster.is_usable(worker):
                    return None
        finally:
            self._roster.vacate(job.id)

    def _collect(self, job: Job, placement: Placement, report: Report) -> Outcome:
        outcome, changed = report.outcome, {}
        if outcome.commit != job.commit:
            if self._courier.receive(_returns(placement)) != outcome.commit:
                cause = f"{_returns(placement)} is not at the commit that the worker {placement.worker} made"
                raise UserError(cause, "Let nothing else write to that namespace. Push that commit there, and resume.")
            self._courier.receive_lfs(outcome.commit)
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
        placement, done = placement_of(self._sidecar, job_id), (self._sidecar.job(job_id) / OUTCOME).exists()
        return None if done else placement

    async def cancel(self, job_id: str) -> None:
        folder = self._sidecar.job(job_id)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / CANCELLED).touch()
        self._roster.withdraw(job_id)
        if placement := self._under_way(job_id):
            ending = await self._cluster.end(placement.worker, Ending(job=placement.id))
            with anyio.move_on_after(self._cluster.settings.heartbeat_seconds) as patience:
                await self._cluster.wait(placement.worker, ending)
            if patience.cancelled_caught:
                self._note(f"the worker {placement.worker} is silent, and will end {job_id} when it is back")

    async def wait(self, job_id: str) -> None:
        if placement := self._under_way(job_id):
            await self._cluster.wait(placement.worker, placement.id)

    async def release(self, job_id: str) -> None:
        """The worker freed the worktree once the edits were in a commit, so only the refs are left."""
        self._open.setdefault(job_id.partition("/")[0], set()).discard(job_id)

    async def release_all(self, run: str, but: Collection[str]) -> None:
        self._open[run] = set(but)

    async def _sweep(self) -> None:
        for run in list(self._open):
            try:
                refs = await run_sync(self._courier.refs, run)
                needed = tuple(ref_of(job) for job in self._open[run])
                await run_sync(self._courier.remove, [ref for ref in refs if not ref.startswith(needed)])
            except GitError as error:
                self._note(f"the refs of finished jobs are still on the remote: {error.cause}")


def _returns(placement: Placement) -> str:
    return ref_of(placement.job, f"out-{placement.number}")


def _undone(job: Job, fault: Fault) -> Outcome:
    return Outcome(commit=job.commit, answer=Answer(fault=fault))
