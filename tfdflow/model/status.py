"""A task as reports show it. This imports nothing heavy, so that reports start fast."""

from typing import NamedTuple

OVER = ("landed", "done", "elsewhere", "skipped", "discarded")
"""The statuses of a task for which its run will do nothing more."""


class TaskStatus(NamedTuple):
    status: str
    detail: str = ""
    needs: tuple[str, ...] = ()
    next: str = ""
    """What the operator can do about it, as the arguments of a tfdflow command."""

    @property
    def is_over(self) -> bool:
        return self.status in OVER
