"""Virtual time, and the trace of what happened in it."""

import heapq
from collections.abc import Callable
from itertools import count


class Clock:
    def __init__(self, *, tracing: bool) -> None:
        self.now = 1.0
        self.trace: list[str] | None = [] if tracing else None
        self._due: list[tuple[float, int, Callable[[], None]]] = []
        self._order = count()

    def after(self, seconds: float, action: Callable[[], None] = lambda: None) -> None:
        heapq.heappush(self._due, (self.now + seconds, next(self._order), action))

    def advance(self) -> bool:
        """Jump to the next thing that is due, and do it. False if nothing ever will be."""
        if not self._due:
            return False
        self.now, _, action = heapq.heappop(self._due)
        action()
        return True

    def say(self, who: str, what: object) -> None:
        if self.trace is not None:
            self.trace.append(f"{self.now:9.2f}  {who:<9} {what}")
