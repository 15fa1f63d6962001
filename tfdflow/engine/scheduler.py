"""The one loop that drives a run: look again at each task that changed, and start what fits."""

import shutil
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

import anyio
import structlog
from anyio.abc import TaskGroup

from tfdflow.engine.branches import keep_branch
from tfdflow.model import events
from tfdflow.model.errors import TaskFault, UserError
from tfdflow.model.state import Key, TaskState
from tfdflow.model.text import one_line
from tfdflow.model.workflow import OPERATOR
from tfdflow.phases import audit, gate, implement, integrate, plan, review
from tfdflow.phases.context import Run, Step
from tfdflow.phases.stacking import Unstackable
from tfdflow.rules.agents import AgentPauses
from tfdflow.rules.budget import Budget
from tfdflow.rules.next_steps import Park, is_complete, next_steps, reason_to_park
from tfdflow.rules.slots import Rank, Slots
from tfdflow.rules.status import leeway, outdated_assumptions, rank, standing
from tfdflow.sidecar.stored_run import StoredRun, TaskStatus

PERFORM: dict[str, Callable[[Step], Awaitable[None]]] = {
    "plan": plan.perform,
    "review": review.perform,
    "implement": implement.perform,
    "gate": gate.perform,
    "integrate": integrate.perform,
    "audit": audit.perform,
}
TICK_SECONDS = 0.2
WORTH_WAITING = 0.2
"""How long a slot may be held for a more urgent task, as a share of the mean call."""
FULL_DISK_BYTES = 50_000_000
log = structlog.get_logger()


@dataclass(frozen=True)
class Halt:
    """Why a run starts nothing more, and the exit status that follows."""

    status: int
    reason: str


