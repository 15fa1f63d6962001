"""Carrying out what the scheduler's rules decide, and logging each decision with its cause."""

import time

import anyio
import structlog

from tfdflow.engine import steps
from tfdflow.engine.branches import conclude
from tfdflow.engine.hooks import LiveRun
from tfdflow.model.events import Closed, Parked
from tfdflow.model.jobs import job_id
from tfdflow.phases.context import Step
from tfdflow.rules.scheduler import actions
from tfdflow.rules.scheduler.state import StepId
from tfdflow.sidecar import pauses

log = structlog.get_logger()


class Performer:
    def __init__(self, live: LiveRun, source_read_at: float) -> None:
        self._run = live.run
        self._stored = live.stored
        self._schedule = live.schedule
        self._background = live.background
        self._source_read_at = source_read_at
        self._scopes: dict[StepId, anyio.CancelScope] = {}

    def carry_out(self, action: actions.SchedulerAction) -> None:
        match action:
            case actions.StartStep():
                self._start(action)
            case actions.CancelStep(step, why):
                log.info("cancel a step", task=step.task, node=step.node, cause=why)
                self._scopes[step].cancel()
            case actions.CancelJob(task, job, why):
                log.info("cancel a job", task=task, job=job, cause=why)
                self._background.start(self._run.executor.cancel, job)
            case actions.CancelAllGates(why):
                log.info("cancel all gates", cause=why)
                self._background.start(self._run.queue.cancel_all_gates)
            case actions.GaveUpPlace(task, why):
                log.info("give up a place in the queue", task=task, cause=why)
            case actions.Conclude(event):
                what = "park the task" if isinstance(event, Parked) else "close the task"
                log.info(what, task=event.task, cause=event.reason or "its workflow is complete")
                self._background.start(self._conclude, event)
            case actions.RecordEvents(events):
                self._run.record(*events)
            case actions.SettleClaim(task, landed=True):
                self._stored.claims.mark_landed(task)
            case actions.SettleClaim(task, landed=False):
                self._stored.claims.release(task)
            case actions.PauseAgent(agent, until, why):
                log.info("pause an agent", agent=agent, seconds=round(until - time.time()), cause=why)
                pauses.put(self._stored.database, agent, until=until, reason=why)

    def _start(self, action: actions.StartStep) -> None:
        task, node, item = action.step
        claims, state = self._stored.claims, self._stored.states[task]
        if action.needs_a_claim and not claims.take(task, self._source_read_at):
            other_run = claims.of_others().get(task, "?")
            log.info("leave the task", task=task, cause=f"run {other_run} has it")
            self._schedule.claim_refused(action.step, other_run)
            return
        step = Step(self._run, state, node, item, action.agent)
        if action.waited:
            step.waited = max(0, time.time() - action.waited.since)
            step.waited_for = action.waited.what_for
        facts = {"task": task, "node": node}
        if action.step in self._schedule.calls:
            facts["job"] = job_id(self._run.id, task, node, item, state.attempts[step.key] + 1)
        if action.agent:
            facts["agent"] = action.agent.name
        log.info("start a step", **facts, cause=action.why)
        self._scopes[action.step] = anyio.CancelScope()
        self._background.group.start_soon(self._perform, action.step, step)

    async def _perform(self, step_id: StepId, step: Step) -> None:
        with self._scopes[step_id], self._background.stopping_the_run_on_error():
            await steps.perform(step)
        del self._scopes[step_id]
        self._schedule.step_ended(step_id)
        self._background.wake()

    async def _conclude(self, event: Parked | Closed) -> None:
        await conclude(self._run, self._stored.states[event.task], event)
        self._schedule.concluded(event.task)  # not after an error, or the rules would ask for it again at once
