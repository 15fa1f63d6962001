"""Kernel file locks. They hold across processes and die with their holder, so none is ever stale."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def take(path: Path, *, wait: bool = False, shared: bool = False) -> int | None:
    """The descriptor that holds the lock, or None if someone else does. Closing it lets go."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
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
    if not path.exists():
        return True
    descriptor = take(path, wait=wait, shared=True)
    if descriptor is not None:
        os.close(descriptor)
    return descriptor is not None
