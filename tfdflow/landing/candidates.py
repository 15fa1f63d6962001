"""Candidates: each task's work as one squash commit with the host's own edits, built without a checkout."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from tfdflow.model.errors import RunFault, UserError, fault_in_files
from tfdflow.repo.clone import Clone
from tfdflow.repo.git import GitError
from tfdflow.sources.markdown import Roadmap, parse_roadmap


@dataclass(frozen=True)
class Point:
    """A commit that work can be stacked on: the target's tip, or a candidate."""

    commit: str
    tree: str
    roadmap: Roadmap | None


@dataclass(frozen=True)
class Change:
    task: str
    base: str
    head: str
    message: str
    paths: frozenset[str] = frozenset()
    edit: Callable[[Roadmap], Roadmap] | None = field(default=None, compare=False)
    """The tick, or triage's new tasks. It is applied to whichever roadmap lies beneath, so it never conflicts."""
    files: Mapping[str, bytes] = field(default_factory=dict)
    """Further files that the host writes, such as the approved plan."""
    derived: Callable[[str], Mapping[str, bytes]] | None = field(default=None, compare=False)
    """Files that depend on the commit beneath, such as a wiki's hash chain."""
    onto: Point | None = field(default=None, compare=False)
    """For a pull request: what to build on instead of the tip. Such a change is gated alone."""


@dataclass(frozen=True)
class Obstacle:
    """Why a change cannot be stacked."""

    conflicts: tuple[str, ...] = ()
    problem: str = ""


class Stacker:
    def __init__(self, clone: Clone, roadmap_path: str | None) -> None:
        self.clone, self._roadmap_path = clone, roadmap_path

    def point(self, commit: str, like: Point | None = None) -> Point:
        """`like` spares a second parse when the roadmap has not changed."""
        if not self._roadmap_path:
            return Point(commit, self.clone.tree(commit), None)
        data = self.clone.git.read(commit, self._roadmap_path)
        if data is None and " blob " in (self.clone.git.ask("ls-tree", commit, "--", self._roadmap_path) or ""):
            fix = "This clone is partial, so its remote must answer. Mend that, then run tfdflow again."
            raise RunFault(f"{self._roadmap_path} is committed, but git cannot fetch it", fix)
        if data is None:
            fix = "Commit it (and push it, if there is a remote), correct `roadmap` in tfdflow.toml, or use --goal."
            raise UserError(f"there is no {self._roadmap_path} at {commit[:10]}, the commit to build on", fix)
        known = like.roadmap if like and like.roadmap and like.roadmap.data == data else None
        return Point(commit, self.clone.tree(commit), known or parse_roadmap(data, self._roadmap_path))

    def candidate(self, change: Change, parent: Point) -> Point | Obstacle:
        files, roadmap = dict(change.files), parent.roadmap
        if change.edit and roadmap and self._roadmap_path:
            try:
                roadmap = change.edit(roadmap)
            except (KeyError, ValueError) as error:
                return Obstacle(problem=f"the roadmap has changed, and its edit no longer applies: {error}")
            files[self._roadmap_path] = roadmap.data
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
        return Point(commit, self.clone.tree(commit), roadmap)

    def signed(self, stack: list[Point], parent: Point) -> list[Point]:
        """Only what lands is signed, since signing may be slow or need a touch."""
        chain = [parent]
        for point in stack:
            chain.append(Point(self.clone.sign(point.commit, chain[-1].commit), point.tree, point.roadmap))
        return chain[1:]
