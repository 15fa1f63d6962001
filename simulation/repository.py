"""Git, as far as the rules can tell: commits, merges, the target's ref, and whether a tree really passes the gates."""

from dataclasses import dataclass, replace

from simulation.scenario import Scenario
from tfdflow.model.backlog import Backlog, Followed, ListedTask, NewTask
from tfdflow.model.changes import Change, Obstacle, Point
from tfdflow.sources.source import identify_by_id

SHARED_FILE = "NEWS"


@dataclass(frozen=True)
class Work:
    """One version of what a task, or someone else, has written."""

    author: str
    version: int
    text: str = ""
    """The task's text that it was last built for."""
    broken: bool = False
    clashes: bool = False
    shares_a_file: bool = False


@dataclass(frozen=True)
class Commit:
    point: Point
    works: frozenset[Work]
    parent: str | None


class ListInMemory:
    """The edits of a `TaskSource`, on a list that is kept in no file: each commit holds its backlog."""

    def identify(self, old: Backlog, new: Backlog) -> dict[str, Followed]:
        return identify_by_id(old, new)

    def mark_done(self, backlog: Backlog, task_id: str) -> Backlog:
        return replace(backlog, tasks=backlog.tasks | {task_id: replace(backlog.tasks[task_id], done=True)})

    def add(self, backlog: Backlog, task: NewTask) -> tuple[Backlog, str]:
        new = ListedTask(task.title, task.title, done=False, line=0, text=task.title, requires=tuple(task.requires))
        return Backlog.of("list", {}, [*backlog.tasks.values(), new]), new.id


SOURCE = ListInMemory()


class Repository:
    def __init__(self, scenario: Scenario) -> None:
        self.commits: dict[str, Commit] = {}
        self.heads: dict[str, Work] = {}
        """The commits of tasks' own branches, with the work that each adds to its base."""
        self.trees: dict[str, frozenset[Work]] = {}
        self._tree_names: dict[object, str] = {}
        tasks = [ListedTask(name, name, False, 0, name, task.needs) for name, task in scenario.tasks.items()]
        self.ref = self.commit(None, frozenset(), Backlog.of("list", {}, tasks)).commit

    @property
    def tip(self) -> Commit:
        return self.commits[self.ref]

    def commit(self, parent: str | None, works: frozenset[Work], backlog: Backlog) -> Point:
        content = works, tuple((task.text, task.done) for task in backlog.tasks.values())
        tree = self._tree_names.setdefault(content, f"tree{len(self._tree_names)}")
        self.trees[tree] = works
        point = Point(f"c{len(self.commits)}", tree, backlog)
        self.commits[point.commit] = Commit(point, works, parent)
        return point

    def head(self, work: Work) -> str:
        name = f"h{len(self.heads)}"
        self.heads[name] = work
        return name

    def conflicts(self, base: str, head: str, onto: str) -> bool:
        if head not in self.heads or not self.heads[head].shares_a_file:
            return False
        theirs, ours = ({work for work in self.commits[at].works if work.shares_a_file} for at in (onto, base))
        return theirs != ours

    def candidate(self, change: Change, onto: Point) -> Point | Obstacle:
        try:
            backlog = change.edit(onto.backlog) if change.edit else onto.backlog
        except (KeyError, ValueError) as error:
            return Obstacle(problem=str(error))
        if self.conflicts(change.base, change.head, onto.commit):
            return Obstacle((SHARED_FILE,))
        return self.commit(onto.commit, self.commits[onto.commit].works | {self.heads[change.head]}, backlog)

    def has_landed(self, commit: str) -> bool:
        at: str | None = self.ref
        while at and at != commit:
            at = self.commits[at].parent
        return at is not None


def faults_in(works: frozenset[Work]) -> list[str]:
    """The authors that a gate's output would name. None means that the tree is truly green."""
    clashing = [work.author for work in works if work.clashes]
    return sorted([work.author for work in works if work.broken] + (clashing if len(clashing) > 1 else []))
