"""The worker's side: the local executor, behind four activities.

A job belongs to the worker and not to the activity that asked for it. So it runs on while the server or the
coordinator is away, and asking again joins it.
"""

import asyncio
import signal
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from datetime import timedelta
from pathlib import Path
from typing import Any

import anyio
from anyio.to_thread import run_sync
from temporalio import activity
from temporalio.exceptions import ApplicationError
from temporalio.worker import Worker as Poller

from tfdflow.jobs.guardian import CANCELLED
from tfdflow.jobs.local import LocalExecutor
from tfdflow.jobs.temporal import messages, output
from tfdflow.jobs.temporal.cluster import Cluster
from tfdflow.jobs.temporal.messages import EndRequest, JobReport, JobRequest, ReadRequest, WorkerInfo
from tfdflow.jobs.temporal.transfer import CommitTransfer
from tfdflow.model.base import Data
from tfdflow.model.calls import Answer, Fault
from tfdflow.model.errors import UserError
from tfdflow.model.jobs import Job, Outcome
from tfdflow.sidecar.files import remove_tree

KEEP_SECONDS = 14 * 86400
"""How long a run's logs stay after its last job here."""
NAME_CHECK_SECONDS = 5
"""How long to look for another worker of the same name. A restarted one must be back before its jobs are moved."""
_MAX_DROPPED = 200


