"""Judging each path that a builder changed, before it is committed."""

import os
import posixpath
from collections.abc import Iterator, Sequence
from pathlib import Path

from tfdflow.jobs.edits import litter
from tfdflow.jobs.edits.leaks import leaks_in
from tfdflow.jobs.secrets import Secrets
from tfdflow.jobs.workspace import Site, files_to_copy
from tfdflow.model.globs import literal, matching
from tfdflow.model.jobs import Job
from tfdflow.model.text import one_line

LARGEST_FILE = 50_000_000
"""GitHub warns from this size, and refuses a push at twice that."""
_SEARCH = ("grep", "--text", "--no-color", "--no-line-number", "--no-column", "-h", "-o", "-F", "-f", "-")


class Screening:
    def __init__(self, job: Job, site: Site, secrets: Secrets, placeholders: Sequence[str]) -> None:
        self._job, self._site, self._secrets, self._placeholders = job, site, secrets, placeholders
        self._root, self._git, self._furniture = site.worktree.path, site.worktree.git, site.furniture
        self.forbidden: list[str] = []
        """Off limits, or outside its scope."""
        self.litter: list[str] = []
        self.refused: dict[str, str] = {}
        """Each path that may not land, with what the builder is told."""
        self.leaking: dict[str, str] = {}
        """The same for files that hold a secret. The builder gets these back as they are."""

    def unwanted(self, changes: dict[str, str]) -> set[str]:
        job = self._job
        added = {path for path, change in changes.items() if change == "A"}
        empty = [path for path in added.intersection(self._placeholders) if not (self._root / path).lstat().st_size]
        dropped = {*empty, *matching([*map(literal, self._furniture)], added)}
        dropped |= self._litter(added - dropped)
        outside = changes.keys() - matching(job.scope, changes) if job.scope else set()
        self.forbidden = sorted({*matching(job.off_limits, changes), *(outside - dropped)})
        dropped.update(self.forbidden)
        written = sorted(path for path, change in changes.items() if change != "D" and path not in dropped)
        self.refused = {path: why for path in written if (why := self._why_refused(path))}
        self.leaking = self._leaking([path for path in written if path not in self.refused])
        return {*dropped, *self.refused, *self.leaking}

    def _litter(self, added: set[str]) -> set[str]:
        """A project that commits such a folder already means to."""
        found = litter.litter_among(added - litter.named_by(self._job.planned))
        self.litter = sorted(place for place in set(found.values()) if not self._is_committed(place))
        places = set(self.litter)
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
            now, before = (int(self._git.ask("cat-file", "-s", f"{at}:{path}") or 0) for at in (":0", self._job.commit))
            if now > LARGEST_FILE >= before:
                return (
                    f"it has {now / 1e6:,.0f} MB, and no new file may have over {LARGEST_FILE / 1e6:.0f} MB outside LFS"
                )
        return None

    def _is_inside(self, link: Path) -> bool:
        """Through any further links. One into what `setup` made is the project's own, wherever that leads."""
        first = os.path.relpath(os.path.normpath(link.parent / link.readlink()), self._root)
        is_furniture = bool(matching([*map(literal, self._furniture)], [first]))
        return is_furniture or Path(os.path.realpath(link)).is_relative_to(self._root.resolve())

    def _leaking(self, paths: list[str]) -> dict[str, str]:
        copies, suspects = self._copied_files(), {}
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
            if places := dict.fromkeys(f"line {n} holds {leak.what}" for leak, n in seen if leak.text not in public):
                found[path] = one_line(", ".join(places), 600)
        return {path: why for path, why in found.items() if not self._is_encrypted(path)}

    def _copied_files(self) -> dict[bytes, str]:
        checkout = self._site.checkout
        files = {name: checkout / name for name in files_to_copy(checkout, self._job.workspace.copied) if checkout}
        return {
            file.read_bytes(): name for name, file in files.items() if file.is_file() and 0 < file.stat().st_size < 1e6
        }

    def _is_public(self, data: bytes) -> bool:
        """As a `.env` is that was copied from the committed example and never changed."""
        return self._git("hash-object", "--stdin", stdin=data) in self._git("ls-tree", "-r", self._job.commit)

    def _public(self, texts: set[str]) -> set[str]:
        """Those that the repository holds already."""
        if not texts:
            return set()
        wanted = os.fsencode("\n".join(texts))
        return set(os.fsdecode(self._git.attempt(*_SEARCH, self._job.commit, stdin=wanted).out).splitlines())

    def _is_encrypted(self, path: str) -> bool:
        return "git-crypt" in self._git("check-attr", "-z", "filter", "--", path).split("\0")[2]

    def ignored_source(self) -> list[str]:
        """What this job wrote that an ignore rule keeps out of the commit, and that looks like part of the work."""
        job = self._job
        fresh = {path for path in self._ignored() if (self._root / path).lstat().st_ctime_ns >= self._site.began_ns}
        fresh.difference_update(matching([*map(literal, self._furniture), *job.off_limits], fresh))
        if job.scope:
            fresh = set(matching(job.scope, fresh))
        return litter.source_among(fresh, self._git.fields("ls-files", "-z"), job.planned) if fresh else []

    def _ignored(self) -> Iterator[str]:
        """Without looking into folders of packages or output, which may hold a hundred thousand files."""

        def is_skipped(folder: Path) -> bool:
            path = folder.relative_to(self._root).as_posix()
            has_a_mark = any((folder / mark).exists() for mark in (".git", *litter.MARKS_OF_A_TOOL_FOLDER))
            return has_a_mark or f"{path}/" in self._furniture or litter.is_output(path, self._job.planned)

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
