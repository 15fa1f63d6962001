"""Which of the branch's commits the user has taken by squash, rebase or cherry-pick.

The base's tree cannot tell, since work that was taken and then reverted looks like work that was never taken. So each
commit that the base has gained is asked, those that were later amended or purged included.
"""

import re
from collections import Counter, defaultdict
from functools import cache

from tfdflow.landing.branch.ticks import Ticks
from tfdflow.repo.clone import Clone
from tfdflow.repo.history import Commit

_COMMIT_ID = re.compile(r"\b[0-9a-f]{40,64}\b")


class Taken:
    def __init__(self, clone: Clone, ticks: Ticks, work: list[Commit], gained: list[Commit]) -> None:
        self._clone, self._ticks, self._work = clone, ticks, work
        self.by: dict[Commit, Commit] = {}
        """Each commit that was taken, with the base's commit that took it."""
        self.unticked: set[Commit] = set()
        """Those whose files were taken without their tick."""
        self._touching: dict[str, list[Commit]] = defaultdict(list)
        self._unmerged = cache(self._unmerged_uncached)
        for commit in gained:
            for path in commit.files:
                self._touching[path].append(commit)
        self._by_message(gained)
        self._by_tick()
        self._by_content()

    def files_of(self, commit: Commit) -> set[str]:
        return commit.files.keys() - {tick.path for tick in self._ticks.of(commit)}

    def _left(self) -> list[Commit]:
        return [commit for commit in self._work if commit not in self.by]

    def _by_message(self, gained: list[Commit]) -> None:
        """A copy keeps its author, time and message, and a squash's default message quotes what went into it."""
        by_id = {commit.id: commit for commit in self._work}
        by_stamp = {(commit.author, commit.message.strip()): commit for commit in self._work}
        by_task = defaultdict(list)
        for commit in self._work:
            for task in commit.tasks:
                by_task[task].append(commit)
        for theirs in gained:
            named = [by_id.get(name) for name in _COMMIT_ID.findall(theirs.message)]
            named.append(by_stamp.get((theirs.author, theirs.message.strip())))
            named += [ours for task in theirs.tasks for ours in by_task[task] if ours.subject in theirs.message]
            for ours in filter(None, named):
                if not ours.files.keys().isdisjoint(theirs.files):  # or it only speaks of the commit
                    self.by.setdefault(ours, theirs)

    def _by_tick(self) -> None:
        """A tick that came with none of the work was made by hand, and takes nothing."""
        tickers = {ours: theirs for ours in self._left() if (theirs := self._ticker(ours))}
        takers = set(self.by.values())
        for ours, theirs in tickers.items():
            if not self.files_of(ours).isdisjoint(theirs.files):
                takers.add(theirs)
        self.by |= {ours: theirs for ours, theirs in tickers.items() if theirs in takers or not self.files_of(ours)}

    def _ticker(self, ours: Commit) -> Commit | None:
        is_ticked = self._ticks.is_ticked
        for tick in self._ticks.of(ours) if ours.tasks and self._touching else ():
            for theirs in self._touching[tick.path]:
                if is_ticked(tick, theirs.id) and not any(is_ticked(tick, parent) for parent in theirs.parents):
                    return theirs
        return None

    def _by_content(self) -> None:
        """A roadmap task that came without its tick must have come whole. For any other commit, half will do."""
        for ours in self._left() if self._touching else ():
            files, has_tick = self.files_of(ours), bool(self._ticks.of(ours))
            enough = len(files) if has_tick else len(files) / 2
            overlaps = Counter(theirs for path in files for theirs in self._touching[path])
            for theirs in (theirs for theirs, overlap in overlaps.items() if overlap >= enough):
                if sum(self._holds(theirs, ours, path) for path in files & theirs.files.keys()) >= enough:
                    self.by[ours] = theirs
                    if has_tick:
                        self.unticked.add(ours)
                    break

    def _holds(self, theirs: Commit, ours: Commit, path: str) -> bool:
        """Whether their version of the file has our change, or what later work made of that change."""
        versions = [commit for commit in self._work[self._work.index(ours) :] if path in commit.files]
        if any(commit.files[path] == theirs.files[path] for commit in versions):
            return True
        return any(path not in self._unmerged(ours.parents[0], last.id, theirs.id) for last in (ours, versions[-1]))

    def _unmerged_uncached(self, base: str, head: str, onto: str) -> set[str]:
        merge = self._clone.replay(base, head, onto)
        return {*merge.conflicts, *self._clone.git.changes(onto, merge.tree)}
