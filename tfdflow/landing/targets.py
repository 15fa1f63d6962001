"""The refs that a run advances. Each moves by compare-and-swap from the value last fetched, never by force."""

import os
import re
import shlex
from functools import cache
from typing import Protocol

import anyio

from tfdflow.landing.forge import Forge
from tfdflow.model.errors import UserError
from tfdflow.repo.checkout import LANDED_REFS, SHOWN_REFS, Checkout
from tfdflow.repo.clone import NETWORK_SECONDS, Clone
from tfdflow.repo.git import GitError

_NETWORK_TROUBLE = re.compile(
    r"(?i)could not resolve|connection (refused|reset|closed|timed out)|timed out after|network is unreachable"
    r"|failed to connect|couldn't connect|returned error: 5\d\d|temporary failure"
)


class Unreachable(UserError):
    """The remote does not answer, which may pass by itself."""


class Target(Protocol):
    name: str
    remarks: list[str]

    def fetch(self) -> str:
        """The commit to build on now."""

    def advance(self, commit: str) -> bool:
        """False if someone else moved the ref since the last fetch."""


def remote_error(what: str, words: str) -> UserError:
    kind = Unreachable if _NETWORK_TROUBLE.search(words) else UserError
    return kind(f"{what}:\n{words.strip()}", "No work is lost. Mend the cause, then run `tfdflow resume`.")


class PushTarget:
    """`origin/<base>`."""

    def __init__(self, clone: Clone, checkout: Checkout, base: str) -> None:
        if not checkout.fetch_url or not checkout.push_url:
            raise UserError("there is no remote called origin to land on", 'Add one, or set land = "branch".')
        self.name, self.remarks = f"origin/{base}", list[str]()
        self._clone, self._base, self._seen = clone, base, ""
        self._fetch_url, self.push_url = checkout.fetch_url, checkout.push_url

    def fetch(self) -> str:
        if not (commit := self.fetch_branch(self._base)):
            fix = f"Push it with `git push origin {shlex.quote(self._base)}`, or correct `base` in tfdflow.toml."
            raise UserError(f"origin has no branch '{self._base}'", fix)
        self._seen = commit
        return commit

    def fetch_branch(self, branch: str) -> str | None:
        try:
            return self._clone.fetch(self._fetch_url, f"refs/heads/{branch}")
        except GitError as error:
            if "couldn't find remote ref" in error.words:
                return None
            raise remote_error(f"cannot fetch origin/{branch}", error.words) from None

    def push(self, commit: str, branch: str, expected: str, *, dry_run: bool = False) -> str | None:
        """Move a remote branch if it is at `expected`. Returns git's words if it did not move."""
        ref = f"refs/heads/{branch}"
        if not dry_run and (refusal := self._clone.push_lfs(self.push_url, commit, ref, self._seen)):
            return refusal
        lease = f"--force-with-lease={ref}:{expected}"
        command = ("push", "--quiet", "--no-follow-tags", "--recurse-submodules=no", lease, *["--dry-run"] * dry_run)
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
    """`origin/<base>`, which only the forge moves."""

    def __init__(self, clone: Clone, checkout: Checkout, base: str) -> None:
        super().__init__(clone, checkout, base)
        self.forge = Forge(self.push_url, os.environ)
        self.merging = anyio.Lock()
        """Held from a request's last gate to its merge, so that two which break each other cannot both pass."""

    def advance(self, commit: str) -> bool:
        return commit == self._seen


