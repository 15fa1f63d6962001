"""Work from before a launch that it must not pay for again: other runs', and what survives on branches."""

from tfdflow.engine.branches import TaskBranch, task_branches
from tfdflow.engine.following import names_now, task_of_branch
from tfdflow.engine.site import Site
from tfdflow.landing.branch.ticks import Ticks
from tfdflow.launch.selection import runs_with_work
from tfdflow.model.backlog import Backlog
from tfdflow.model.names import Names
from tfdflow.repo.checkout import OUR_BRANCHES
from tfdflow.repo.history import read_commits
from tfdflow.sidecar.database import Database
from tfdflow.sidecar.tasks import landed_on


class EarlierWork:
    def __init__(self, site: Site, database: Database, scope: str, roadmap: Backlog) -> None:
        self._site, self._database, self._roadmap, self._path = site, database, roadmap, site.config.roadmap
        self.runs = runs_with_work(database, scope)
        self.branches: dict[str, TaskBranch] = {}
        """By the roadmap's id: a task branch whose work has not landed."""
        ids: dict[str, str | None] = {}
        for run, tasks in self.runs.items():
            theirs = names_now(database, site.stacker, run, roadmap)
            ids |= {task: theirs.id_of(task) for task in tasks}
        for branch in self._unlanded_branches():
            if task := task_of_branch(database, site.stacker, self._path, branch, roadmap):
                self.branches.setdefault(task.id, branch)
                if task.id not in ids.values():
                    ids.setdefault(branch.task, task.id)
        self.names = Names.with_the_rest(ids, roadmap.tasks)
        """A task that has moved keeps the name under which it is claimed or has a branch."""

    def _unlanded_branches(self) -> list[TaskBranch]:
        site = self._site
        branches = task_branches(site.checkout, self._roadmap)
        site.clone.fetch_commits(site.checkout.root, [branch.commit for branch in branches])
        return [branch for branch in branches if not site.clone.git.is_ancestor(branch.commit, site.tip.commit)]

    def landed_elsewhere(self) -> dict[str, str]:
        """The open tasks that have landed on another base's branch, each with that branch."""
        site, found = self._site, dict[str, str]()
        own = (site.target.name, f"{OUR_BRANCHES}waiting/{site.config.base}")
        others = {name: commit for name, commit in site.checkout.landing_branches().items() if name not in own}
        site.clone.fetch_commits(site.checkout.root, others.values())
        ticks = Ticks(site.clone.git, self._path)
        for name, tip in others.items():
            commits = [commit for commit in read_commits(site.clone.git, [tip], [site.tip.commit]) if commit.tasks]
            for tick in (tick for commit in commits for tick in ticks.of(commit) if tick.path == self._path):
                here = ticks.find(tick, self._roadmap.files[tick.path])
                if here and not here[1].change and not self._roadmap.is_done(here[1].id) and ticks.is_ticked(tick, tip):
                    found.setdefault(here[1].id, name)
        return found

    def landed_before(self, target: str) -> set[tuple[str, str]]:
        """The name and title of each task that an earlier run landed on this target."""
        return {(task.id, task.title) for task in landed_on(self._database, target) if task.origin == "roadmap"}
