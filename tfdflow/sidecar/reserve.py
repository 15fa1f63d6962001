"""A few megabytes held back, so that on a full disk a run can still record why it pauses, and `gc` can start."""

import os
from contextlib import suppress

from tfdflow.sidecar.layout import Sidecar

_BYTES = 2_000_000
_NAME = "reserve"


def hold(sidecar: Sidecar) -> None:
    with suppress(OSError), (sidecar.root / _NAME).open("xb") as file:
        file.write(os.urandom(_BYTES))  # a compressing file system would not store zeros


def spend(sidecar: Sidecar) -> None:
    """Give the space back to the disk."""
    with suppress(OSError):
        (sidecar.root / _NAME).unlink()