class BranchTarget:
    """The local branch `tfdflow/<base>`.

    The landings' own ref is in the sidecar, and the branch follows it whenever the user does not have it checked out.
    """

    def __init__(self, clone: Clone, checkout: Checkout, base: str) -> None:
        self.name, self.remarks = f"tfdflow/{base}", list[str]()
        self._clone, self._checkout, self._base = clone, checkout, base
        self._landed, self._shown = LANDED_REFS + base, SHOWN_REFS + base
        self._seen: str | None = None
        self._combine = cache(self._merge)
        self.upstream = f"origin/{base}"
        self._start = self._fetch_base()

    def _fetch_base(self) -> str:
        checkout, ref = self._checkout, f"refs/heads/{self._base}"
        if checkout.fetch_url:
            try:
                return self._clone.fetch(checkout.fetch_url, ref)
            except GitError as error:
                if tracked := checkout.git.resolve(f"refs/remotes/{self.upstream}"):
                    self.remarks.append(f"Using {self.upstream} as you last fetched it, since git says: {error.words}")
                    return self._clone.fetch(checkout.root, tracked)
        if not checkout.git.resolve(ref):
            raise UserError(
                f"there is no branch '{self._base}'", "Make a first commit, or correct `base` in tfdflow.toml."
            )
        self.upstream = self._base
        return self._clone.fetch(checkout.root, ref)

    def _refs(self) -> tuple[str | None, str | None, str | None]:
        own, shown = map(self._clone.git.resolve, (self._landed, self._shown))
        return own, shown, self._checkout.git.resolve(f"refs/heads/{self.name}")

    def start_over_if_deleted(self) -> None:
        """A user who deletes the branch without merging it wants the next run to begin from the base."""
        own, shown, theirs = self._refs()
        if own and own == shown and not theirs and not self._checkout.git.is_ancestor(own, self._base):
            self.remarks.append(
                f"{self.name} was deleted (it was at {own[:10]}), so it starts again at {self.upstream}."
            )
            self._clone.git("update-ref", "--stdin", stdin=f"delete {self._landed}\ndelete {self._shown}\n".encode())

    def fetch(self) -> str:
        self._seen, shown, theirs = self._refs()
        tip = self._seen
        if theirs and theirs not in (shown, self._seen):  # the user moved the branch
            self._clone.fetch(self._checkout.root, theirs)
            tip = theirs if tip is None or tip == shown else self._combine(tip, theirs, f"your {self.name}")
        return self._combine(tip, self._start, self.upstream) if tip else self._start

    def _merge(self, tip: str, other: str, label: str) -> str:
        clone = self._clone
        if clone.git.is_ancestor(other, tip):
            return tip
        if clone.git.is_ancestor(tip, other):
            return other
        merge = clone.merge(tip, other)
        if merge.conflicts:
            self._checkout.git.ask("fetch", "--quiet", "--no-write-fetch-head", str(clone.sidecar.clone), tip, other)
            lacking = [each for each in (tip, other) if not self._checkout.git.is_ancestor(each, self.name)]
            steps = " && ".join([f"git switch {shlex.quote(self.name)}", *(f"git merge {c[:12]}" for c in lacking)])
            fix = f"Run `{steps}`, settle the conflicts, commit, switch back, and run tfdflow again."
            raise UserError(f"{self.name} conflicts with {label} in {', '.join(merge.conflicts)}", fix)
        return clone.sign(clone.commit(merge.tree, tip, other, message=f"Merge {label} into {self.name}"), tip, other)

    def advance(self, commit: str) -> bool:
        if self._seen is None and commit == self._start:
            return True  # nothing has landed yet, so there is nothing to show
        done = self._clone.git.attempt("update-ref", "--create-reflog", self._landed, commit, self._seen or "")
        if done.status:
            if self._clone.git.resolve(self._landed) == self._seen:
                raise GitError("update-ref", done.err)
            return False
        self._seen = commit
        self._show(commit)
        return True

    def catch_up(self) -> None:
        """Show what landed while the branch was checked out, even if the launch finds nothing more to do."""
        own, shown, theirs = self._refs()
        if own and own != shown and (not theirs or self._clone.git.is_ancestor(theirs, own)):
            self._show(own)

    def _show(self, commit: str) -> None:
        if refusal := self._checkout.move_branch(self.name, commit, self._clone.sidecar.clone):
            pull = shlex.join(["git", "pull", "--ff-only", str(self._clone.sidecar.clone), self._landed])
            self.remarks.append(
                f"{self.name} was left where it is ({refusal}). Landing goes on in the sidecar, and the branch catches "
                f"up at the next landing or launch. With it checked out, catch up now with: {pull}"
            )
        else:
            self._clone.git("update-ref", self._shown, commit)


def open_target(land: str, clone: Clone, checkout: Checkout, base: str) -> Target:
    kind = BranchTarget if land == "branch" else RequestTarget if land == "pr" else PushTarget
    return kind(clone, checkout, base)
