"""Work that runs beside the coordinator's loop, and wakes the loop when it ends."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

import anyio
import structlog
from anyio.abc import TaskGroup

from tfdflow.model.errors import UserError

log = structlog.get_logger()


class Background:
    def __init__(self, group: TaskGroup) -> None:
        self.group = group
        self.under_way = 0
        """The run does not end before this is 0."""
        self.error: UserError | None = None
        """The first that was raised. The loop stops the run for it."""
        self._woken = anyio.Event()

    def start(self, work: Callable[..., Awaitable[object]], *args: object) -> None:
        async def counted() -> None:
            with self.stopping_the_run_on_error():
                await work(*args)
            self.under_way -= 1
            self.wake()

        self.under_way += 1
        self.group.start_soon(counted)

    @contextmanager
    def stopping_the_run_on_error(self) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            log.error("stop the run", cause=error.cause, exc_info=True)
            self.error = self.error or error

    def wake(self) -> None:
        self._woken.set()

    async def sleep(self, seconds: float) -> None:
        """For the loop, once it has dealt with all that has happened so far."""
        self._woken = anyio.Event()
        with anyio.move_on_after(seconds):
            await self._woken.wait()
