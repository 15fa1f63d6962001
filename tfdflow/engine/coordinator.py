"""A run's coordinator: the process that holds the run's lock, sets its loop going, hears signals and ends the run."""

import signal
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import anyio
import structlog

from tfdflow.engine.assembly import assemble
from tfdflow.engine.background import Background
from tfdflow.engine.checkout_watch import CheckoutWatch
from tfdflow.engine.hooks import Features, LiveRun
from tfdflow.engine.loop import Loop
from tfdflow.engine.notices import Notices
from tfdflow.engine.open_jobs import open_jobs
from tfdflow.engine.site import Site, open_executor
from tfdflow.jobs.executor import Executor
from tfdflow.jobs.processes import Processes
from tfdflow.model import events
from tfdflow.model.errors import UserError
from tfdflow.rules.scheduler.ending import RunEnding
from tfdflow.rules.scheduler.state import BAD_ENVIRONMENT
from tfdflow.sidecar import reserve
from tfdflow.sidecar.database import DatabaseError, StorageError
from tfdflow.sidecar.stored_run import StoredRun

_AFTER_A_SYSTEM_ERROR = "The run is paused. Mend that (`tfdflow gc` frees disk), then run `tfdflow resume`."

log = structlog.get_logger()


@dataclass
class Coordinator:
    site: Site
    stored: StoredRun
    processes: Processes
    features: Features
    orders_after: int
    """Where the journal ended when the run's lock was taken. The operator's later orders are for this coordinator."""
    wait: bool
    """Stay alive while work waits for the operator."""
    show: Callable[[events.Event], None]
    redraw: Callable[[], None]

    async def coordinate(self) -> RunEnding:
        sidecar = self.stored.database.sidecar
        reserve.hold(sidecar)
        try:
            with _logging_to(sidecar.run(self.stored.run) / "diagnostics.jsonl", self.stored.run):
                return await self._with_an_executor()
        except* (OSError, StorageError) as group:
            reserve.spend(sidecar)
            error = UserError(f"the system says: {_first(group)}", _AFTER_A_SYSTEM_ERROR)
            with suppress(OSError, DatabaseError):
                self.stored.journal.append(events.RunChanged(state="paused", reason=str(error)))
            raise error from None

    async def _with_an_executor(self) -> RunEnding:
        site, stored = self.site, self.stored

        def note(text: str) -> None:
            stored.record(events.Noted(text=text))

        async with AsyncExitStack() as stack:
            try:
                config = stored.settings.config
                executor = await open_executor(stack, config, site.checkout, site.clone, self.processes, note)
            except UserError as error:
                return self._record(RunEnding(BAD_ENVIRONMENT, "paused", str(error)))
            try:
                return await self._drive(executor)
            except BaseExceptionGroup as group:
                log.error("crashed", exc_info=True)
                raise _first(group) from None

    async def _drive(self, executor: Executor) -> RunEnding:
        stored = self.stored
        async with anyio.create_task_group() as group:
            live = assemble(self.site, stored, executor, Background(group), self.processes, self.features.step_hooks)
            group.start_soon(_hear_signals, live)
            await executor.release_all(stored.run, but=open_jobs(stored))
            live.run.queue.reattach(stored.journal.open_gates())
            run_hooks = [make(live) for make in (CheckoutWatch, Notices, *self.features.run_hooks)]
            loop = Loop(
                live, run_hooks, source_read_at=self.site.read_at, wait=self.wait, show=self.show, redraw=self.redraw
            )
            orders = stored.journal.orders_since(self.orders_after)
            try:
                ending = await loop.drive(events.OperatorAsked.model_validate({"to": order}) for order in orders)
            finally:
                live.run.queue.tip.unlock()
            group.cancel_scope.cancel()
        self._record(ending)
        for hooks in run_hooks:
            await hooks.end(ending.reason)
        self._show_the_rest()
        return ending

    def _record(self, ending: RunEnding) -> RunEnding:
        log.info("end the run", status=ending.status, cause=ending.reason or "all selected work is done")
        self.stored.record(events.RunChanged(state=ending.state, reason=ending.reason))
        self._show_the_rest()
        return ending

    def _show_the_rest(self) -> None:
        while self.stored.news:
            self.show(self.stored.news.popleft())


async def _hear_signals(live: LiveRun) -> None:
    """The first Ctrl-C lets the jobs under way finish, and the second ends them."""
    with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, signal.SIGHUP) as signals:
        was_told = False
        async for number in signals:
            if number != signal.SIGHUP:  # a run outlives its terminal
                now = number == signal.SIGTERM or was_told or live.schedule.halt is not None
                live.run.record(events.OperatorAsked(to="stop now" if now else "stop"))
                was_told = True


@contextmanager
def _logging_to(path: Path, run: str) -> Iterator[None]:
    with path.open("a") as file, structlog.contextvars.bound_contextvars(run=run):
        structlog.configure(
            [
                structlog.contextvars.merge_contextvars,
                structlog.processors.TimeStamper("iso"),
                structlog.processors.format_exc_info,
                structlog.processors.JSONRenderer(),
            ],
            logger_factory=structlog.WriteLoggerFactory(file),
        )
        yield


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
