"""A run's coordinator: it holds the run's lock, wires the parts together, obeys the operator and ends the run."""

import signal
import sqlite3
import time
from collections.abc import Callable, Iterable
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from functools import partial

import anyio
import structlog
from anyio.to_thread import run_sync

from tfdflow.engine.branches import keep_branch
from tfdflow.engine.following import SourceEdit, edit_since, last_read
from tfdflow.engine.notices import FollowUps
from tfdflow.engine.scheduler import Halt, Scheduler
from tfdflow.engine.site import Site, open_executor
from tfdflow.gates.runner import Gates, jobs_of_gate
from tfdflow.jobs.processes import Processes
from tfdflow.landing.queue import Queue
from tfdflow.landing.tip import Tip
from tfdflow.launch.selection import roadmap_task
from tfdflow.model import events
from tfdflow.model.errors import UserError
from tfdflow.model.state import TaskState
from tfdflow.phases.context import Run
from tfdflow.recovery.assessor import Assessor
from tfdflow.sidecar import reserve
from tfdflow.sidecar.database import OVER
from tfdflow.sidecar.journal import Journal
from tfdflow.sidecar.stored_run import StoredRun
from tfdflow.sources.markdown import RoadmapTask

INTERRUPTED = 130
_AFTER_A_SYSTEM_ERROR = "The run is paused. Mend that (`tfdflow gc` frees disk), then run `tfdflow resume`."
LOOK_SECONDS = 60
"""How often the target is fetched, to build on what others have pushed."""
WATCH_SECONDS = 5
"""How often the user's checkout is compared, and waiting proposals are looked at."""


@dataclass(frozen=True)
class RunEnding:
    status: int
    reason: str = ""


