"""Commits travel between machines through a git remote, under refs that no clone or fetch takes by default."""

import hashlib
import re
import time
from collections.abc import Callable, Collection
from contextlib import suppress

from tfdflow.model.backoff import backoff
from tfdflow.model.jobs import Job
from tfdflow.repo import lfs
from tfdflow.repo.clone import NETWORK_SECONDS, Clone
from tfdflow.repo.git import GitError

NAMESPACE = "refs/tfdflow/jobs"
_ATTEMPTS = 3
_REFS_PER_PUSH = 200


def project_of(url: str) -> str:
    """Machines spell one repository's URL differently, but agree on its last word."""
    return re.split(r"[/:]", url.rstrip("/").removesuffix("/.git"))[-1].removesuffix(".git")


def ref_of(job: str, leaf: str = "") -> str:
    """The job's id is hashed, because a task's id may hold characters that a ref cannot."""
    return f"{NAMESPACE}/{job.partition('/')[0]}/{hashlib.sha256(job.encode()).hexdigest()[:16]}/{leaf}"


class CommitTransfer:
    """Pushes commits to the remote and fetches them from it. Every method blocks."""

    def __init__(self, clone: Clone, url: str) -> None:
        self._clone = clone
        self._url = url
        self._last_sent = ""

    def send_inputs(self, job: Job, ref: str) -> None:
        """The ends of a diff need not be among the commit's ancestors, so one more commit ties them together."""
        commit = job.commit
        clone = self._clone
        if others := {end for diff in job.diffs.values() for end in (diff.old, diff.new)} - {commit}:
            commit = clone.commit(clone.tree(commit), commit, *sorted(others), message="Carry a job's commits")
        self.send(commit, ref, since=self._last_sent)
        self._last_sent = job.commit

    def send(self, commit: str, ref: str, since: str) -> None:
        """`since` is a commit whose LFS objects the remote has already."""

        def push() -> None:
            if words := self._clone.push_lfs(self._url, commit, ref, since):
                raise GitError("lfs push", words)
            self._push(f"+{commit}:{ref}")

        _retrying(push)

    def receive(self, ref: str) -> str:
        return _retrying(lambda: self._clone.fetch(self._url, ref))

    def receive_lfs(self, commit: str) -> None:
        """Fetch a commit's LFS objects. A checkout would do so, but the coordinator lands commits without one."""
        git = self._clone.git
        if (self._clone.sidecar.clone / lfs.STORE).exists() or b"=lfs" in (git.read(commit, ".gitattributes") or b""):
            _retrying(lambda: git("lfs", "fetch", self._url, commit, seconds=NETWORK_SECONDS))

    def refs(self, run: str) -> list[str]:
        return self._clone.git("ls-remote", "--", self._url, f"{NAMESPACE}/{run}/*", seconds=60).split()[1::2]

    def remove(self, refs: Collection[str]) -> None:
        deletions = [f":{ref}" for ref in refs]
        for first in range(0, len(deletions), _REFS_PER_PUSH):
            self._push(*deletions[first : first + _REFS_PER_PUSH])

    def _push(self, *refspecs: str) -> None:
        options = ("--quiet", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
        self._clone.git("push", *options, "--", self._url, *refspecs, seconds=NETWORK_SECONDS)


def _retrying[T](transfer: Callable[[], T]) -> T:
    for failures in range(1, _ATTEMPTS):
        with suppress(GitError):
            return transfer()
        time.sleep(backoff(failures, first=1, longest=2))
    return transfer()
