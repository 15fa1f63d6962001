"""A project's settings apply even where a sparse checkout leaves them off the disk."""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path

from tfdflow.model.paths import SETTINGS
from tfdflow.repo.git import Git


@cache
def with_sparse_settings(project: Path) -> Path:
    """The project's folder or, if some of its settings are only in git, a temporary one that holds them all."""
    git = Git(project)
    listing = (git.ask("ls-files", "-t", "-z", "--", *SETTINGS) or "").split("\0")
    skipped = [entry.removeprefix("S ") for entry in listing if entry.startswith("S ")]  # git's tag for skip-worktree
    absent = [path for path in skipped if not (project / path).exists()]
    if not absent:
        return project
    folder = Path(tempfile.mkdtemp(prefix="tfdflow-settings-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    for name in SETTINGS:
        if (project / name).exists():
            (folder / name).parent.mkdir(exist_ok=True)
            (project / name).copy(folder / name)
    for path in absent:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(git.raw("cat-file", "blob", f":./{path}"))
    return folder
