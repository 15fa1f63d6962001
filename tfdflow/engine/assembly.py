"""Putting a run's parts together, with the rules' state made again from the sidecar."""

from collections.abc import Sequence

from tfdflow.engine.background import Background
from tfdflow.engine.hooks import LiveRun
from tfdflow.engine.site import Site
from tfdflow.gates.runner import Gates
from tfdflow.jobs.executor import Executor
from tfdflow.jobs.processes import Processes
from tfdflow.landing.queue import LandingQueue
from tfdflow.landing.tip import Tip
from tfdflow.model.config import Binding
from tfdflow.model.events import Event
from tfdflow.model.state import Key, TaskState
from tfdflow.phases.context import Run
from tfdflow.phases.hooks import StepHooks
from tfdflow.rules.agents import AgentPauses
from tfdflow.rules.budget import Budget
from tfdflow.rules.queue.state import Queue
from tfdflow.rules.scheduler.state import Schedule
from tfdflow.sidecar import passes, spend, tasks
from tfdflow.sidecar.stored_run import StoredRun


def assemble(
    site: Site,
    stored: StoredRun,
    executor: Executor,
    background: Background,
    processes: Processes,
    hooks: Sequence[StepHooks],
) -> LiveRun:
    def record(*events: Event) -> None:
        stored.record(*events)
        background.wake()

    def own_binding(state: TaskState, key: Key) -> Binding | None:
        return next(filter(None, (each.binding(state, key) for each in hooks)), None)

    settings, database = stored.settings, stored.database
    stored.load()
    gates = Gates(stored.run, settings.config, database, executor, record)
    queue = Queue(site.tip, gates.at_once, base_in_doubt=settings.lands, usual_seconds=passes.latest_seconds(database))
    landing = LandingQueue(
        queue,
        Tip(site.target, site.stacker),
        gates,
        record=record,
        in_the_background=background.start,
        wake=background.wake,
    )
    schedule = Schedule(
        settings,
        stored.graph,
        queue,
        _budget(stored),
        AgentPauses(),
        known={task.id for task in tasks.of_run(database, stored.run)},
        claimed=stored.claims.of_others(),
        own_binding=own_binding,
    )
    run = Run(stored.run, settings, site.checkout, site.clone, executor, landing, stored.graph, record, hooks)
    return LiveRun(run, stored, schedule, background, processes)


def _budget(stored: StoredRun) -> Budget:
    limits, spent = stored.settings.config.limits, spend.of_run(stored.database, stored.run)
    budget = Budget(limits, calls=spent.calls, tokens=spent.tokens, cost=spent.cost, seconds=spent.seconds)
    if limits.max_tasks:
        budget.begun = {task.id for task in tasks.started(stored.database, stored.run) if task.origin != "host"}
    return budget