class Coordinator:
    def __init__(
        self, site: Site, stored: StoredRun, processes: Processes, *, heard_from: int, wait: bool = False
    ) -> None:
        """`heard_from` is where the journal ended when the run's lock was taken: later orders are for this coordinator.

        With `wait`, the run stays alive while work waits for the operator.
        """
        self._heard_from = heard_from
        self._site, self._stored, self._processes, self._wait = site, stored, processes, wait
        self.on_tick: Callable[[], None] = lambda: None
        self._looked = self._watched = time.monotonic()
        self._edits = ""
        self._followed_commit, stored.graph.names = last_read(stored.database, stored.run)
        self._calls_seen: set[str] = set()

    async def coordinate(self) -> RunEnding:
        sidecar = self._stored.database.sidecar
        reserve.hold(sidecar)
        try:
            return await self._wire_and_drive()
        except* (OSError, sqlite3.OperationalError) as group:
            reserve.spend(sidecar)
            error = UserError(f"the system says: {_first(group)}", _AFTER_A_SYSTEM_ERROR)
            with suppress(OSError, sqlite3.Error):
                Journal(self._stored.database, self._stored.run).append(
                    events.RunChanged(state="paused", reason=str(error))
                )
            raise error from None

    async def _wire_and_drive(self) -> RunEnding:
        site, stored = self._site, self._stored
        config, database = stored.settings.config, stored.database
        with (database.sidecar.run(stored.run) / "diagnostics.jsonl").open("a") as diagnostics:
            processors: list[structlog.typing.Processor] = [
                structlog.processors.TimeStamper("iso"),
                structlog.processors.format_exc_info,
            ]
            structlog.configure(
                [*processors, structlog.processors.JSONRenderer()],
                logger_factory=structlog.WriteLoggerFactory(diagnostics),
            )
            async with AsyncExitStack() as stack:
                try:
                    executor = await open_executor(
                        stack, config, site.checkout, site.clone, self._processes, stored.note
                    )
                except UserError as error:
                    stored.record(events.RunChanged(state="paused", reason=str(error)))
                    return RunEnding(2, str(error))
                self._tip = tip = Tip(site.target, site.stacker, site.tip, stored.record)
                gates = Gates(stored.run, config, database, executor, stored.record)
                queue = Queue(
                    tip, gates, gates.at_once, stored.record, lambda: self._scheduler.wake(), stored.settings.lands
                )
                stored.load()
                stored.graph.read_roadmap = lambda: tip.point.roadmap
                self._run = Run(
                    stored.run, stored.settings, site.checkout, site.clone, executor, queue, stored.graph, stored.record
                )
                self._scheduler = scheduler = Scheduler(self._run, stored, site.read_at)
                self._follow_ups = FollowUps(scheduler, self._processes)
                self._assessor = Assessor(scheduler)
                tip.on_foreign_move, scheduler.on_tick, scheduler.before_ending = self._sync, self._tick, self._goes_on
                tip.on_outage = lambda: self._record_state("the remote answers again")
                stored.listeners.append(self._observe)
                try:
                    return await self._drive()
                except BaseExceptionGroup as group:
                    structlog.get_logger().error("crashed", exc_info=True)
                    raise _first(group) from None

    async def _drive(self) -> RunEnding:
        stored, run = self._stored, self._run
        open_jobs = [started.job for state in stored.states.values() for started in state.open_jobs.values()]
        open_jobs += [job for gate in run.queue.gates.unfinished() for job in jobs_of_gate(run.config, gate.job)]
        await run.executor.release_all(run.id, but=open_jobs)
        going = [
            state
            for state in stored.states.values()
            if not (state.parked or state.holds or state.closed or state.landed)
        ]
        run.queue.repairs = {state.id: set(state.repairing) for state in going if state.repairing}
        async with anyio.create_task_group() as group:
            self._scheduler.group = group
            group.start_soon(self._hear_signals)
            for order in stored.journal.orders_since(self._heard_from):
                self._obey(order)
            await self._sync()
            self._assessor.catch_up()
            self._scheduler.chore(self._watch_checkout)
            await self._scheduler.drive()
            await self._watch_checkout()
            group.cancel_scope.cancel()
        ending = self._end()
        await self._follow_ups.notify("ended", "", ending.reason or "all selected work is done")
        return ending

    async def _hear_signals(self) -> None:
        with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, signal.SIGHUP) as signals:
            async for number in signals:
                if number != signal.SIGHUP:  # a run outlives its terminal
                    now = number == signal.SIGTERM or self._scheduler.halt is not None
                    self._stored.record(events.OperatorAsked(to="stop now" if now else "stop"))

    def _observe(self, event: events.Event) -> None:
        scheduler, state = self._scheduler, self._stored.states.get(event.task)
        if isinstance(event, events.OperatorAsked):
            self._obey(event.to)
        elif isinstance(event, events.JobStarted):
            self._calls_seen.add(f"{event.task} {event.node}")
        elif isinstance(event, events.JobFinished) and state and state.closed and state.closed.how == "skipped":
            scheduler.chore(keep_branch, self._run, state)  # the edits of the job that the skip cut short
        elif isinstance(event, events.JobFinished) and (event.outcome.answer.reply or {}).get("waits_for"):
            self._take_new_tasks()
            self._stored.graph.rank()
        elif isinstance(event, events.Landed) and state and state.spec.origin == "host":
            scheduler.chore(self._sync)

    def _obey(self, order: str) -> None:
        scheduler = self._scheduler
        if order in ("pause", "continue"):
            scheduler.paused = order == "pause"
            self._record_state("by the operator")
            scheduler.wake()
        else:
            scheduler.stop(Halt(INTERRUPTED, "stopped by the operator"))
            if order == "stop now":
                scheduler.cancel_jobs()

    def _record_state(self, why_it_goes_on: str) -> None:
        """The operator's pause and the remote's outage each hold the run, and the end of one does not end the other."""
        if self._scheduler.paused:
            change = events.RunChanged(state="paused", reason="by the operator")
        elif self._tip.outage:
            change = events.RunChanged(state="paused", reason=f"waiting for the remote: {self._tip.outage}")
        else:
            change = events.RunChanged(state="running", reason=why_it_goes_on)
        self._stored.record(change)

    async def _sync(self) -> None:
        """Bring the tasks into line with a tip that this coordinator did not make, or whose roadmap has grown."""
        stored, graph, point = self._stored, self._stored.graph, self._tip.point
        edit = self._edit_of_the_roadmap()
        going = [state for state in stored.states.values() if not state.landed and not state.closed]
        # All of this happens before the first wait, so that no step reads the new roadmap by the old names.
        if edit:
            graph.names = edit.names
        landed = {state.id: commit for state in going if (commit := self._landing_that_got_through(state))}
        if edit:
            tasks = [state for state in going if state.spec.origin == "roadmap" and state.id not in landed]
            stored.retitle({state.id: entry.title for state in tasks if (entry := graph.entry(state.id))})
            news = [event for state in tasks for event in edit.news_for(state)]
            stored.record(events.RoadmapFollowed(commit=point.commit, ids=graph.names.ids), *news)
        stored.record(*(events.Landed(task=task, commit=commit) for task, commit in landed.items()))
        for state in going:
            if not state.landed and not state.closed and (closing := self._closing_for(state)):
                await keep_branch(self._run, state)
                stored.record(closing)
        self._take_new_tasks()
        graph.rank()
        self._scheduler.look_at(*stored.states)

    def _edit_of_the_roadmap(self) -> SourceEdit | None:
        point, path = self._tip.point, self._stored.settings.config.roadmap
        since, self._followed_commit = self._followed_commit, point.commit
        if not point.roadmap or since == point.commit:
            return None
        return edit_since(self._site.clone, path, since, self._stored.graph.names, point.roadmap)

    def _landing_that_got_through(self, state: TaskState) -> str | None:
        if self._is_with_the_forge(state):
            return None
        has_landed = partial(self._site.target.has_landed, tip=self._tip.point.commit)
        return next(filter(has_landed, state.landings), None)

    def _is_with_the_forge(self, state: TaskState) -> bool:
        """Then the forge says when it has landed."""
        return self._stored.settings.config.land == "pr" and bool(state.landings) and not state.parked

    def _closing_for(self, state: TaskState) -> events.Closed | None:
        graph = self._stored.graph
        if not graph.roadmap or state.spec.origin != "roadmap":
            return None
        entry = graph.entry(state.id)
        if entry and (why := graph.roadmap.left_out.get(entry.id)):
            return events.Closed(task=state.id, how="skipped", reason=why)
        if (entry and not entry.done) or self._is_with_the_forge(state):
            return None
        reason = "it is ticked in the roadmap" if entry else "it is no longer in the roadmap"
        return events.Closed(task=state.id, how="elsewhere", reason=reason)

    def _take_new_tasks(self) -> None:
        """Those that the roadmap has gained, and the optional ones that a task of the run has come to need."""
        stored, graph, settings = self._stored, self._stored.graph, self._stored.settings
        if not (roadmap := graph.roadmap):
            return
        known = {row[0] for row in stored.database.rows("SELECT id FROM tasks WHERE run = ?", stored.run)}
        known.update(settings.left_out)

        def add(tasks: Iterable[RoadmapTask]) -> list[str]:
            specs = [
                roadmap_task(t, settings, graph.names) for t in tasks if not t.done and t.id not in roadmap.left_out
            ]
            new = {spec.id: spec for spec in specs if spec.id not in known}
            known.update(new)
            stored.record(*(events.TaskAdded(task=name, spec=spec) for name, spec in new.items()))
            return list(new)

        if settings.takes_new_tasks:
            add(task for task in roadmap.tasks.values() if not task.optional)
        has_optional = any(task.optional for task in roadmap.tasks.values())
        needing = [state.id for state in stored.states.values() if not state.closed] if has_optional else []
        while needing:
            needs = (graph.entry(need) for task in needing for need in graph.open_needs(task))
            needing = add(entry for entry in needs if entry and entry.optional)

    def _tick(self) -> None:
        scheduler, now = self._scheduler, time.monotonic()
        if scheduler.claimed and (claimed := self._stored.claims.of_others()) != scheduler.claimed:
            scheduler.look_at(*(claimed.keys() ^ scheduler.claimed.keys()))
            scheduler.claimed, self._looked = claimed, 0
        if now - self._looked > LOOK_SECONDS and not scheduler.halt:
            self._looked = now
            self._run.queue.look_again()
        if now - self._watched > WATCH_SECONDS:
            self._watched = now
            self._follow_ups.start_triage()
            scheduler.chore(self._watch_checkout)
        self.on_tick()

    async def _watch_checkout(self) -> None:
        calls, self._calls_seen = self._calls_seen, set(self._scheduler.calls_under_way)
        before, self._edits = self._edits, await run_sync(self._site.checkout.edits) or "none"
        if before and before != self._edits and calls:
            paths = sorted(
                {line.rpartition(" ")[0] for line in set(before.split("\n")) ^ set(self._edits.split("\n"))} - {""}
            )
            text = f"your checkout changed ({', '.join(paths[:5])}) during {', '.join(sorted(calls)[:5])}"
            self._stored.note(f"{text}; if that was not you, an agent left its worktree")

    def _goes_on(self) -> bool:
        """Nothing can start now. Is there more to come?"""
        scheduler, database = self._scheduler, self._stored.database
        scheduler.publish()
        if self._follow_ups.start_last_tasks():
            return True
        unfinished = [task for task, standing in scheduler.standings.items() if standing.status not in OVER]
        for task, other in scheduler.claimed.items():
            status = database.value("SELECT status FROM tasks WHERE run = ? AND id = ?", other, task)
            if (
                task in unfinished
                and status not in ("parked", "approval", "blocked", "waiting")
                and database.is_live(other)
            ):
                return True
        if self._wait:  # what needs a task that the operator set aside would keep the run waiting for ever
            self._close_what_is_not_ours(claimed={})
        return self._wait and bool(unfinished)

    def _end(self) -> RunEnding:
        stored, scheduler = self._stored, self._scheduler
        if not scheduler.halt:
            self._close_what_is_not_ours(scheduler.claimed)
        scheduler.publish(*stored.states)
        left = [task for task, standing in scheduler.standings.items() if standing.status not in OVER]
        if scheduler.halt and (left or scheduler.halt.status == 2):
            ending, state = RunEnding(scheduler.halt.status, scheduler.halt.reason), "stopped"
            state = "paused" if ending.status == 2 else state
        elif left:
            ending, state = RunEnding(1, scheduler.refusal or "work waits for the operator"), "waiting"
        else:
            theirs = any(
                s.closed and s.closed.how == "elsewhere" and not stored.graph.is_done(s.id)
                for s in stored.states.values()
            )
            ending, state = RunEnding(1, "another run has some of the tasks") if theirs else RunEnding(0), "finished"
        stored.record(events.RunChanged.model_validate({"state": state, "reason": ending.reason}))
        return ending

    def _close_what_is_not_ours(self, claimed: dict[str, str]) -> None:
        """Tasks that another run has, and whatever waits for those or for a task that the operator set aside."""
        stored, graph = self._stored, self._stored.graph
        while True:
            closings = []
            for state in [
                state for state in stored.states.values() if not (state.closed or state.landed or state.head)
            ]:
                others = [other for need in graph.open_needs(state.id) if (other := graph.state(need))]
                if state.id in claimed:
                    closings.append(
                        events.Closed(task=state.id, how="elsewhere", reason=f"run {claimed[state.id]} has it")
                    )
                elif cause := next((other.closed for other in others if other.closed), None):
                    how = "elsewhere" if cause.how == "elsewhere" else "skipped"
                    closings.append(
                        events.Closed.model_validate({"task": state.id, "how": how, "reason": f"it needs {cause.task}"})
                    )
            if not closings:
                return
            stored.record(*closings)


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
