"""Keeping what a job does to git from hiding its edits, and from reaching any other job."""

import os
import shutil
import stat
from pathlib import Path

from tfdflow.repo.git import Git

Stamps = list[tuple[str, int, int]]
_COPIED = ("HEAD", "config", "packed-refs", "info", "reftable")
_SHARED = ("objects", "shallow", "lfs")


def make_common_folder(folder: Path, clone: Path) -> None:
    """Git's worktrees share their stash, branches and config, so one job could pop what another has stashed.

    `folder` stands in for the clone as one worktree's common folder, and shares only the objects.
    """
    (folder / "refs").mkdir(parents=True)
    for source in (clone / name for name in _COPIED):
        if source.is_dir():
            shutil.copytree(source, folder / source.name)
        elif source.exists():
            shutil.copyfile(source, folder / source.name)
    (clone / "lfs").mkdir(exist_ok=True)  # LFS cannot make it through a link
    for name in _SHARED:
        (folder / name).symlink_to(os.path.relpath(clone / name, folder))
    # The job's refs do not reach the work of others, so no `git gc` of its own may delete an object.
    with (folder / "config").open("a") as config:
        config.write("[extensions]\n\tpreciousObjects = true\n")


def unhide_files(git: Git) -> None:
    """Clear the flags that make git overlook a tracked file. What a sparse checkout left out is put back."""
    listing = git.raw("ls-files", "-v", "-z").split(b"\0")[:-1]
    if hidden := [entry for entry in listing if entry[:1] not in b"HM"]:
        for flag in ("--no-assume-unchanged", "--no-skip-worktree"):
            git("update-index", flag, "-z", "--stdin", stdin=b"\0".join(entry[2:] for entry in hidden))
        skipped = [entry[2:] for entry in hidden if entry[:1] in b"Ss"]
        if missing := [path for path in skipped if not os.path.lexists(git.folder / os.fsdecode(path))]:
            git("checkout-index", "-z", "--stdin", stdin=b"\0".join(missing))


def stamps(path: Path) -> Stamps:
    """Differs after any write to a file, or within a folder."""
    try:
        own = path.lstat()
    except FileNotFoundError:
        return []
    within = sorted(path.iterdir()) if stat.S_ISDIR(own.st_mode) else []
    return [(path.name, own.st_ino, own.st_ctime_ns), *(stamp for each in within for stamp in stamps(each))]
