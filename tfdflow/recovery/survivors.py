"""What survives of unlanded work: the task branches, and whatever a journal still knows about their tasks."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tfdflow.engine.branches import TaskBranch, bring_in, task_branches
from tfdflow.engine.following import task_of_branch
from tfdflow.jobs.edits.collect import as_text
from tfdflow.landing.candidates import Stacker
from tfdflow.landing.targets import open_target
from tfdflow.model import events
from tfdflow.model.backlog import Followed
from tfdflow.model.changes import Point
from tfdflow.model.config import Config
from tfdflow.model.errors import UserError
from tfdflow.model.jobs import HeldBack
from tfdflow.model.paths import CONFIG_FILE
from tfdflow.model.state import TaskState
from tfdflow.model.status import OVER
from tfdflow.model.text import one_line
from tfdflow.project.run_settings import resolved_config
from tfdflow.recovery.evidence import base_of
from tfdflow.repo.checkout import TASK_BRANCHES, Checkout
from tfdflow.repo.clone import Clone
from tfdflow.sidecar import runs, tasks
from tfdflow.sidecar.claims import runs_holding
from tfdflow.sidecar.database import Database
from tfdflow.sidecar.journal import run_that_kept
from tfdflow.sidecar.stored_run import StoredRun, read_settings
from tfdflow.sources.goal import GoalSource
from tfdflow.sources.registry import source_at


@dataclass(frozen=True)
class Record:
    """A task in the run that last had it."""

    stored: StoredRun
    state: TaskState

    @property
    def is_open(self) -> bool:
        return self.state.is_open


def record_of(database: Database, task: str, run: str | None = None, *, package: str | None = None) -> Record | None:
    """Where several runs list the task, the one that has claimed it, else the latest that has it open."""
    rows = [row for row in tasks.with_id(database, task) if run in (None, row.run)]
    if not run:
        package = _package_with(database, task, rows) if package is None else package
        rows = [row for row in rows if database.package_of_run(row.run) == package]
    if not rows:
        return None
    holders = runs_holding(database, task)
    stored = StoredRun(database, min(rows, key=lambda row: (row.status in OVER, row.run not in holders)).run)
    state = stored.fold(task)
    assert state
    stored.states[task] = state
    return Record(stored, state)


def _package_with(database: Database, task: str, rows: list[tasks.TaskRow]) -> str:
    """Whose task is meant, in a monorepo: that of the package in hand, or at the root the only one that has it open."""
    open_in = {database.package_of_run(row.run): row.run for row in rows if row.status not in OVER}
    if database.package or "" in open_in or not rows:
        return database.package
    if len(open_in) > 1:
        choices = " or ".join(f"--run {run} (for {package})" for package, run in open_in.items())
        raise UserError(f"several packages have a task {task}", f"Add {choices}.")
    return next(iter(open_in), database.package_of_run(rows[0].run))


class Survivors:
    """It needs no sidecar, and makes one only when git work is asked of it."""

    def __init__(self, repo: Path, config_file: Path | None = None) -> None:
        self.checkout, self._config_file = Checkout(repo), config_file
        self.database = Database.of(repo)
        self.remarks: list[str] = []
        self._tips: dict[tuple[str, str | None, str], Point] = {}

    @cached_property
    def clone(self) -> Clone:
        return Clone.of(self.checkout)

    @cached_property
    def _usual_config(self) -> Config:
        latest = runs.find(self.database)
        if latest and not self._config_file and not (self.checkout.project / CONFIG_FILE).exists():
            return read_settings(self.database, latest.id).config
        return resolved_config(self.checkout, self._config_file)

    def config(self, record: Record | None = None) -> Config:
        """The given file's, else that of the task's run, else the target's, else the latest run's."""
        return record.stored.settings.config if record and not self._config_file else self._usual_config

    def tip(self, config: Config) -> Point:
        key = config.land, config.base, config.roadmap
        if key not in self._tips:
            commit = self._fetch(config)
            has_roadmap = self.clone.git.read(commit, config.roadmap) is not None
            self._tips[key] = (self.stacker(config) if has_roadmap else Stacker(self.clone, GoalSource())).point(commit)
        return self._tips[key]

    def stacker(self, config: Config) -> Stacker:
        return Stacker(self.clone, source_at(config.roadmap))

    def _fetch(self, config: Config) -> str:
        assert config.base
        land = "branch" if config.land == "branch" else "push"
        try:
            return open_target(self.clone, self.checkout, config.model_copy(update={"land": land})).fetch()
        except UserError as error:
            tracked = f"{config.remote or self.checkout.remote_of(config.base)}/{config.base}"
            for name in (
                (f"tfdflow/{config.base}", config.base, tracked) if land == "branch" else (tracked, config.base)
            ):
                if commit := self.checkout.git.resolve(name):
                    self.remarks.append(f"Going by {name} as it is here: {error.cause}")
                    return bring_in(self.checkout, self.clone, commit)
            raise

    @cached_property
    def branches(self) -> list[TaskBranch]:
        found = task_branches(self.checkout)
        if any(branch.name.endswith("-addendum") for branch in found):  # only those need the roadmap to be named
            return task_branches(self.checkout, self.tip(self.config()).backlog)
        return found

    def branches_of(self, task: str, record: Record | None) -> list[TaskBranch]:
        """Without those that another package of a monorepo has for its task of that id."""
        package = record.stored.settings.project if record else self.database.package
        found = [branch for branch in self.branches if branch.task == task]
        return [branch for branch in found if self._package_of(branch) in (None, package)]

    def _package_of(self, branch: TaskBranch) -> str | None:
        run = run_that_kept(self.database, branch.task, branch.name)
        return self.database.package_of_run(run) if run else None

    def record_for(self, branch: TaskBranch) -> Record | None:
        package = self._package_of(branch)
        return record_of(self.database, branch.task, package=self.database.package if package is None else package)

    def task_now(self, branch: TaskBranch, record: Record | None) -> Followed | None:
        """The roadmap's task that the work is for, wherever it has moved."""
        config, run = self.config(record), record.stored.run if record and record.is_open else None
        bring_in(self.checkout, self.clone, branch.commit)
        backlog = self.tip(config).backlog
        return task_of_branch(self.database, self.stacker(config), config.roadmap, branch, backlog, run=run)

    def has_landed(self, branch: TaskBranch, record: Record | None) -> bool:
        """Whether all of it is in work that landed. A squash hides that from git, so only the journal can tell."""
        state = record.state if record else None
        return bool(state and state.landed and state.head and self.clone.git.is_ancestor(branch.commit, state.head))

    def require_committed(self, worktree: Path | None) -> None:
        if edits := self.checkout.uncommitted(worktree):
            cause = f"{worktree} holds edits that are not committed: {one_line(', '.join(edits))}"
            raise UserError(cause, "Commit them or remove them first.")

    def added_by_hand(self, record: Record) -> TaskBranch | None:
        """The task's kept or opened branch, if it has commits of the operator's that the run has not seen."""
        state, kept = record.state, record.state.branch
        branches = self.branches_of(state.id, record)
        worktrees = self.checkout.worktrees() if branches else {}
        for branch in branches:
            folder = worktrees.get(branch.name)
            if not (kept and kept.branch == branch.name) and not self.is_opened(folder):
                continue
            self.require_committed(folder)
            if kept and kept.commit == branch.commit:
                continue
            seen = state.head or self.tip(self.config(record)).commit
            if not self.clone.git.is_ancestor(bring_in(self.checkout, self.clone, branch.commit), seen):
                return branch
        return None

    def is_opened(self, worktree: Path | None) -> bool:
        """Whether `tfdflow open` made it."""
        return bool(worktree and worktree.parent == self.database.sidecar.opened.resolve())

    def taking_in(
        self, branch: TaskBranch, record: Record | None, *, finished: bool, earlier: Record | None = None
    ) -> list[events.Event]:
        """The events that make a branch its task's work. `earlier` is the task in a run that is over with it."""
        self.require_committed(self.checkout.worktrees().get(branch.name))
        clone, config, task = self.clone, self.config(record), branch.task
        head = bring_in(self.checkout, clone, branch.commit)
        if not (base := base_of(clone, self.tip(config).commit, head, record.state if record else None)):
            raise UserError(f"{branch.name} shares no history with {config.base}", f"Rebase it onto {config.base}.")
        changed, news = clone.changes(base, head), list[events.Event]()
        if changed.get(config.roadmap) == "M":  # only the host ticks, and no agent may settle a conflict there
            roadmap = {config.roadmap: clone.git.read(base, config.roadmap) or b""}
            head = clone.write(head, clone.tree(head), roadmap, "Leave the roadmap to the host")
            news.append(events.Noted(task=task, text=f"the edits of {branch.name} to {config.roadmap} are left out"))
        if not (paths := as_text(clone.changes(base, head))):
            raise UserError(f"{branch.name} changes nothing", "Commit the work on it first.")
        held = self._still_held_back(record or earlier, head)
        news.append(events.Adopted(task=task, base=base, head=head, changed=paths, finished=finished, held_back=held))
        if lacking := one_line(", ".join(path for each in held for path in each.paths)):
            news.append(events.Noted(task=task, text=f"{branch.name} lacks {lacking}, which goes back to the builder"))
        if branch.name.startswith(TASK_BRANCHES):  # which are deleted when their work lands
            news.append(events.BranchKept(task=task, branch=branch.name, commit=branch.commit))
        return news

    def _still_held_back(self, record: Record | None, head: str) -> tuple[HeldBack, ...]:
        """The files that were kept out of the task's commits, less those that the operator has since written."""
        if not record or record.state.landed or not record.state.head or not record.state.held_back:
            return ()
        by_hand = self.clone.changes(record.state.head, head)
        return tuple(held for held in record.state.held_back if not by_hand.keys() >= set(held.paths))
