"""What the user has: their base branch with its unpushed commits, and what is new on its upstream."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise, takewhile

from tfdflow.model.base import Data
from tfdflow.model.errors import UserError
from tfdflow.repo.checkout import Checkout, ReflogEntry
from tfdflow.repo.clone import Clone
from tfdflow.repo.git import GitError
from tfdflow.repo.history import read_commits

_REWRITE = re.compile(r"[^:]*(amend|rebase|filter)")


class Start(Data):
    """The commit that the branch is built on, with what it was made from. The sidecar keeps the last one."""

    commit: str
    local: str | None
    upstream: str | None
    dropped: str | None = None
    """The upstream's newest commit that the user once had, and has dropped."""
    last_move: ReflogEntry | None = None
    """Of the user's base."""


@dataclass(frozen=True)
class Base:
    """The user's base, as a launch found it."""

    name: str
    start: Start
    reflog: list[ReflogEntry]
    upstream_was: list[str]
    """Where the user's own fetches have seen the upstream. Read only if the sidecar has no last start."""

    def moves_since(self, earlier: Start | None) -> list[ReflogEntry]:
        """Newest first. With no earlier start, all that git remembers."""
        last = earlier.last_move if earlier else None
        return list(takewhile(lambda move: not last or (move != last and move.at >= last.at), self.reflog))


class BaseReader:
    def __init__(self, clone: Clone, checkout: Checkout, name: str, remote: str | None, remarks: list[str]) -> None:
        self._clone, self._checkout, self._name, self._remarks = clone, checkout, name, remarks
        self._url = checkout.url_of(remote)
        self._remote_branch = checkout.upstream_of(name, remote) if remote else name
        self._upstream_name = f"{remote}/{self._remote_branch}"

    def read(self, earlier: Start | None, landed_paths: Collection[str]) -> Base:
        """`landed_paths` are those that the work on the branch changes."""
        checkout, ref = self._checkout, f"refs/heads/{self._name}"
        local, upstream = checkout.git.resolve(ref), self._fetch_upstream(earlier)
        reflog = checkout.reflog(ref) if local else []
        self._clone.fetch_commits(checkout.root, filter(None, (local, upstream)))
        commit, dropped = local or upstream, None
        if not commit:
            fix = "Make a first commit, or name another with --base, or with `base` in tfdflow.toml."
            if checkout.git.resolve(f"refs/remotes/{self._name}"):
                fix = f"Name it without its remote, as {self._name.partition('/')[2]}."
            raise UserError(f"there is no branch '{self._name}'", fix)
        if local and upstream and not self._clone.git.is_ancestor(upstream, local):
            dropped = self._dropped_by_the_user(local, upstream, reflog, earlier, landed_paths)
            is_as_before = earlier and (earlier.local, earlier.upstream, earlier.dropped) == (local, upstream, dropped)
            commit = earlier.commit if earlier and is_as_before else self._combine(local, upstream, dropped, earlier)
        start = Start(
            commit=commit, local=local, upstream=upstream, dropped=dropped, last_move=next(iter(reflog), None)
        )
        return Base(self._name, start, reflog, upstream_was=[] if earlier else self._fetched_by_the_user())

    def _fetch_upstream(self, earlier: Start | None) -> str | None:
        if not self._url:
            return None
        try:
            return self._clone.fetch_branch(self._url, self._remote_branch)
        except GitError as error:
            words = error.words
        tracked = self._checkout.git.resolve(f"refs/remotes/{self._upstream_name}")
        seen = earlier.upstream if earlier else None
        if tracked or seen:
            self._remarks.append(f"Using {self._upstream_name} as it was last fetched, since git says: {words}")
        return seen if seen and (not tracked or self._clone.git.is_ancestor(tracked, seen)) else tracked

    def _dropped_by_the_user(
        self, local: str, upstream: str, reflog: list[ReflogEntry], earlier: Start | None, landed_paths: Collection[str]
    ) -> str | None:
        """The remote still has what the user amended or purged, until they push by force. It must not come back.

        A reset alone may only mean that the branch is behind. So it counts if a run built on those commits, or if they
        changed the files of landed work.
        """
        git, their_git = self._clone.git, self._checkout.git
        lacking = git.rev_list([upstream], [local])
        rewritten = [before.commit for after, before in pairwise(reflog) if _REWRITE.match(after.action)]
        dropped = set(their_git.rev_list(rewritten, [local]))
        if earlier:
            dropped.update(git.rev_list(filter(None, (earlier.local, earlier.dropped)), [local]))
        once_had = set(their_git.rev_list([move.commit for move in reflog], [local])).intersection(lacking)
        if once_had and landed_paths:
            commits = read_commits(git, once_had, [local])
            if any(not commit.files.keys().isdisjoint(landed_paths) for commit in commits):
                dropped |= once_had
        return next((commit for commit in lacking if commit in dropped), None)

    def _dropped_upstream(self, local: str, upstream: str, earlier: Start | None) -> str | None:
        """The user's newest commit that the remote once had, if someone has since rewritten the remote."""
        states = self._fetched_by_the_user()
        states += [earlier.upstream] if earlier and earlier.upstream else []
        shared = self._clone.git.ask("merge-base", local, upstream)
        once_there = set(self._checkout.git.rev_list(states, [shared]))
        return next((commit for commit in self._clone.git.rev_list([local], [upstream]) if commit in once_there), None)

    def _fetched_by_the_user(self) -> list[str]:
        tracking = f"refs/remotes/{self._upstream_name}"
        return [tracking, *(move.commit for move in self._checkout.reflog(tracking))]

    def _combine(self, local: str, upstream: str, dropped: str | None, earlier: Start | None) -> str:
        clone, name, theirs = self._clone, self._name, self._upstream_name
        if dropped:
            self._remarks.append(f"{theirs} still has commits that you dropped from {name}. They are left out.")
            merge, parents, message = (
                clone.replay(dropped, upstream, local),
                [local],
                f"Take in what is new on {theirs}",
            )
        elif clone.git.is_ancestor(local, upstream):
            return upstream
        elif purged := self._dropped_upstream(local, upstream, earlier):
            self._remarks.append(f"{name} still has commits that {theirs} has dropped. They are left out.")
            merge, parents, message = (
                clone.replay(purged, local, upstream),
                [upstream],
                f"Take in what is new on {name}",
            )
        elif clone.git.ask("merge-base", local, upstream):
            merge, parents, message = clone.merge(local, upstream), [local, upstream], f"Merge {theirs} into {name}"
        else:
            self._remarks.append(f"{theirs} shares no history with {name}, so it is left out.")
            return local
        if merge.conflicts:
            fix = f"Bring {name} up to date with `git pull`, settle the conflicts, and run tfdflow again."
            raise UserError(f"{name} conflicts with {theirs} in {', '.join(merge.conflicts)}", fix)
        if len(parents) == 1 and merge.tree == clone.tree(parents[0]):
            return parents[0]
        return clone.commit_for_good(merge.tree, *parents, message=f"{message}\n".encode())
