"""From a request to a run that is on record, and from a run on record to its coordinator."""

import json
import os
import platform
import secrets
import shlex
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import networkx as nx

from tfdflow import __version__
from tfdflow.engine import preflight, selection
from tfdflow.engine.charters import check_input, check_names, draw_up, resolved_config, source_of
from tfdflow.engine.ledger import read_charter, write_charter
from tfdflow.engine.scheduling import forecast
from tfdflow.engine.site import Site
from tfdflow.landing.targets import BranchTarget
from tfdflow.model import events
from tfdflow.model.charter import Charter
from tfdflow.model.config import Config
from tfdflow.model.errors import UserError
from tfdflow.recovery.branches import bring_in, task_branches
from tfdflow.repo.checkout import Checkout
from tfdflow.repo.clone import Clone
from tfdflow.sidecar import locks
from tfdflow.sidecar.claims import Claims
from tfdflow.sidecar.database import Database
from tfdflow.sidecar.journal import Journal
from tfdflow.sidecar.layout import Sidecar

CALL_ALLOWANCE = 3
"""The default cap on calls, as a multiple of the forecast."""
_GUIDES = ("AGENTS.md", "CLAUDE.md")


@dataclass(frozen=True)
class Request:
    repo: Path
    config: Path | None = None
    workflow: str | None = None
    tasks: Sequence[str] = ()
    goal: str | None = None
    revisions: str | None = None
    """A branch or a range that is the goal's work already, as for a review."""
    resolved: Config | None = None
    """A config to use as it is, instead of reading one."""


@dataclass
class Launch:
    """What a run will do."""

    id: str
    site: Site
    charter: Charter
    tasks: list[events.Task]
    notices: list[str]
    stuck: set[str] = field(default_factory=set)
    """The tasks that a problem in the roadmap keeps from running: their own, or that of a task they need."""
    calls: int = 0
    seconds: float | None = None
    """The lower bound, if earlier runs give durations to go by."""
    kept_by_others: bool = False
    beginnings: list[events.Event] = field(default_factory=list)


@contextmanager
def prepare(request: Request, *, dry_run: bool = False) -> Iterator[Launch]:
    """Read and check everything. A dry run does so in a temporary folder, and writes nothing else."""
    if request.goal is not None and request.tasks:
        raise UserError("--goal and --task cannot be combined", "A run takes either one goal or roadmap tasks.")
    preflight.check_git()
    checkout, is_goal = Checkout(request.repo), request.goal is not None
    config = request.resolved or resolved_config(checkout, request.config)
    charter = draw_up(checkout, config, request.workflow, goal=is_goal, config_file=request.config)
    check_input(charter, goal=is_goal, change=bool(request.revisions))
    with tempfile.TemporaryDirectory(prefix="tfdflow-") as scratch:
        clone = Clone.scratch(checkout, Path(scratch)) if dry_run else open_clone(checkout)
        site = Site(checkout, clone, config, uses_roadmap=not is_goal, new_run=True)
        if isinstance(site.target, BranchTarget) and not dry_run:
            site.target.catch_up()
        database = Database(Sidecar.beside(checkout.root), create=not dry_run)
        launch = Launch(
            f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}", site, charter, [], [*site.target.remarks]
        )
        if request.goal is not None:
            _take_goal(launch, request.goal, request.revisions)
        else:
            _take_roadmap(launch, request.tasks, database)
        launch.notices += preflight.unseen_work(site, uses_roadmap=not is_goal)
        _forecast(launch, database)
        guides = [name for name in _GUIDES if clone.git.read(site.tip.commit, name) is not None]
        launch.charter = launch.charter.model_copy(update={"guides": (*guides, *config.docs)})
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


def _take_goal(launch: Launch, goal: str, revisions: str | None) -> None:
    task = selection.goal_task(goal, launch.id, launch.charter.workflow)
    launch.tasks = [task]
    if revisions:
        git, clone = launch.site.checkout.git, launch.site.clone
        old, dots, new = revisions.replace("...", "..").rpartition("..")
        names = (old or "HEAD" if dots else _trunk(launch, new), new or "HEAD")
        commits = [git.resolve(name) or git.resolve(f"origin/{name}") for name in names]
        if not commits[0] or not commits[1] or not (base := git.ask("merge-base", commits[0], commits[1])):
            raise UserError(f"'{revisions}' is no branch or range of this repository", "Give a branch, or OLD..NEW.")
        head = clone.fetch(launch.site.checkout.root, commits[1])
        if not (changed := tuple(clone.changes(base, head))):
            fix = "Give a branch with commits of its own, or a range such as main..HEAD."
            raise UserError(f"'{names[1]}' changes nothing in {names[0]}", fix)
        launch.notices.append(f"The change is what {names[1]} adds to {names[0]}.")
        launch.beginnings.append(events.Adopted(task=task.id, base=base, head=head, changed=changed))


