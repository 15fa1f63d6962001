"""The refs that a run advances. Each moves by compare-and-swap from the value last fetched. No push is forced."""

import re
import shlex
from typing import Protocol

from tfdflow.landing.branch.target import BranchTarget
from tfdflow.model.config import Config
from tfdflow.model.errors import RunFault, Unreachable, UserError, is_network_trouble
from tfdflow.repo.checkout import Checkout
from tfdflow.repo.clone import NETWORK_SECONDS, Clone
from tfdflow.repo.git import GitError


class Target(Protocol):
    name: str
    remarks: list[str]

    def fetch(self) -> str:
        """The commit to build on now."""

    def advance(self, commit: str) -> bool:
        """False if someone else moved the ref since the last fetch."""

    def has_landed(self, commit: str, tip: str) -> bool:
        """Whether a move to `commit` got through. `tip` is what was last fetched."""


def remote_error(what: str, words: str) -> UserError:
    kind = Unreachable if is_network_trouble(words) else RunFault
    return kind(f"{what}:\n{words.strip()}", "No work is lost. Mend the cause, then run `tfdflow resume`.")


class PushTarget:
    """The base, on its remote."""

    def __init__(self, clone: Clone, checkout: Checkout, config: Config) -> None:
        assert config.base
        remote = config.remote or checkout.main_remote
        fetch_url, push_url = checkout.url_of(remote), checkout.url_of(remote, pushing=True)
        if not remote or not fetch_url or not push_url:
            fix = 'Add one, name it with `remote` in tfdflow.toml, or set land = "branch".'
            raise UserError(f"{config.base} has no remote to land on", fix)
        self.remote, self.name, self.remarks = remote, f"{remote}/{config.base}", list[str]()
        self._clone, self._base, self._seen = clone, config.base, ""
        self._fetch_url, self.push_url = fetch_url, push_url

    def fetch(self) -> str:
        if not (commit := self.fetch_branch(self._base)):
            push = shlex.join(["git", "push", self.remote, self._base])
            fix = f"Push it with `{push}`, or correct `base` in tfdflow.toml."
            raise RunFault(f"{self.remote} has no branch '{self._base}'", fix)
        self._seen = commit
        return commit

    def has_landed(self, commit: str, tip: str) -> bool:
        return self._clone.git.is_ancestor(commit, tip)

    def fetch_branch(self, branch: str) -> str | None:
        try:
            return self._clone.fetch_branch(self._fetch_url, branch)
        except GitError as error:
            raise remote_error(f"cannot fetch {self.remote}/{branch}", error.words) from None

    def push(self, commit: str, branch: str, expected: str, *, dry_run: bool = False) -> str | None:
        """Move a remote branch if it is at `expected`. Returns git's words if it did not move."""
        ref = f"refs/heads/{branch}"
        if not dry_run and (refusal := self._clone.push_lfs(self.push_url, commit, ref, self._seen)):
            return refusal
        lease = f"--force-with-lease={ref}:{expected}"
        command = (
            "push",
            "--quiet",
            "--no-follow-tags",
            "--recurse-submodules=no",
            lease,
            *(["--dry-run"] if dry_run else []),
        )
        done = self._clone.git.attempt(*command, "--", self.push_url, f"{commit}:{ref}", seconds=NETWORK_SECONDS)
        return (done.err or "git push failed") if done.status else None

    def advance(self, commit: str) -> bool:
        expected = self._seen
        # The lease would force as well, so it may only narrow a fast-forward to a compare-and-swap.
        if not self._clone.git.is_ancestor(expected, commit):
            return False
        refusal = None if commit == expected else self.push(commit, self._base, expected)
        if refusal and re.search("cannot lock ref|failed to update ref", refusal):  # another push was under way
            refusal = self.push(commit, self._base, expected)
        if not refusal:
            self._seen = commit
        elif self.fetch() == expected:
            raise remote_error(f"the push to {self.name} was refused", refusal)
        return not refusal


class RequestTarget(PushTarget):
    """The base on its remote, where only the forge moves it."""

    def advance(self, commit: str) -> bool:
        return commit == self._seen


def open_target(clone: Clone, checkout: Checkout, config: Config) -> Target:
    if config.land == "branch":
        return BranchTarget(clone, checkout, config)
    if config.land == "pr":
        return RequestTarget(clone, checkout, config)
    return PushTarget(clone, checkout, config)
