"""Git LFS keeps its objects outside git's own store, so no fetch between two local repositories carries them."""

import os
import shutil
from pathlib import Path

STORE = "lfs/objects"


def share_objects(source: Path, destination: Path) -> None:
    """Give one git folder the LFS objects of another. They never change, so a hard link will do."""
    for stored in (source / STORE).glob("??/??/*"):
        copy = destination / stored.relative_to(source)
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            try:
                copy.hardlink_to(stored)
            except OSError:  # another file system
                draft = copy.with_name(f".{os.getpid()}")
                shutil.copyfile(stored, draft)
                draft.replace(copy)
