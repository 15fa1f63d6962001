"""Candidates: each task's work as one squash commit with the host's own edits, built without a checkout."""

from functools import partial

from tfdflow.model.backlog import Backlog
from tfdflow.model.changes import Change, Obstacle, Point
from tfdflow.model.errors import RunFault, UserError, fault_in_files
from tfdflow.repo.clone import Clone
from tfdflow.repo.git import GitError
from tfdflow.sources.source import TaskSource


class Stacker:
    def __init__(self, clone: Clone, source: TaskSource) -> None:
        self.clone = clone
        self.source = source

    def point(self, commit: str, like: Backlog | None = None) -> Point:
        """`like` spares a second parse when the backlog has hardly changed."""
        return Point(commit, self.clone.tree(commit), self.source.read(partial(self._read, commit), like))

    def _read(self, commit: str, path: str) -> bytes:
        if (data := self.clone.git.read(commit, path)) is not None:
            return data
        if " blob " in (self.clone.git.ask("ls-tree", commit, "--", path) or ""):
            fix = "This clone is partial, so its remote must answer. Mend that, then run tfdflow again."
            raise RunFault(f"{path} is committed, but git cannot fetch it", fix)
        fix = "Commit it (and push it, if there is a remote), correct `roadmap` in tfdflow.toml, or use --goal."
        raise UserError(f"there is no {path} at {commit[:10]}, the commit to build on", fix)

    def candidate(self, change: Change, parent: Point) -> Point | Obstacle:
        files, backlog = dict(change.files), parent.backlog
        if change.edit:
            try:
                backlog = change.edit(backlog)
            except (KeyError, ValueError) as error:
                return Obstacle(problem=f"the roadmap has changed, and its edit no longer applies: {error}")
            files |= backlog.files
        if change.derived:
            try:
                files |= change.derived(parent.commit)
            except UserError as error:
                return Obstacle(problem=str(error))
        try:
            merge = self.clone.replay(change.base, change.head, parent.commit)
            if conflicts := tuple(path for path in merge.conflicts if path not in files):
                return Obstacle(conflicts)
            commit = self.clone.write(parent.commit, merge.tree, files, change.message)
        except GitError as error:
            fault = fault_in_files("its work cannot be merged", error)
            if isinstance(fault, RunFault):
                raise fault from None
            return Obstacle(problem=fault.cause)
        return Point(commit, self.clone.tree(commit), backlog)

    def descendant(self, change: Change, parent: Point) -> Point | Obstacle:
        """A candidate that also has the change's head in its history, for work that others have seen."""
        clone = self.clone
        if clone.git.is_ancestor(parent.commit, change.head):
            return self.point(change.head, parent.backlog)
        # Replayed rather than merged: neighbouring ticks conflict, and so may a squashed copy of what it was built on.
        if isinstance(both := self.candidate(change, parent), Obstacle):
            return both
        parents = parent.commit, change.head
        commit = clone.sign(clone.commit(both.tree, *parents, message=change.message), *parents)
        return Point(commit, both.tree, both.backlog)

    def signed(self, stack: list[Point], parent: Point) -> list[Point]:
        """Only what lands is signed, since signing may be slow or need a touch."""
        if not self.clone.signs:
            return stack
        chain = [parent]
        for point in stack:
            chain.append(Point(self.clone.sign(point.commit, chain[-1].commit), point.tree, point.backlog))
        return chain[1:]
