"""Changing the files in a team's folder safely: under its lock, durably, and never through a link."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tfdflow.model.errors import UserError


def inside(root: Path, relative: str) -> Path:
    """`root / relative`, provided that no step is a link or `..`."""
    path = root
    for part in relative.split("/"):
        path /= part
        if part in ("", "..") or path.is_symlink():
            raise UserError(f"{path} is a link or leaves {root}", "Keep a team's files as plain files in its folder.")
    return path


def save(root: Path, relative: str, text: str) -> None:
    """Replace one file durably. The caller holds the lock, so one draft name is enough."""
    path = inside(root, relative)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(".draft")
    draft.unlink(missing_ok=True)
    with draft.open("xb") as file:
        file.write(text.encode())
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    with _opened(path.parent) as descriptor:
        os.fsync(descriptor)


@contextmanager
def locked(folder: Path, mode: int = fcntl.LOCK_EX) -> Iterator[None]:
    with _opened(folder) as descriptor:
        fcntl.flock(descriptor, mode)
        yield


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
