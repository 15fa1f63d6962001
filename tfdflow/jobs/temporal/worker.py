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
from tfdflow.jobs.temporal.courier import Courier
from tfdflow.jobs.temporal.messages import Card, Ending, Order, Reading, Report
from tfdflow.model.base import Data
from tfdflow.model.calls import Answer, Fault
from tfdflow.model.errors import UserError
from tfdflow.model.jobs import Job, Outcome
from tfdflow.sidecar.files import remove_tree

KEEP_SECONDS = 14 * 86400
"""How long a run's logs stay after its last job here."""
NAMESAKE_SECONDS = 5
"""Short, since a restarted worker must be back before its jobs are moved."""
_MAX_DROPPED = 200


class Worker:
    def __init__(self, card: Card, local: LocalExecutor, courier: Courier, say: Callable[[str], None]) -> None:
        self._card, self._local, self._courier, self._say = card, local, courier, say
        self._sidecar = local.clone.sidecar
        self._tasks: dict[str, asyncio.Task[Report]] = {}
        self._at_work: dict[str, Job] = {}
        self._leaving = False

    async def serve(self, cluster: Cluster) -> None:
        """Until a signal. The first SIGINT lets the jobs finish; a second, or SIGTERM, ends them and keeps edits."""
        card = self._card
        with anyio.move_on_after(NAMESAKE_SECONDS):
            if card.name in await cluster.listed() and await cluster.hello(card.name):
                raise UserError(f"a worker called {card.name} is running already", "Give this one another --name.")
        handlers = {messages.HELLO: self._hello, messages.RUN: self._run, messages.END: self._end}
        activities = [_activity(name, handler) for name, handler in (handlers | {messages.READ: self._read}).items()]
        async with AsyncExitStack() as stack:
            signals = stack.enter_context(anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM))
            for queue in (cluster.queue_of(card.name), cluster.lobby):
                poller = Poller(
                    cluster.client,
                    task_queue=queue,
                    activities=activities,
                    identity=card.name,
                    max_concurrent_activities=100 + card.slots,  # a full worker must still hear a cancellation
                    max_heartbeat_throttle_interval=timedelta(seconds=0.5),
                    graceful_shutdown_timeout=timedelta(seconds=10),
                )
                await stack.enter_async_context(poller)
            self._say(f"worker {card.name} is ready in the queue '{cluster.project}', for: {', '.join(card.labels)}")
            async with anyio.create_task_group() as group:
                group.start_soon(self._tidy)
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

    async def _tidy(self) -> None:
        while True:
            for run in (self._sidecar.root / "runs").iterdir():
                touched = max(path.stat().st_mtime for path in (run, *run.glob("jobs/*")))
                if time.time() - touched > KEEP_SECONDS:
                    await self._local.release_all(run.name, but=())
                    await run_sync(remove_tree, run)
            await anyio.sleep(3600)

    async def _hello(self, _: object) -> Card:
        if self._leaving:
            raise ApplicationError("it is leaving", type=messages.DECLINED)
        return self._card

    async def _run(self, message: dict[str, Any]) -> Report:
        if message["version"] != self._card.version:
            raise ApplicationError("it runs another version", type=messages.DECLINED)
        order = Order.model_validate(message)
        if not (task := self._tasks.get(order.job.id)):
            await self._hello(None)
            task = self._tasks[order.job.id] = asyncio.create_task(self._perform(order))
        silence = activity.info().heartbeat_timeout
        assert silence
        while not task.done():
            activity.heartbeat()
            await asyncio.wait([task], timeout=silence.total_seconds() / 5)
        return task.result().model_copy(update={"leaving": self._leaving})

    async def _perform(self, order: Order) -> Report:
        job, folder = order.job, self._sidecar.job(order.job.id)
        try:
            # A coordinator counts only its own jobs, so with two of them a job may have to wait here.
            while len(self._at_work) >= self._card.slots and not (folder / CANCELLED).exists():
                await anyio.sleep(0.1)
            self._at_work[job.id] = job
            self._say(f"{job.id}: started")
            outcome = await self._outcome(order)
            if outcome.commit != job.commit:
                await run_sync(self._courier.send, outcome.commit, order.returns, job.commit)
            fault = outcome.answer.fault
            self._say(f"{job.id}: {fault.kind if fault else 'failed' if outcome.failed else 'done'}")
            return _report(outcome, folder)
        finally:
            self._at_work.pop(job.id, None)
            del self._tasks[job.id]

    async def _outcome(self, order: Order) -> Outcome:
        try:
            job = self._at_work[order.job.id] = messages.with_own_secrets(order.job)
        except KeyError as name:
            fix = f"An agent's `env` is not sent to workers. Set {name} where `tfdflow worker` starts."
            fault = Fault(kind="unusable", text=f"the variable {name} is not set", fix=fix)
            outcome = Outcome(commit=order.job.commit, answer=Answer(fault=fault))
        else:
            await run_sync(self._courier.receive, order.brings)
            outcome = await self._local.run(job)
            await self._local.release(job.id)
        if (found := outcome.answer.fault) and found.kind == "unusable":
            return _with_fault(outcome, found.model_copy(update={"text": f"on {self._card.name}, {found.text}"}))
        return outcome

    async def _end(self, message: dict[str, Any]) -> Data:
        ending = Ending.model_validate(message)
        await self._local.cancel(ending.job)
        if ending.discard:
            if task := self._tasks.get(ending.job):
                await asyncio.wait([task])
            await self._local.release(ending.job)
            await run_sync(self._courier.remove, [ending.discard])
            self._say(f"{ending.job}: given up, as it went to another worker")
        return Data()

    async def _read(self, message: dict[str, Any]) -> Data:
        reading = Reading.model_validate(message)
        job = self._at_work.get(reading.job) or Job(id=reading.job, access="read", commit="", seconds=0)
        return await run_sync(output.read_piece, self._sidecar.job(reading.job), reading, self._local.secrets(job))


def _activity(name: str, handler: Callable[[Any], Awaitable[Data]]) -> Callable[..., Any]:
    @activity.defn(name=name)
    async def perform(message: dict[str, Any]) -> dict[str, Any]:
        try:
            return (await handler(message)).model_dump()
        except (UserError, OSError) as error:
            words = error.cause if isinstance(error, UserError) else str(error)
            raise ApplicationError(messages.masked(words), non_retryable=True) from None

    return perform


def _with_fault(outcome: Outcome, fault: Fault) -> Outcome:
    return outcome.model_copy(update={"answer": outcome.answer.model_copy(update={"reply": None, "fault": fault})})


def _report(outcome: Outcome, folder: Path) -> Report:
    outcome = outcome.model_copy(update={"changed": (), "dropped": outcome.dropped[:_MAX_DROPPED]})
    tails, whole = output.tails(folder)
    if messages.fits(report := Report(outcome=outcome, tails=tails, whole=whole)):
        return report
    if not messages.fits(outcome):
        outcome = _with_fault(outcome, Fault(kind="unreadable", text="the reply is too long; keep it under 1 MB"))
    return Report(outcome=outcome, whole=False)
