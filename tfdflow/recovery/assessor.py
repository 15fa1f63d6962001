"""Assessing a task when it is parked. A clear case is settled at once, and any other by the `assess` workflow."""

import shlex
import time

from anyio.to_thread import run_sync

from tfdflow.engine.hooks import RunHooks
from tfdflow.model import events
from tfdflow.model.changes import Point
from tfdflow.model.state import TaskState
from tfdflow.phases.context import Step
from tfdflow.phases.hooks import StepHooks
from tfdflow.phases.instructions import Instructions
from tfdflow.recovery.replies import Assessment
lazy from tfdflow.recovery import classify
lazy from tfdflow.recovery.evidence import Evidence, gather

WORKFLOW = "assess"
_SUBJECT = "TFDFLOW_TASK"
_NOTHING_BUILT = Assessment(classification="discard", reason="nothing has been built, so there is nothing to keep")


def next_command(task: str, assessment: Assessment, evidence: Evidence, *, as_its_run_left_it: bool) -> str:
    """The arguments of the tfdflow command that acts on an assessment."""
    name = shlex.quote(task)
    return {
        "adopt-complete": f"retry {name}" if as_its_run_left_it and evidence.built else f"adopt {name}",
        "adopt-partial": f"retry {name}" if as_its_run_left_it else f"adopt {name} --partial",
        "continue-manual": f"open {name}",
        "discard": f"discard {name}",
    }[assessment.classification]


def question(tip: Point, task: str, state: TaskState | None, evidence: Evidence) -> dict[str, str]:
    """What the assessor is told."""
    if listed := tip.backlog.tasks.get(evidence.task_id or ""):
        text = listed.text
    elif state:
        text = state.spec.text or state.spec.title
    else:
        text = task
    return {"task": text, "evidence": "\n".join([f"The work is {evidence.base}..HEAD", *evidence.lines()])}


class AssessingStep(StepHooks):
    async def instruct(self, step: Step, instructions: Instructions) -> None:
        if step.node.reply == "assess":
            instructions.phase = "assess"
            instructions.reply = Assessment
            instructions.check = None


class Assessor(RunHooks):
    def begin(self) -> None:
        """Do what a crash cut short, or what the operator's decisions on a stopped run call for."""
        self._close_the_needless()
        for state in self.stored.states.values():
            if state.parked and state.started and not self._is_assessed(state):
                self.live.background.start(self._assess, state)

    def observe(self, event: events.Event) -> None:
        if not (state := self.stored.states.get(event.task)):
            return
        if _is_an_assessment(state):
            if isinstance(event, events.JobFinished):
                self._close_the_needless()
            elif isinstance(event, events.Closed) and (subject := self._subject(state)):
                self.live.background.start(self._assess, subject)
        elif isinstance(event, events.Parked):
            self.live.background.start(self._assess, state)
        elif isinstance(event, events.Retried | events.Adopted | events.Overridden | events.Closed):
            self._close_the_needless()

    def _is_assessed(self, state: TaskState) -> bool:
        """Since it was last parked."""
        history = self.stored.journal.of_task(state.id)
        last = next(event for event in reversed(history) if isinstance(event, events.Parked | events.Assessed))
        return isinstance(last, events.Assessed)

    def _subject(self, assessment: TaskState) -> TaskState | None:
        """The task that it is about, while that is still parked."""
        state = self.stored.states.get(assessment.spec.variables[_SUBJECT])
        return state if state and state.parked else None

    def _close_the_needless(self) -> None:
        """One call is all that an opinion is worth, so a fault ends an assessment and never parks it."""
        for state in [state for state in self.stored.states.values() if _is_an_assessment(state) and not state.closed]:
            failed = any(fault.kind != "interrupted" for faults in state.faults.values() for fault in faults)
            if failed or not self._subject(state):
                self.run.record(events.Closed(task=state.id, how="done"))

    async def _assess(self, state: TaskState) -> None:
        run, parked, head = self.run, state.parked, state.head
        if not head or head == state.base:
            found, command = _NOTHING_BUILT, f"retry {shlex.quote(state.id)} --note TEXT"
        else:
            task_id = entry.id if (entry := run.graph.entry(state.id)) else None
            evidence = await run_sync(gather, run.clone, run.config, run.tip, task_id, head, state)
            if state.parked is not parked or not (
                opinion := classify.clear_case(evidence) or self._opinion(state, evidence)
            ):
                return
            found, command = opinion, next_command(state.id, opinion, evidence, as_its_run_left_it=True)
        if state.parked and not self._is_assessed(state):
            self.run.record(events.Assessed(task=state.id, next=command, **found.model_dump()))

    def _opinion(self, state: TaskState, evidence: Evidence) -> Assessment | None:
        """None while the assessor is still to answer. The same work is never paid for twice."""
        task, head = assessment_id(state.id, evidence.head), evidence.head
        if asked := self.run.graph.state(task):
            if opinion := opinion_in(asked):
                return classify.bounded(opinion, evidence)
            return classify.by_default(evidence, "the assessor gave no answer") if asked.closed else None
        # An opinion is not worth keeping the run alive for.
        schedule = self.live.schedule
        if schedule.halt or any(until > time.time() for until in schedule.pauses.until.values()):
            return classify.by_default(evidence, "no agent was free")
        spec = events.Task(
            id=task,
            title=f"Assess the work on {state.id}",
            workflow=WORKFLOW,
            origin="host",
            text="\n\n".join(question(self.run.tip, state.id, state, evidence).values()),
            variables={_SUBJECT: state.id},
        )
        self.run.record(events.TaskAdded(task=task, spec=spec), events.HeadMoved(task=task, base=head, head=head))
        return None


def assessment_id(task: str, head: str) -> str:
    return f"assess_{task}_{head[:8]}"


def opinion_in(assessment: TaskState | None) -> Assessment | None:
    replies = assessment.replies(assessment.workflow.order) if assessment else []
    return next((Assessment(**reply) for reply in reversed(replies) if "classification" in reply), None)


def _is_an_assessment(state: TaskState) -> bool:
    return state.spec.is_the_hosts and state.spec.workflow == WORKFLOW