def _trunk(launch: Launch, reviewed: str) -> str:
    """With no remote, the base is whichever branch is checked out, and that may be the one to review."""
    checkout, base = launch.site.checkout, launch.charter.base
    if checkout.fetch_url or checkout.git.resolve(reviewed) != checkout.git.resolve(base):
        return base
    trunks = checkout.branches("refs/heads/main", "refs/heads/master")
    return base if base in trunks else next(iter(trunks), base)


def _take_roadmap(launch: Launch, asked: Sequence[str], database: Database) -> None:
    roadmap, charter = launch.site.tip.roadmap, launch.charter
    assert roadmap
    if not roadmap.tasks:
        raise UserError(
            f"{charter.config.roadmap} has no tasks", "Write each as a checkbox: `- [ ] 1.1.1. Add a cache.`"
        )
    unfinished = selection.unfinished_runs(database, charter.scope)
    taken = {task for tasks in unfinished.values() for task in tasks}
    if asked:  # by name, the operator may take a task that the other run has not begun
        taken &= Claims(database, charter.scope, launch.id).of_others().keys()
    launch.notices += [selection.describe_unfinished(run, tasks) for run, tasks in unfinished.items()]
    launch.tasks = [selection.roadmap_task(task, charter) for task in selection.select(roadmap, asked, taken)]
    launch.kept_by_others = bool(taken.intersection(asked) if asked else taken)
    launch.charter = charter.model_copy(update={"takes_new_tasks": not asked, "left_out": tuple(sorted(taken))})
    chosen = {task.id for task in launch.tasks}
    needed_by: nx.DiGraph[str] = nx.DiGraph([(need, task) for task in chosen for need in roadmap.needs[task]])
    needed_by.add_nodes_from(roadmap.blocked)
    launch.stuck = chosen.intersection(chain.from_iterable(nx.bfs_layers(needed_by, list(roadmap.blocked))))
    problems = [p for p in roadmap.problems if p.task in chosen or p.kind == "unordered"]
    launch.notices += [
        f"{charter.config.roadmap}:{p.line}: {p.text}" for p in sorted(problems, key=lambda p: not p.blocks)[:8]
    ]
    claimed = Claims(database, charter.scope, launch.id).of_others()
    _hold_for_survivors(launch, chosen - claimed.keys())


def _hold_for_survivors(launch: Launch, tasks: set[str]) -> None:
    """A task whose earlier work survives on a branch is not started afresh unasked."""
    site = launch.site
    for branch in task_branches(site.checkout, site.tip.roadmap):
        if (task := branch.task) in tasks and not site.clone.git.is_ancestor(
            bring_in(site.checkout, site.clone, branch.commit), site.tip.commit
        ):
            tasks.remove(task)
            ways = f"see `tfdflow assess`, then `tfdflow adopt {task}`, or `tfdflow retry {task}` to start afresh"
            launch.notices.append(f"The branch {branch.name} survives from earlier work, so {task} waits: {ways}.")
            launch.beginnings.append(events.Parked(task=task, reason=f"the branch {branch.name} survives; {ways}"))


def _forecast(launch: Launch, database: Database) -> None:
    charter, roadmap = launch.charter, launch.site.tip.roadmap
    config = charter.config
    efforts, usual_calls, pace = {}, {}, forecast.past_pace(database)
    for name in {task.workflow for task in launch.tasks}:
        workflow = charter.workflows[name]
        plain = forecast.plain_loads(workflow, pace or forecast.Pace())
        loads = plain | forecast.past_loads(database, workflow)
        efforts[name] = forecast.effort(workflow, loads, shared_gates=config.land != "pr")
        usual_calls[name] = max(efforts[name].calls, forecast.effort(workflow, plain).calls)
    by_task = {task.id: efforts[task.workflow] for task in launch.tasks if task.id not in launch.stuck}
    launch.calls = round(sum(effort.calls for effort in by_task.values()))
    if pace:
        needs = {task: roadmap.needs[task] if roadmap else () for task in by_task}
        launch.seconds = forecast.lower_bound(needs, by_task, config.limits, lookahead=config.lookahead)
    # Stuck tasks count, since the roadmap may be mended. The floor lets a single task use all of its rounds.
    cap = round(CALL_ALLOWANCE * sum(usual_calls[task.workflow] for task in launch.tasks)) + 50
    limits = config.limits.model_copy(update={"max_calls": config.limits.max_calls or cap})
    launch.charter = charter.model_copy(update={"config": config.model_copy(update={"limits": limits})})