class Scheduler:
    group: TaskGroup

    def __init__(self, run: Run, stored: StoredRun, roadmap_read_at: float) -> None:
        self.run, self.stored, self._graph, self._read_at = run, stored, run.graph, roadmap_read_at
        limits = run.config.limits
        self.roster = AgentPauses(run.config, stored.database)
        self._budget = Budget(limits, stored.database, run.id)
        self._slots: Slots[Step] = Slots(limits.tasks or 1, limits.agents or 1)
        self.halt: Halt | None = None
        self.paused = False
        self.refusal: str | None = None
        """Why a ready step was last kept from starting, if waiting will not help."""
        self.claimed = stored.claims.of_others()
        self.standings: dict[str, TaskStatus] = {}
        self.on_tick: Callable[[], None] = lambda: None
        self.before_ending: Callable[[], bool] = lambda: False
        """Asked when nothing is left to do. It returns True to keep the run going."""
        self._running: dict[str, dict[Key, anyio.CancelScope]] = {}
        self._calls: set[Step] = set()
        self._chores = 0
        self._concluding: set[str] = set()
        self._dirty = dict.fromkeys(stored.states)
        self._unpublished: set[str] = set()
        self._has_news = False
        self._shown: dict[str, tuple[object, ...]] = {}
        self._awaiting_base: set[str] = set()
        self._wake = anyio.Event()
        stored.listeners += [self._budget.observe, self._observe]

    def wake(self) -> None:
        self._wake.set()

    def look_at(self, *tasks: str) -> None:
        self._dirty.update(dict.fromkeys(tasks))
        self.wake()

    def stop(self, halt: Halt) -> None:
        """Drain: the jobs under way finish and are journalled, and none starts."""
        self.halt = self.halt or halt
        self.run.queue.draining = True
        self.run.queue.tip.impatient.set()
        self.run.queue.wake()
        self.wake()

    def cancel_jobs(self) -> None:
        for step in self._calls:
            if started := step.state.open_jobs.get(step.key):
                self.chore(self.run.executor.cancel, started.job)
        self.chore(self.run.queue.cancel_gates)

    def chore(self, work: Callable[..., Awaitable[None]], *args: object) -> None:
        """Work beside the steps, which the run waits for before it ends."""

        async def counted() -> None:
            await self._halting_on_error(work(*args))
            self._chores -= 1
            self.wake()

        self._chores += 1
        self.group.start_soon(counted)

    @property
    def calls_under_way(self) -> list[str]:
        return [f"{step.task} {step.name}" for step in self._calls]

    async def drive(self) -> None:
        """Returns when nothing more can be done."""
        next_tick = 0.0
        self.group.start_soon(self._halting_on_error, self.run.queue.serve(self.group))
        await anyio.lowlevel.checkpoint()
        while True:
            self._wake = anyio.Event()
            if time.monotonic() >= next_tick:
                next_tick = time.monotonic() + TICK_SECONDS
                self._tick()
            may_start_later = self._advance()
            if self._has_news:
                self.publish()
            if (
                self._is_idle()
                and not self._wake.is_set()
                and (self.halt or not (may_start_later or self.before_ending()))
            ):
                return
            with anyio.move_on_after(max(0, next_tick - time.monotonic())):
                await self._wake.wait()

    def _is_idle(self) -> bool:
        queue = self.run.queue
        if self.halt:
            return not (self._calls or self._chores or queue.busy)
        working = self._running.keys() - self.run.resting.keys()
        return not (working or self._chores or queue.busy or (self._awaiting_base and not queue.base_is_green))

    def _tick(self) -> None:
        self.stored.catch_up()
        self.roster.reload()
        self.on_tick()
        self.publish()

    def publish(self, *also: str) -> None:
        """Bring the stored summaries up to date. Only reports read those, so all but an ending can wait for a tick."""
        self._has_news = False
        self._unpublished.update(also)
        fresh = {task: standing(self.stored.states[task], self._graph, self.claimed) for task in self._unpublished}
        self._unpublished.clear()
        if changed := {task: now for task, now in fresh.items() if self.standings.get(task) != now}:
            self.standings |= changed
            self.stored.publish(changed)

    def _observe(self, event: events.Event) -> None:
        state = self.stored.states.get(event.task)
        if not state:
            return
        self.look_at(event.task)
        self._has_news |= bool(state.landed or state.closed or state.parked)
        if isinstance(event, events.JobFinished):
            name = event.agent or state.workflow.nodes[event.node].command or ""
            if news := self.roster.observe(name, event.outcome.answer.fault):
                self.stored.note(news)
        elif isinstance(event, events.Landed | events.Closed | events.Adopted | events.Retried | events.Parked):
            self._withdraw(state)
        elif isinstance(event, events.Renumbered | events.Reworded):
            self._withdraw(state)  # its candidate is out of date, and so is a prompt that is still being put together
            for key, scope in self._running.get(state.id, {}).items():
                if key not in state.open_jobs:
                    scope.cancel()
        elif isinstance(event, events.Held):
            self.run.queue.withdraw(state.id)

    def _withdraw(self, state: TaskState) -> None:
        self.run.queue.withdraw(state.id)
        for key, scope in self._running.get(state.id, {}).items():
            if state.workflow.nodes[key[0]].phase in ("gate", "integrate"):
                scope.cancel()
        if state.landed:
            self.stored.claims.mark_landed(state.id)
        elif state.closed:
            self.stored.claims.release(state.id)
            for started in state.open_jobs.values():
                self.chore(self.run.executor.cancel, started.job)

    def _advance(self) -> bool:
        """Says whether a step that cannot start now will be able to by itself."""
        if self.run.queue.base_is_green and self._awaiting_base:
            self._dirty.update(dict.fromkeys(self._awaiting_base))
            self._awaiting_base.clear()
        while self._dirty:
            batch, self._dirty = self._dirty, {}
            for task in batch:
                if task in self.stored.states:
                    self._reconsider(self.stored.states[task])
        self.refusal, self._provider_waits = None, False
        if self._slots.waiting and not self.halt and not self.paused and not self._disk_is_full():
            try:
                self._slots.fill(self._try_to_start, self._expected())
            except UserError as error:
                self.stop(Halt(2, str(error)))
        return self._provider_waits or (self._slots.waiting and not self.refusal) or self.paused

    def _expected(self) -> dict[str, Rank]:
        """A ruling is about to let these tasks' reviews start, or their dependants.

        A short wait for it costs less than making them wait for the whole of a call that began just before.
        """
        expected = {}
        for task in self.run.queue.due_within(WORTH_WAITING * self._budget.mean_call_seconds):
            state = self.stored.states[task]
            phases = {state.workflow.nodes[name].phase for name, _ in self._running.get(task, ())}
            if "gate" in phases or ("integrate" in phases and self._graph.dependants[task]):
                expected[task] = self._rank(state)
        return expected

    def _rank(self, state: TaskState) -> Rank:
        return rank(state, self._graph, self.run.config.limits.tasks or 1)

    def _disk_is_full(self) -> bool:
        full = shutil.disk_usage(self.stored.database.sidecar.root).free < FULL_DISK_BYTES
        if full:
            self.stop(Halt(2, "the disk is full\nFree some space (`tfdflow gc` helps), then run `tfdflow resume`."))
        return full

    def _reconsider(self, state: TaskState) -> None:
        task, running = state.id, self._running.get(state.id, {})
        self._unpublished.add(task)
        shown = state.implemented, state.fixes, state.landed, state.closed, state.request
        if self._shown.get(task) != shown:
            self._shown[task] = shown
            self._dirty.update(dict.fromkeys(self._graph.dependants[task]))
        if not running and not state.open_jobs and task not in self._concluding and self._conclude(state):
            self._slots.offer(task, (), [])
            return
        known = {step.key: step for step in self._slots.ready(task)}
        ready, aside = [], bool(state.landed) or state.spec.origin == "host"
        for key in self._allowed_steps(state):
            step = known.get(key) or Step(self.run, state, *key)
            if key in running:
                continue
            if key in state.open_jobs and self.halt and self.halt.status == 2:
                continue  # whatever went wrong with it would go wrong again
            if key in state.open_jobs:
                self.roster.choose(step)
                self._slots.occupy(step, task, aside=aside)
                self._start(step, is_call=True)
            elif step.node.command or step.node.role not in (None, OPERATOR):
                ready.append(step)
            elif not self.halt:
                self._start(step, is_call=False)
        self._slots.offer(task, self._rank(state), ready, aside=aside)

    def _conclude(self, state: TaskState) -> bool:
        """With nothing under way for the task, settle what its state calls for. Says whether it is at rest."""
        if state.closed or state.parked:
            return True
        if park := reason_to_park(state):
            self._concluding.add(state.id)
            self.chore(self._park, state, park)
            return True
        if is_complete(state):
            if state.workflow.builders and not state.landed:
                self._concluding.add(state.id)
                self.chore(self._leave_on_a_branch, state)
            elif not state.landed:
                self.stored.record(events.Closed(task=state.id, how="done"))
            return True
        if outdated := outdated_assumptions(state, self._graph):
            # A refusal stands: the plan is about to be made again, and asking twice would cost it a round.
            reviews = [r for r in state.workflow.of_phase("review", state.workflow.planning) if not state.refusals(r)]
            why, wasted = f"{', '.join(outdated)} had a fix", sum(len(state.results[name]) for name in reviews)
            self.stored.record(events.Reset(task=state.id, nodes=tuple(reviews), why=why, wasted=wasted))
        return False

    async def _park(self, state: TaskState, park: Park) -> None:
        await keep_branch(self.run, state)
        self.stored.record(events.Parked(task=state.id, node=park.node, reason=park.reason, evidence=park.evidence))
        self._concluding.discard(state.id)

    async def _leave_on_a_branch(self, state: TaskState) -> None:
        """Its workflow builds and has no landing, so a branch is the only way to reach the work."""
        await keep_branch(self.run, state)
        where = f"its workflow lands nothing, so the work is on {state.branch.branch}" if state.branch else ""
        self.stored.record(events.Closed(task=state.id, how="done", reason=where))
        self._concluding.discard(state.id)

    def _allowed_steps(self, state: TaskState) -> list[Key]:
        if state.id in self.claimed:
            return []
        config, workflow = self.run.config, state.workflow
        room = leeway(state, self._graph, lookahead=config.lookahead, unmergeable=self.run.unmergeable.get(state.id))
        if room == "none" or outdated_assumptions(state, self._graph):
            return list(state.open_jobs)
        if self.run.settings.lands and not self.run.queue.base_is_green and room == "all":
            self._awaiting_base.add(state.id)
            room = "plan"
        return [
            key for key in next_steps(state) if room == "all" or key[0] in workflow.planning or key in state.open_jobs
        ]

    def _try_to_start(self, step: Step) -> bool:
        begins = not step.state.started and step.task not in self._running and step.state.spec.origin != "host"
        if refusal := self._budget.refuses_a_call(len(self._calls)) or (begins and self._budget.refuses_a_task()):
            self.refusal = refusal
            return False
        if not self.roster.choose(step):
            step.waited_for, self._provider_waits = "provider limit", True
            return False
        if begins and step.state.spec.origin == "roadmap" and not self.stored.claims.take(step.task, self._read_at):
            self.claimed[step.task] = self.stored.claims.of_others().get(step.task, "?")
            self.look_at(step.task)
            return False
        if begins:
            self._budget.begin(step.task)
        self._start(step, is_call=True)
        return True

    def _start(self, step: Step, *, is_call: bool) -> None:
        async def perform() -> None:
            with scope, suppress(Unstackable):
                await self._halting_on_error(self._perform(step))
            del self._running[step.task][step.key]
            if not self._running[step.task]:
                del self._running[step.task]
            self._calls.discard(step)
            self._slots.vacate(step)
            self.look_at(step.task)

        scope = self._running.setdefault(step.task, {})[step.key] = anyio.CancelScope()
        if is_call:
            self._calls.add(step)
        self.group.start_soon(perform)

    async def _perform(self, step: Step) -> None:
        try:
            await PERFORM[step.node.phase](step)
        except TaskFault as fault:
            if step.key in step.state.open_jobs:
                raise  # the job must still be collected, which parking would try again at once
            log.error("parking", task=step.task, cause=fault.cause, exc_info=True)
            await self._park(
                step.state, Park(step.name, f"{step.name} cannot go on: {one_line(fault.cause)}", str(fault))
            )

    async def _halting_on_error(self, work: Awaitable[None]) -> None:
        try:
            await work
        except UserError as error:
            log.error("halting", cause=error.cause, exc_info=True)
            self.stop(Halt(2, str(error)))
