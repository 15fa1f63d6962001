"""From a request to what a run would do: its settings, its tasks, and what the user should know first."""

import os
import posixpath
import secrets
import shlex
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from tfdflow.engine.branches import TaskBranch
from tfdflow.engine.site import Site
from tfdflow.landing.branch.target import BranchTarget
from tfdflow.launch import preflight, selection
from tfdflow.launch.earlier_work import EarlierWork
from tfdflow.launch.past_runs import past_loads, past_pace
from tfdflow.model import events
from tfdflow.model.backlog import Backlog
from tfdflow.model.config import Config
from tfdflow.model.errors import UserError
from tfdflow.model.names import Names
from tfdflow.model.paths import GUIDES
from tfdflow.model.run_settings import RunSettings
from tfdflow.model.text import one_line
from tfdflow.project.run_settings import (
    check_input,
    resolved_config,
    settings_for_a_run,
)
from tfdflow.repo.checkout import Checkout
from tfdflow.repo.clone import Clone
from tfdflow.rules import forecast
from tfdflow.rules.scheduler.following import task_for
from tfdflow.sidecar import locks
from tfdflow.sidecar.claims import Claims
from tfdflow.sidecar.database import Database
from tfdflow.sidecar.layout import Sidecar

CALL_ALLOWANCE = 3
"""The default cap on calls, as a multiple of the forecast."""
_LISTED = 8


@dataclass(frozen=True)
class RunRequest:
    repo: Path
    config: Path | None = None
    workflow: str | None = None
    tasks: Sequence[str] = ()
    goal: str | None = None
    revisions: str | None = None
    """A branch or a range that is the goal's work already, as for a review."""
    base: str | None = None
    resolved: Config | None = None
    """A config to use as it is, instead of reading one."""


@dataclass
class PreparedRun:
    """What a run will do."""

    id: str
    site: Site
    settings: RunSettings
    tasks: list[events.Task]
    notices: list[str]
    stuck: set[str] = field(default_factory=set)
    """The tasks that a problem in the roadmap keeps from running: their own, or that of a task they need."""
    calls: int = 0
    seconds: float | None = None
    """The lower bound, if earlier runs give durations to go by."""
    kept_by_others: bool = False
    names: Names = field(default_factory=Names)
    left_out: dict[str, str] = field(default_factory=dict)
    """The tasks that the roadmap says not to build, each with the reason."""
    beginnings: list[events.Event] = field(default_factory=list)


@contextmanager
def prepare(request: RunRequest, *, dry_run: bool = False) -> Iterator[PreparedRun]:
    """Read and check everything. A dry run does so in a temporary folder, and writes nothing else."""
    if request.goal is not None and request.tasks:
        raise UserError("--goal and --task cannot be combined", "A run takes either one goal or roadmap tasks.")
    preflight.check_git()
    checkout, is_goal = Checkout(request.repo), request.goal is not None
    config = request.resolved or resolved_config(
        checkout, request.config, base=request.base, on_the_trunk=bool(request.revisions)
    )
    settings = settings_for_a_run(checkout, config, request.workflow, goal=is_goal, config_file=request.config)
    check_input(settings, goal=is_goal, change=bool(request.revisions))
    with tempfile.TemporaryDirectory(prefix="tfdflow-") as scratch:
        clone = Clone.scratch(checkout, Path(scratch)) if dry_run else open_clone(checkout)
        site = Site(checkout, clone, config, uses_roadmap=not is_goal, new_run=True, dry_run=dry_run)
        database = Database(Sidecar.beside(checkout.root), create=not dry_run)
        launch = PreparedRun(
            f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}", site, settings, [], [*site.target.remarks]
        )
        if request.goal is not None:
            _take_goal(launch, request.goal, request.revisions)
        else:
            _take_roadmap(launch, request.tasks, database)
        launch.notices += preflight.unseen_work(site, uses_roadmap=not is_goal)
        _forecast(launch, database)
        places = dict.fromkeys(posixpath.join(folder, name) for folder in ("", settings.project) for name in GUIDES)
        guides = [path for path in places if clone.git.read(site.tip.commit, path) is not None]
        found = {"guides": (*guides, *config.docs), "base_is_given": bool(request.base)}
        launch.settings = launch.settings.model_copy(update=found)
        yield launch