class Worker:
    def __init__(
        self, info: WorkerInfo, local: LocalExecutor, transfer: CommitTransfer, say: Callable[[str], None]
    ) -> None:
        self._info = info
        self._local = local
        self._transfer = transfer
        self._say = say
        self._sidecar = local.clone.sidecar
        self._tasks: dict[str, asyncio.Task[JobReport]] = {}
        self._running: dict[str, Job] = {}
        self._leaving = False

    async def serve(self, cluster: Cluster) -> None:
        """Until a signal. The first SIGINT lets the jobs finish; a second, or SIGTERM, ends them and keeps edits."""
        info = self._info
        with anyio.move_on_after(NAME_CHECK_SECONDS):
            if info.name in await cluster.listed() and await cluster.hello(info.name):
                raise UserError(f"a worker called {info.name} is running already", "Give this one another --name.")
        activities = [
            _activity(messages.HELLO, self._hello),
            _activity(messages.RUN, self._run),
            _activity(messages.END, self._end),
            _activity(messages.READ, self._read),
        ]
        async with AsyncExitStack() as stack:
            signals = stack.enter_context(anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM))
            for queue in (cluster.queue_of(info.name), cluster.lobby):
                poller = Poller(
                    cluster.client,
                    task_queue=queue,
                    activities=activities,
                    identity=info.name,
                    max_concurrent_activities=100 + info.slots,  # a full worker must still hear a cancellation
                    max_heartbeat_throttle_interval=timedelta(seconds=0.5),
                    graceful_shutdown_timeout=timedelta(seconds=10),
                )
                await stack.enter_async_context(poller)
            self._say(f"worker {info.name} is ready in the queue '{cluster.project}', for: {', '.join(info.labels)}")
            async with anyio.create_task_group() as group:
                group.start_soon(self._remove_old_runs)
                async for number in signals:
                    if self._leaving or number == signal.SIGTERM:
                        for job in self._tasks:
                            group.start_soon(self._local.cancel, job)
                    elif self._tasks:
                        self._say("leaving once the jobs here have finished; interrupt again to end them now")
                    self._leaving = True
                    group.start_soon(self._drain, group.cancel_scope)

    async def _drain(self, scope: anyio.CancelScope) -> None:
        while self._tasks:
            await asyncio.wait(self._tasks.values())
        scope.cancel()

    async def _remove_old_runs(self) -> None:
        while True:
            for run in (self._sidecar.root / "runs").iterdir():
                touched = max(path.stat().st_mtime for path in (run, *run.glob("jobs/*")))
                if time.time() - touched > KEEP_SECONDS:
                    await self._local.release_all(run.name, but=())
                    await run_sync(remove_tree, run)
            await anyio.sleep(3600)

    async def _hello(self, _: object) -> WorkerInfo:
        self._decline_if_leaving()
        return self._info

    def _decline_if_leaving(self) -> None:
        if self._leaving:
            raise ApplicationError("it is leaving", type=messages.DECLINED)

    async def _run(self, message: dict[str, Any]) -> JobReport:
        if message["version"] != self._info.version:
            raise ApplicationError("it runs another version", type=messages.DECLINED)
        request = JobRequest.model_validate(message)
        if not (task := self._tasks.get(request.job.id)):
            self._decline_if_leaving()
            task = asyncio.create_task(self._perform(request))
            self._tasks[request.job.id] = task
        timeout = activity.info().heartbeat_timeout
        assert timeout
        while not task.done():
            activity.heartbeat()
            await asyncio.wait([task], timeout=timeout.total_seconds() / 5)
        return task.result().model_copy(update={"leaving": self._leaving})

    async def _perform(self, request: JobRequest) -> JobReport:
        job = request.job
        folder = self._sidecar.job(job.id)
        try:
            # A coordinator counts only its own jobs, so with two of them a job may have to wait here.
            while len(self._running) >= self._info.slots and not (folder / CANCELLED).exists():
                await anyio.sleep(0.1)
            self._running[job.id] = job
            self._say(f"{job.id}: started")
            outcome = await self._outcome(request)
            if outcome.commit != job.commit:
                await run_sync(self._transfer.send, outcome.commit, request.returns, job.commit)
            self._say(f"{job.id}: {_in_a_word(outcome)}")
            return _report(outcome, folder)
        finally:
            self._running.pop(job.id, None)
            del self._tasks[job.id]

    async def _outcome(self, request: JobRequest) -> Outcome:
        try:
            job = messages.with_own_secrets(request.job)
        except KeyError as name:
            fix = f"An agent's `env` is not sent to workers. Set {name} where `tfdflow worker` starts."
            fault = Fault(kind="unusable", text=f"the variable {name} is not set", fix=fix)
            outcome = Outcome(commit=request.job.commit, answer=Answer(fault=fault))
        else:
            self._running[job.id] = job  # so that `_read` masks the values of its `env`
            await run_sync(self._transfer.receive, request.brings)
            outcome = await self._local.run(job)
            await self._local.release(job.id)
        if (found := outcome.answer.fault) and found.kind == "unusable":
            fault = found.model_copy(update={"text": f"on {self._info.name}, {found.text}"})
            answer = outcome.answer.model_copy(update={"reply": None, "fault": fault})
            return outcome.model_copy(update={"answer": answer})
        return outcome

    async def _end(self, message: dict[str, Any]) -> Data:
        request = EndRequest.model_validate(message)
        await self._local.cancel(request.job)
        if request.discard:
            if task := self._tasks.get(request.job):
                await asyncio.wait([task])
            await self._local.release(request.job)
            await run_sync(self._transfer.remove, [request.discard])
            self._say(f"{request.job}: given up, as it went to another worker")
        return Data()

    async def _read(self, message: dict[str, Any]) -> Data:
        request = ReadRequest.model_validate(message)
        job = self._running.get(request.job) or Job(id=request.job, access="read", commit="", seconds=0)
        return await run_sync(output.read_chunk, self._sidecar.job(request.job), request, self._local.secrets(job))


def _activity(name: str, handler: Callable[[Any], Awaitable[Data]]) -> Callable[..., Any]:
    @activity.defn(name=name)
    async def perform(message: dict[str, Any]) -> dict[str, Any]:
        try:
            return (await handler(message)).model_dump()
        except (UserError, OSError) as error:
            words = error.cause if isinstance(error, UserError) else str(error)
            raise ApplicationError(messages.masked(words), non_retryable=True) from None

    return perform


def _in_a_word(outcome: Outcome) -> str:
    if outcome.answer.fault:
        return outcome.answer.fault.kind
    return "failed" if outcome.failed else "done"


def _report(outcome: Outcome, folder: Path) -> JobReport:
    outcome = outcome.model_copy(update={"changed": (), "dropped": outcome.dropped[:_MAX_DROPPED]})
    tails, whole = output.tails(folder)
    if messages.fits(report := JobReport(outcome=outcome, tails=tails, whole=whole)):
        return report
    if not messages.fits(outcome):
        outcome = outcome.with_fault("unreadable", "the reply is too long; keep it under 1 MB")
    return JobReport(outcome=outcome, whole=False)
