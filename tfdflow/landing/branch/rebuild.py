"""Building the branch anew: the user's base, then each commit of the branch that they have not taken."""

import os
from dataclasses import replace

from tfdflow.landing.branch.base import Base, Start
from tfdflow.landing.branch.taken import Taken
from tfdflow.landing.branch.ticks import Ticks
from tfdflow.model.text import one_line
from tfdflow.repo.checkout import Checkout
from tfdflow.repo.clone import Clone
from tfdflow.repo.history import TRAILER, Commit, read_commits

_STAYS = "Its work stays on the branch: revert it there if you do not want it."


class Conflict(Exception):
    def __init__(self, commit: Commit, paths: list[str]) -> None:
        self.commit, self.paths = commit, paths


def label(commit: Commit) -> str:
    return one_line(commit.tasks[-1] if commit.tasks else f'"{commit.subject}"', 60)


class Rebuild:
    def __init__(self, clone: Clone, checkout: Checkout, base: Base, earlier: Start | None, roadmap: str) -> None:
        """`earlier` is what the branch was last built on, unless the sidecar is new or from before it kept that."""
        self._clone, self._checkout, self._base, self._earlier = clone, checkout, base, earlier
        self._ticks = Ticks(clone.git, roadmap)
        self._only_ticks: set[str] = set()
        self.taken: list[str] = []
        self.remarks: list[str] = []
        self.rewordings: dict[str, str] = {}
        """For each task whose text changed after it landed: how."""

    def of(self, tip: str) -> str:
        work = self._work_on(tip)
        return tip if work is None else self._replay(work, self._base.start.commit)

    def of_both(self, landed: str, theirs: str, shown: str | None) -> str:
        """Work has landed that the user's branch lacks, and they have changed that branch from `shown`."""

        def stamps(commits: list[Commit]) -> set[object]:
            return {(commit.author, commit.message) for commit in commits}

        ours, mine = (self._work_on(tip, always=True) or [] for tip in (landed, theirs))
        before = stamps(self._commits_of(shown)) if shown else set()
        gone, known = before - stamps(ours), before | stamps(mine)
        work = [commit for commit in mine if (commit.author, commit.message) not in gone]
        work += [commit for commit in ours if (commit.author, commit.message) not in known]
        return self._replay(work, self._base.start.commit)

    def _commits_of(self, tip: str) -> list[Commit]:
        """Those that the base lacks now. Some may be what it has dropped."""
        return read_commits(self._clone.git, [tip], [self._base.start.commit])

    def _work_on(self, tip: str, *, always: bool = False) -> list[Commit] | None:
        """What is to be replayed, with no merge among it. None if the branch is right as it stands."""
        commits = self._commits_of(tip)
        once_the_bases = self._once_the_bases() if commits else set()
        self.taken += [label(commit) for commit in commits if commit.id in once_the_bases and commit.tasks]
        own = [commit for commit in commits if commit.id not in once_the_bases]
        work = self._untaken([commit for commit in own if len(commit.parents) == 1])
        merges = [commit for commit in own if commit.is_merge]
        is_whole = len(work) + len(merges) == len(commits) and not self._only_ticks
        if is_whole and not always and self._clone.git.is_ancestor(self._base.start.commit, tip):
            return None
        return self._without_merges(tip, own, work) if merges else work

    def _once_the_bases(self) -> set[str]:
        """What the base had when the branch was built on it, or has had since, and no longer has."""
        start, earlier = self._base.start, self._earlier
        states = [start.local, start.upstream, earlier and earlier.commit]
        known = self._clone.git.rev_list([state for state in states if state], [start.commit])
        moves = [move.commit for move in self._base.moves_since(earlier)]
        return {*known, *self._checkout.git.rev_list([*moves, *self._base.upstream_was], [start.local])}

    def _untaken(self, work: list[Commit]) -> list[Commit]:
        if not work:
            return []
        start, earlier = self._base.start, self._earlier
        began = 0 if earlier else min(int(commit.author.date[1:].split()[0]) for commit in work)
        moves = [move.commit for move in self._base.moves_since(earlier) if move.at >= began]
        self._clone.fetch_commits(self._checkout.root, moves)
        seen = [earlier.commit, earlier.local, earlier.upstream] if earlier else [work[0].parents[0]]
        gained = read_commits(self._clone.git, [*moves, *filter(None, (start.local, start.upstream))], seen)
        taken = Taken(self._clone, self._ticks, work, gained)
        for ours, theirs in taken.by.items():
            files = taken.files_of(ours)
            if ours in taken.unticked and not files.isdisjoint(self._clone.changes(ours.parents[0], start.commit)):
                self._only_ticks.add(ours.id)  # or it would be built again
                continue
            lacking = sorted(files - theirs.files.keys())
            if files and len(lacking) == len(files):
                self.remarks.append(
                    f"{self._base.name} took the tick of {label(ours)} with none of its work, which is left out. "
                    f"To have it: git cherry-pick {ours.id[:12]}. To have it built again, untick it."
                )
                continue
            self.taken.append(label(ours))
            if lacking:
                self.remarks.append(
                    f"{self._base.name} took {label(ours)} without its changes to {one_line(', '.join(lacking))}, "
                    f"so they are left out. To see them: git show {ours.id[:12]}"
                )
        return [commit for commit in work if commit not in taken.by or commit.id in self._only_ticks]

    def _without_merges(self, tip: str, own: list[Commit], work: list[Commit]) -> list[Commit]:
        """The work in one line, on the newest base that was merged in, with each conflict as the user settled it."""
        clone, ids = self._clone, {commit.id for commit in own}
        merges = [commit for commit in own if commit.is_merge]
        beneath = {parent for commit in own for parent in commit.parents} - ids
        newest = clone.git("merge-base", "--independent", *beneath).split()
        onto = next((commit for commit in newest if clone.git.is_ancestor(commit, self._base.start.commit)), newest[0])
        line = self._replay(work, onto, settled=tip)
        by_hand = set[str]()
        for merge in merges:
            by_hand.update(clone.changes(clone.merge(*merge.parents[:2]).tree, merge.id))
        # Ticks are replayed by task, so the version of a roadmap that the merge left would bring dropped ones back.
        by_hand -= {tick.path for commit in own for tick in self._ticks.of(commit)}
        if (tree := clone.with_paths(clone.tree(line), by_hand, tip)) != clone.tree(line):
            line = self._copy(replace(merges[-1], message=f"Keep the edits of: {merges[-1].message}"), tree, line)
        return read_commits(clone.git, [line], [onto])

    def _replay(self, work: list[Commit], onto: str, settled: str | None = None) -> str:
        """A conflict is settled as the commit `settled` has the file. Without one, it is raised."""
        clone = self._clone
        for commit in work:
            if commit.parents == (onto,) and commit.id not in self._only_ticks:
                onto = commit.id
                continue
            merge = clone.replay(commit.parents[0], commit.id, onto)
            tree, conflicts = merge.tree, set(merge.conflicts)
            if commit.id in self._only_ticks:
                tree, conflicts = clone.tree(onto), set()
            roadmaps, commit = self._with_ticks(commit, onto)
            if conflicts := conflicts - roadmaps.keys():
                if not settled:
                    raise Conflict(commit, sorted(conflicts))
                tree = clone.with_paths(tree, conflicts, settled)
            if roadmaps:
                tree = clone.tree(clone.write(onto, tree, roadmaps, "Tick"))
            if tree != clone.tree(onto):
                onto = self._copy(commit, tree, onto)
        return onto

    def _with_ticks(self, commit: Commit, onto: str) -> tuple[dict[str, bytes], Commit]:
        """The roadmaps of `onto` with the commit's ticks, and the commit with its task's id as it is now."""
        roadmaps: dict[str, bytes] = {}
        for tick in self._ticks.of(commit):
            if (data := roadmaps.get(tick.path) or self._clone.git.read(onto, tick.path)) is None:
                continue  # git follows a file that has moved
            roadmaps[tick.path], task = data, tick.task.id
            if not (found := self._ticks.find(tick, data)):
                self.remarks.append(f"{task} is no longer in {tick.path}. {_STAYS}")
                continue
            roadmap, now = found
            entry = roadmap.tasks[now.id]
            if entry.left_out and not entry.done:
                self.remarks.append(f"{now.id} is not ticked, as {entry.left_out}. {_STAYS}")
            elif now.change and not entry.done:
                self.remarks.append(f"The text of {now.id} has changed since it landed, so it is open again.")
                self.rewordings[now.id] = now.change
            else:
                roadmaps[tick.path] = self._ticks.ticked(tick.path, roadmap, now.id)
            message = commit.message.replace(f"\n{TRAILER}: {task}\n", f"\n{TRAILER}: {now.id}\n")
            commit = replace(commit, message=message)
        return roadmaps, commit

    def _copy(self, commit: Commit, tree: str, parent: str) -> str:
        return self._clone.commit_for_good(tree, parent, message=os.fsencode(commit.message), author=commit.author)
