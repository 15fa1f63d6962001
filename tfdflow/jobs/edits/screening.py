"""Judging each path that a builder changed, before it is committed."""

import os
import posixpath
from collections.abc import Iterator, Sequence
from pathlib import Path

from tfdflow.jobs.edits import tool_output
from tfdflow.jobs.edits.leaks import leaks_in
from tfdflow.jobs.secrets import Secrets
from tfdflow.jobs.workspace import JobWorkspace, copied_files
from tfdflow.model.globs import literal, matching
from tfdflow.model.jobs import Job
from tfdflow.model.text import one_line

LARGEST_FILE = 50_000_000
"""GitHub warns from this size, and refuses a push at twice that."""
_SEARCH = ("grep", "--text", "--no-color", "--no-line-number", "--no-column", "-h", "-o", "-F", "-f", "-")


class Screening:
    def __init__(self, job: Job, workspace: JobWorkspace, secrets: Secrets, placeholders: Sequence[str]) -> None:
        self._job = job
        self._workspace = workspace
        self._secrets = secrets
        self._placeholders = placeholders
        self._root = workspace.worktree.path
        self._git = workspace.worktree.git
        self._setup_files = workspace.setup_files
        self._setup_globs = [literal(path) for path in self._setup_files]
        self.forbidden: list[str] = []
        """The paths that are off limits, or outside the job's scope."""
        self.tool_output: list[str] = []
        """The files and folders that a tool made, such as `node_modules/`."""
        self.refused: dict[str, str] = {}
        """Each path that may not land, with what the builder is told."""
        self.leaking: dict[str, str] = {}
        """The same for files that hold a secret. The builder gets these back as they are."""

    def unwanted(self, changes: dict[str, str]) -> set[str]:
        """The changed paths to leave out of the commit. The attributes above then say why."""
        job = self._job
        added = {path for path, change in changes.items() if change == "A"}
        empty = [path for path in added.intersection(self._placeholders) if not (self._root / path).lstat().st_size]
        dropped = {*empty, *matching(self._setup_globs, added)}
        dropped |= self._made_by_tools(added - dropped)
        outside = changes.keys() - matching(job.scope, changes) if job.scope else set()
        self.forbidden = sorted({*matching(job.off_limits, changes), *(outside - dropped)})
        dropped.update(self.forbidden)
        written = sorted(path for path, change in changes.items() if change != "D" and path not in dropped)
        self.refused = {path: why for path in written if (why := self._why_refused(path))}
        self.leaking = self._leaking([path for path in written if path not in self.refused])
        return {*dropped, *self.refused, *self.leaking}

    def _made_by_tools(self, added: set[str]) -> set[str]:
        """A tool's folder that the project has already committed is there on purpose, so its files are kept."""
        found = tool_output.made_by_tools(added - tool_output.named_by(self._job.planned))
        self.tool_output = sorted(place for place in set(found.values()) if not self._is_committed(place))
        places = set(self.tool_output)
        return {path for path, place in found.items() if place in places}

    def _is_committed(self, place: str) -> bool:
        return place.endswith("/") and self._git.ask("cat-file", "-e", f"{self._job.commit}:{place[:-1]}") is not None

    def _why_refused(self, path: str) -> str | None:
        file = self._root / path
        if file.is_symlink():
            target = str(file.readlink())
            reaches = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
            if reaches.split("/")[0] in ("", "..", ".git") or not self._is_inside(file):
                return f"it is a symbolic link to {one_line(target)}, which is outside the repository"
        elif file.is_file() and file.stat().st_size > LARGEST_FILE:
            # What counts is the blob, which under LFS is a pointer.
            now = self._blob_size(f":0:{path}")
            before = self._blob_size(f"{self._job.commit}:{path}")
            if now > LARGEST_FILE >= before:
                return (
                    f"it has {now / 1e6:,.0f} MB, and no new file may have over {LARGEST_FILE / 1e6:.0f} MB outside LFS"
                )
        return None

    def _blob_size(self, name: str) -> int:
        return int(self._git.ask("cat-file", "-s", name) or 0)

    def _is_inside(self, link: Path) -> bool:
        """Whether a link ends in the worktree. One that points into what `setup` made is allowed, wherever it ends."""
        first = os.path.relpath(os.path.normpath(link.parent / link.readlink()), self._root)
        is_set_up = bool(matching(self._setup_globs, [first]))
        return is_set_up or Path(os.path.realpath(link)).is_relative_to(self._root.resolve())

    def _leaking(self, paths: list[str]) -> dict[str, str]:
        copies = self._copied_files()
        suspects = {}
        found = {}
        for path in paths:
            file = self._root / path
            if file.is_symlink() or not file.is_file() or file.stat().st_size > LARGEST_FILE:
                continue
            data = file.read_bytes()
            text = os.fsdecode(data)
            if leaks := leaks_in(text, self._secrets):
                suspects[path] = [(leak, text.count("\n", 0, leak.at) + 1) for leak in leaks[:100]]
            if (original := copies.get(data)) and not self._is_public(data):
                found[path] = f"it is a copy of {original}, which is private to this machine"
        public = self._public({leak.text for leaks in suspects.values() for leak, _ in leaks})
        for path, seen in suspects.items():
            places = [f"line {line} holds {leak.what}" for leak, line in seen if leak.text not in public]
            if places:
                found[path] = one_line(", ".join(dict.fromkeys(places)), 600)
        return {path: why for path, why in found.items() if not self._is_encrypted(path)}

    def _copied_files(self) -> dict[bytes, str]:
        """The name of each file that `copy` brought, by its content."""
        files = copied_files(self._workspace.checkout, self._job.workspace.copied)
        return {
            file.read_bytes(): name for name, file in files.items() if file.is_file() and 0 < file.stat().st_size < 1e6
        }

    def _is_public(self, data: bytes) -> bool:
        """Whether the repository has a file with this content, as when `.env` is an unchanged `.env.example`."""
        return self._git("hash-object", "--stdin", stdin=data) in self._git("ls-tree", "-r", self._job.commit)

    def _public(self, texts: set[str]) -> set[str]:
        """The texts that the repository holds already, so that committing them reveals nothing."""
        if not texts:
            return set()
        wanted = os.fsencode("\n".join(texts))
        return set(os.fsdecode(self._git.attempt(*_SEARCH, self._job.commit, stdin=wanted).out).splitlines())

    def _is_encrypted(self, path: str) -> bool:
        return "git-crypt" in self._git("check-attr", "-z", "filter", "--", path).split("\0")[2]

    def ignored_source(self) -> list[str]:
        """What this job wrote that an ignore rule keeps out of the commit, and that looks like part of the work."""
        job = self._job
        fresh = {
            path for path in self._ignored() if (self._root / path).lstat().st_ctime_ns >= self._workspace.began_ns
        }
        fresh.difference_update(matching([*self._setup_globs, *job.off_limits], fresh))
        if job.scope:
            fresh = set(matching(job.scope, fresh))
        return tool_output.likely_source(fresh, self._git.fields("ls-files", "-z"), job.planned) if fresh else []

    def _ignored(self) -> Iterator[str]:
        """The ignored files, except in folders of packages or output, which may hold a hundred thousand."""

        def is_skipped(folder: Path) -> bool:
            path = folder.relative_to(self._root).as_posix()
            has_a_mark = any((folder / mark).exists() for mark in (".git", *tool_output.MARKS_OF_A_TOOL_FOLDER))
            return has_a_mark or f"{path}/" in self._setup_files or tool_output.is_output(path, self._job.planned)

        entries = self._git.fields("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        walked = None  # git may list what is in a folder after the folder itself
        for entry in entries:
            if walked and entry.startswith(walked):
                continue
            if not entry.endswith("/"):
                yield entry
                continue
            walked = entry
            if not is_skipped(self._root / entry):
                for folder, folders, files in (self._root / entry).walk():
                    folders[:] = [name for name in folders if not is_skipped(folder / name)]
                    yield from ((folder / name).relative_to(self._root).as_posix() for name in files)
