"""A live run on the terminal."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from tfdflow.model.events import Event
from tfdflow.model.text import printable
from tfdflow.sidecar.database import Database


@contextmanager
def progress(database: Database, run: str) -> Iterator[tuple[Callable[[Event], None], Callable[[], None]]]:
    """Gives a listener for events and a function to call a few times a second."""

    def show(event: Event) -> None:
        if words := event.describe():
            with suppress(OSError):  # a run outlives its terminal
                print(printable(f"{time.strftime('%H:%M:%S')} {event.task} {words.splitlines()[0]}"), flush=True)

    yield show, lambda: None
