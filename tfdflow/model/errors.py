"""The errors that users are meant to see. Within a run, the type says how far one reaches."""

import errno
import os
import re

_NETWORK_TROUBLE = re.compile(
    r"(?i)could not resolve|connection (refused|reset|closed|timed out)|timed out after|network is unreachable"
    r"|failed to connect|couldn't connect|returned error: 5\d\d|temporary failure"
)
_MACHINE_TROUBLE = (errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.EROFS, errno.EMFILE, errno.ENFILE, errno.ENOMEM)


class UserError(Exception):
    """Bad input or environment: printed as the cause, then the fix, with exit status 2."""

    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.fix = fix

    def __str__(self) -> str:
        return f"{self.cause}\n{self.fix}" if self.fix else self.cause


class TaskFault(UserError):
    """Comes from one task's files, or from something that only it needs. It stops that task and no other."""


class RunFault(UserError):
    """Every task would meet it: the disk, the base, the target. The run pauses, and can be resumed.

    A run takes any `UserError` that is no `TaskFault` in the same way, since a task is never blamed on a guess.
    """


class Unreachable(RunFault):
    """A remote does not answer, which may pass by itself."""


def is_network_trouble(words: str) -> bool:
    return bool(_NETWORK_TROUBLE.search(words))


def is_machine_trouble(words: str) -> bool:
    return any(os.strerror(number) in words for number in _MACHINE_TROUBLE)


def fault_in_files(what: str, error: UserError | OSError) -> TaskFault | RunFault:
    """For an error met while handling a task's own files, which is the task's unless the machine is the cause."""
    words = error.cause if isinstance(error, UserError) else str(error)
    if is_network_trouble(words) or is_machine_trouble(words):
        return RunFault(f"{what}: {words}", "The run is paused. Mend that, then run `tfdflow resume`.")
    return TaskFault(f"{what}: {words}")
