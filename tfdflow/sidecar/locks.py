"""Kernel file locks. They hold across processes and die with their holder, so none is ever stale."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def take(path: Path, *, wait: bool = False, shared: bool = False) -> int | None:
    """The descriptor that holds the lock, or None if someone else does. Closing it lets go."""
    mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    if not wait:
        mode |= fcntl.LOCK_NB
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, mode)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


@contextmanager
def held(path: Path) -> Iterator[None]:
    descriptor = take(path, wait=True)
    assert descriptor is not None
    try:
        yield
    finally:
        os.close(descriptor)


def is_free(path: Path, *, wait: bool = False) -> bool:
    """With `wait`, it returns once the lock is free."""
    if not path.exists():
        return True
    # Shared, so that two processes which ask at once do not take each other for the holder.
    descriptor = take(path, wait=wait, shared=True)
    if descriptor is None:
        return False
    os.close(descriptor)
    return True
