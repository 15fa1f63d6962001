"""Keeping what a job does to git from hiding its edits, and from reaching any other job."""

import os
import re
import shutil
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from tfdflow.repo.git import Git, Settings
from tfdflow.sidecar.files import remove_tree, write_atomically

type Stamps = list[tuple[str, int, int]]
_COPIED = ("HEAD", "packed-refs", "info")
_SUBMODULE_STATE = ("HEAD", "config", "config.worktree", "packed-refs", "refs", "reftable", "logs", "info", "hooks")
_KEPT = "before-the-job"
KEYS = "git-crypt"
"""Where git-crypt looks for an unlocked repository's keys: in the git folder of the worktree at hand."""
_SHARED = ("objects", "shallow", "lfs")


class ChangeDetector:
    """Shows whether a file or folder has been written to since `remember`.

    It is kept only in memory, so after a restart everything counts as changed: a power cut may have damaged files.
    """

    def __init__(self, path: Path) -> None:
        self._path = str(path)
        self._stamps: Stamps | None = None

    def remember(self) -> None:
        self._stamps = _stamps(self._path)

    def is_unchanged(self) -> bool:
        return self._stamps == _stamps(self._path)


def _stamps(path: str) -> Stamps:
    """The inode and change time of everything under `path`. `pathlib` would cost more than the system calls."""
    try:
        own = os.lstat(path)
    except FileNotFoundError:
        return []
    within = sorted(os.listdir(path)) if stat.S_ISDIR(own.st_mode) else []  # noqa: PTH208
    return [(path, own.st_ino, own.st_ctime_ns), *(stamp for name in within for stamp in _stamps(f"{path}/{name}"))]


class CommonFolder:
    """Git's worktrees share their stash, branches and config, so one job could pop what another has stashed.

    This stands in for the clone as one worktree's common folder, and shares only the objects.
    """

    def __init__(self, admin: Path, clone: Path, settings: Settings) -> None:
        self._admin = admin
        self._clone = clone
        # Without the project's filters, a job's own `git add` would stage a file in clear that must be encrypted.
        self._filters = [(key, value) for key, value in settings if key.startswith("filter.") and key.count(".") > 1]
        self._branches: Mapping[str, str] | None = None
        self.path = admin / "common"
        self._kept_config = admin / "config.set-up"
        self.watch = ChangeDetector(self.path)

    def keep_config(self) -> None:
        """Save the config as it is now, so that `renew` starts from it."""
        with suppress(FileNotFoundError):
            shutil.copyfile(self.path / "config", self._kept_config)

    def has_stash(self) -> bool:
        return (self.path / "logs/refs/stash").exists()

    def renew(self) -> None:
        """Make the folder afresh from the clone, dropping whatever a job did to it."""
        for path in (self.path, self._admin / "config.worktree"):
            remove_tree(path)
        (self.path / "refs").mkdir(parents=True)
        _copy(_COPIED, self._clone, self.path)
        (self._clone / "lfs").mkdir(exist_ok=True)  # LFS cannot create its folder through a dangling link
        for name in _SHARED:
            (self.path / name).symlink_to(os.path.relpath(self._clone / name, self.path))
        self._branches = None
        if (self._clone / KEYS).exists():
            for folder in (self.path, self._admin):
                (folder / KEYS).unlink(missing_ok=True)
                (folder / KEYS).symlink_to(self._clone / KEYS)
        (self.path / "config").write_bytes(self._config() + self._filter_config())
        # Every fetch into the clone reads this file, and fails if it is empty.
        write_atomically(self._admin / "commondir", f"{self.path.name}\n", sync=True)

    def show_only(self, branches: Mapping[str, str]) -> None:
        if branches == self._branches:
            return
        packed = self.path / "packed-refs"
        if self._branches is None and packed.exists():
            packed.write_bytes(re.sub(rb"(?m)^\w+ refs/heads/.*\n", b"", packed.read_bytes()))
        remove_tree(self.path / "refs/heads")
        for name, commit in branches.items():
            ref = self.path / "refs/heads" / name
            ref.parent.mkdir(parents=True, exist_ok=True)
            ref.write_text(f"{commit}\n")
        self._branches = branches

    def _filter_config(self) -> bytes:
        def quoted(text: str) -> str:
            return '"' + re.sub(r'["\\]', r"\\\g<0>", text).replace("\n", "\\n") + '"'

        entries = ((*key.removeprefix("filter.").rsplit(".", 1), value) for key, value in self._filters)
        return os.fsencode(
            "".join(f"[filter {quoted(name)}]\n\t{key} = {quoted(value)}\n" for name, key, value in entries)
        )

    def _config(self) -> bytes:
        if self._kept_config.exists():
            return self._kept_config.read_bytes()
        # The job's refs do not reach the work of others, so no `git gc` of its own may delete an object.
        return (self._clone / "config").read_bytes() + b"[extensions]\n\tpreciousObjects = true\n"


def keep_submodule_state(admin: Path) -> None:
    """A submodule is too slow to clone for each job, so its stash, refs and config are copied, and put back later."""
    for folder in _submodule_folders(admin):
        draft = folder / f"{_KEPT}.draft"
        remove_tree(draft)
        draft.mkdir()
        _copy(_SUBMODULE_STATE, folder, draft)
        remove_tree(folder / _KEPT)
        draft.rename(folder / _KEPT)


def restore_submodule_state(admin: Path) -> None:
    for folder in _submodule_folders(admin):
        if (folder / _KEPT).is_dir():
            for name in _SUBMODULE_STATE:
                remove_tree(folder / name)
            _copy(_SUBMODULE_STATE, folder / _KEPT, folder)


def _submodule_folders(admin: Path) -> Iterator[Path]:
    """The git folder of each submodule, at any depth."""
    for folder, within, files in os.walk(admin / "modules"):
        if "HEAD" in files:
            within[:] = {"modules"}.intersection(within)
            yield Path(folder)


def _copy(names: Iterable[str], source: Path, target: Path) -> None:
    for name in names:
        if (source / name).is_dir():
            shutil.copytree(source / name, target / name, symlinks=True)
        elif (source / name).exists():
            shutil.copyfile(source / name, target / name)


def unhide_files(git: Git) -> None:
    """Clear the flags that make git overlook a tracked file. What a sparse checkout left out is put back."""
    listing = git.raw("ls-files", "-v", "-z").split(b"\0")[:-1]
    # "H" tags an ordinary file and "M" an unmerged one. "S" is skip-worktree, and lower case is assume-unchanged.
    if hidden := [entry for entry in listing if entry[:1] not in b"HM"]:
        for flag in ("--no-assume-unchanged", "--no-skip-worktree"):
            git("update-index", flag, "-z", "--stdin", stdin=b"\0".join(entry[2:] for entry in hidden))
        skipped = [entry[2:] for entry in hidden if entry[:1] in b"Ss"]
        if missing := [path for path in skipped if not os.path.lexists(git.folder / os.fsdecode(path))]:
            git("checkout-index", "-z", "--stdin", stdin=b"\0".join(missing))