def open_clone(checkout: Checkout) -> Clone:
    clone = Clone.of(checkout)
    sidecar = clone.sidecar
    # Every process that uses the clone shares this lock until it exits, so whoever gets it alone is alone.
    if (alone := locks.take(sidecar.lock("users"))) is not None:
        clone.clear_stale_locks()
        os.close(alone)
    locks.take(sidecar.lock("users"), wait=True, shared=True)
    return clone


def _take_goal(launch: PreparedRun, goal: str, revisions: str | None) -> None:
    task = selection.goal_task(goal, launch.id, launch.settings.workflow)
    launch.tasks = [task]
    if revisions:
        git, clone = launch.site.checkout.git, launch.site.clone
        old, dots, new = revisions.replace("...", "..").rpartition("..")
        names = (old or "HEAD" if dots else launch.settings.base, new or "HEAD")
        remote = launch.site.checkout.main_remote
        commits = [git.resolve(name) or git.resolve(f"{remote}/{name}") for name in names]
        if not commits[0] or not commits[1] or not (base := git.ask("merge-base", commits[0], commits[1])):
            raise UserError(f"'{revisions}' is no branch or range of this repository", "Give a branch, or OLD..NEW.")
        head = clone.fetch(launch.site.checkout.root, commits[1])
        if not (changed := tuple(clone.changes(base, head))):
            fix = "Give a branch with commits of its own, or a range such as main..HEAD."
            raise UserError(f"'{names[1]}' changes nothing in {names[0]}", fix)
        launch.notices.append(f"The change is what {names[1]} adds to {names[0]}.")
        launch.beginnings.append(events.Adopted(task=task.id, base=base, head=head, changed=changed))


def _take_roadmap(launch: PreparedRun, asked: Sequence[str], database: Database) -> None:
    roadmap, settings = launch.site.tip.backlog, launch.settings
    if not roadmap.tasks:
        raise UserError(f"{settings.config.roadmap} has no tasks", roadmap.advice_if_empty)
    earlier = EarlierWork(launch.site, database, settings.scope, roadmap)
    names = launch.names = earlier.names
    claimed = Claims(database, settings.scope, launch.id).of_others().keys()
    unfinished = {run: tasks for run, tasks in earlier.runs.items() if not database.is_live(run)}
    launch.notices += [selection.describe_unfinished(run, tasks) for run, tasks in unfinished.items()]
    # By name, the operator may take a task that the other run has not begun.
    kept = {task for tasks in unfinished.values() for task in tasks if not asked or task in claimed}
    taken = set(filter(None, map(names.id_of, kept)))
    taken |= _leave_what_landed_elsewhere(launch, earlier, roadmap, asked)
    selected = selection.select(roadmap, asked, taken)
    launch.tasks = [task_for(task, settings, names) for task in selected]
    launch.kept_by_others = bool(taken.intersection(asked) if asked else taken)
    left_out = tuple(sorted(map(names.name_of, taken)))
    launch.settings = settings.model_copy(update={"takes_new_tasks": not asked, "left_out": left_out})
    chosen = {task.id for task in selected}
    launch.stuck = set(map(names.name_of, chosen & roadmap.with_dependants(roadmap.blocked)))
    _say_what_the_roadmap_holds(launch, roadmap, chosen, asked)
    _say_what_is_built_again(launch, earlier, chosen)
    for task, branch in earlier.branches.items():
        if task in chosen and names.name_of(task) not in claimed:
            _hold_for(launch, names.name_of(task), branch)


def _leave_what_landed_elsewhere(
    launch: PreparedRun, earlier: EarlierWork, roadmap: Backlog, asked: Sequence[str]
) -> set[str]:
    """After a switch of branch, a task is paid for again only if it is asked for by its id."""
    by_branch = defaultdict(list)
    for task, branch in earlier.landed_elsewhere().items():
        by_branch[branch].append(task)
    left = set()
    for branch, tasks in by_branch.items():
        listed, merge = one_line(", ".join(tasks), 120), shlex.join(["git", "merge", branch])
        if asked:
            launch.notices.append(f"{branch} already has work for {listed}. To take that instead: {merge}")
        else:
            left.update(tasks)
            launch.notices.append(
                f"{branch} already has work for {listed}, which is left out with all that needs it. "
                f"Take it with `{merge}`, or build a task again with --task."
            )
    return roadmap.with_dependants(left)