def begin(launch: Launch) -> Database:
    """Put the run on record, all at once."""
    site, charter = launch.site, launch.charter
    database = Database(site.clone.sidecar, create=True)
    write_charter(database, launch.id, charter)
    versions = f"tfdflow {__version__}, Python {platform.python_version()}, {site.clone.git('version')}"
    command = shlex.join(["tfdflow", *sys.argv[1:]]).encode(errors="replace").decode()
    notes = [
        f"launched with: {command}",
        versions,
        f"lands on {site.target.name}, from {site.tip.commit[:10]}" if charter.lands else "lands nothing",
        *launch.notices,
    ]
    with database.transaction():
        row = (launch.id, time.time(), site.target.name, site.tip.commit)
        database.rows("INSERT INTO runs (id, started, target, start) VALUES (?, ?, ?, ?)", *row)
        Journal(database, launch.id).append(
            *(events.Noted(text=text) for text in notes),
            *(events.TaskAdded(task=task.id, spec=task) for task in launch.tasks),
            *launch.beginnings,
        )
        for task in {event.task for event in launch.beginnings if event.task and charter.uses_roadmap}:
            Claims(database, charter.scope, launch.id).take(task, site.read_at)
    return database


def take_over(sidecar: Sidecar, run: str) -> int:
    """Become the run's only coordinator, until the returned descriptor is closed or this process dies."""
    for _ in range(20):  # a report that asks whether the run is live holds the lock for an instant
        if (descriptor := locks.take(sidecar.lock(run))) is not None:
            return descriptor
        time.sleep(0.05)
    raise UserError(f"run {run} is running already", "Watch it with `tfdflow status`, or end it with `tfdflow stop`.")


def reopen(database: Database, run: str, config_file: Path | None, tell: Callable[[str], None]) -> Site:
    """The site of a run on record. A corrected config replaces the frozen one, and the change is noted."""
    checkout, charter = Checkout(database.sidecar.repo), read_charter(database, run)
    old = charter.config
    if config_file:
        new = resolved_config(checkout, config_file, old.base)
        new = new.model_copy(
            update={"limits": new.limits.model_copy(update={"max_calls": new.limits.max_calls or old.limits.max_calls})}
        )
        if fixed := [key for key in ("base", "roadmap", "land") if getattr(new, key) != getattr(old, key)]:
            fix = "Put it back. To change it, skip this run's tasks and start a new run."
            raise UserError(f"`{fixed[0]}` cannot change within a run, and was '{getattr(old, fixed[0])}'", fix)
        if charter.lands and old.gates and not new.gates:
            raise UserError(f"{config_file} sets no gates", 'Add them, as in gates = ["make test"].')
        before, after = _flat(old.model_dump(mode="json")), _flat(new.model_dump(mode="json"))
        keys = [key for key in before | after if before.get(key) != after.get(key)]
        changes = [
            f"{key}: changed" if ".env." in key else f"{key}: {before.get(key)} -> {after.get(key)}" for key in keys
        ]
        charter = charter.model_copy(update={"config": new, "config_source": source_of(config_file)})
        check_names(charter, checkout)
        write_charter(database, run, charter)
        note = "\n".join([f"config changed, from {config_file}", *changes])
        Journal(database, run).append(events.Noted(text=note))
        tell(note)
    elif (source := charter.config_source) and Path(source[0]).is_file() and source_of(Path(source[0])) != source:
        apply = f"tfdflow resume --run {run} --config {shlex.quote(source[0])}"
        tell(f"{source[0]} has changed, but the run keeps the config that it had. To apply it, stop and run: {apply}")
    return Site(checkout, open_clone(checkout), charter.config, uses_roadmap=charter.uses_roadmap)


def _flat(table: dict[str, object], prefix: str = "") -> dict[str, str]:
    flat: dict[str, str] = {}
    for key, value in table.items():
        flat |= _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: json.dumps(value)}
    return flat