def _say_what_the_roadmap_holds(launch: PreparedRun, roadmap: Backlog, chosen: set[str], asked: Sequence[str]) -> None:
    path = launch.settings.config.roadmap
    problems = [p for p in roadmap.problems if p.task in chosen or p.kind == "unordered"]
    launch.notices += [f"{path}:{p.line}: {p.text}" for p in sorted(problems, key=lambda p: not p.blocks)[:_LISTED]]
    tasks = [roadmap.tasks[task] for task in roadmap.left_out]
    tasks = [task for task in tasks if not asked or task.step in asked]
    launch.left_out = {task.id: roadmap.left_out[task.id] for task in tasks}
    tasks.sort(key=lambda task: not task.left_out)
    launch.notices += [
        f"{path}:{task.line}: {task.id} is left out: {roadmap.left_out[task.id]}" for task in tasks[:_LISTED]
    ]
    if len(tasks) > _LISTED:
        launch.notices.append(f"{len(tasks) - _LISTED:,} more are left out: see `tfdflow roadmap`.")


def _say_what_is_built_again(launch: PreparedRun, earlier: EarlierWork, chosen: set[str]) -> None:
    target = launch.site.target
    rewordings = target.rewordings if isinstance(target, BranchTarget) else {}
    for task in chosen & rewordings.keys():
        launch.beginnings.append(events.Reworded(task=launch.names.name_of(task), difference=rewordings[task]))
    before = earlier.landed_before(target.name)
    if again := [task.id for task in launch.tasks if (task.id, task.title) in before and task.id not in rewordings]:
        launch.notices.append(
            f"The roadmap has {one_line(', '.join(again), 120)} open again after an earlier landing, so the work is "
            "done afresh. Strike out a task that you no longer want."
        )


def _hold_for(launch: PreparedRun, task: str, branch: TaskBranch) -> None:
    """A task whose earlier work survives on a branch is not started afresh unasked."""
    ways = f"see `tfdflow assess`, then `tfdflow adopt {task}`, or `tfdflow retry {task}` to start afresh"
    launch.notices.append(f"The branch {branch.name} survives from earlier work, so {task} waits: {ways}.")
    launch.beginnings.append(events.Parked(task=task, reason=f"the branch {branch.name} survives; {ways}"))


def _forecast(launch: PreparedRun, database: Database) -> None:
    settings, roadmap = launch.settings, launch.site.tip.backlog
    config = settings.config
    efforts, usual_calls, pace = {}, {}, past_pace(database)
    for name in {task.workflow for task in launch.tasks}:
        workflow = settings.workflows[name]
        plain = forecast.plain_loads(workflow, pace or forecast.Pace())
        loads = plain | past_loads(database, workflow)
        efforts[name] = forecast.effort(workflow, loads, shared_gates=not settings.forge_merges)
        usual_calls[name] = max(efforts[name].calls, forecast.effort(workflow, plain).calls)
    by_task = {task.id: efforts[task.workflow] for task in launch.tasks if task.id not in launch.stuck}
    launch.calls = round(sum(effort.calls for effort in by_task.values()))
    if pace:
        names = launch.names
        needs = {task: tuple(map(names.name_of, roadmap.needs.get(names.id_of(task) or task, ()))) for task in by_task}
        launch.seconds = forecast.lower_bound(needs, by_task, config.limits, lookahead=config.lookahead)
    # Stuck tasks count, since the roadmap may be mended. The floor lets a single task use all of its rounds.
    cap = round(CALL_ALLOWANCE * sum(usual_calls[task.workflow] for task in launch.tasks)) + 50
    limits = config.limits.model_copy(update={"max_calls": config.limits.max_calls or cap})
    launch.settings = settings.model_copy(update={"config": config.model_copy(update={"limits": limits})})
