"""What the phases do with a step, as far as the journal and the queue can tell.

A step is a generator. It yields seconds to pass, a job to wait for, or `RULING`.
"""

from collections.abc import Generator
from dataclasses import replace
from functools import partial
from typing import Any

from simulation.jobs import Job
from simulation.repository import SHARED_FILE, SOURCE, Work
from tfdflow.model import events
from tfdflow.model.calls import Answer, Fault
from tfdflow.model.changes import Change
from tfdflow.model.jobs import Outcome, job_id
from tfdflow.model.replies import FIX
from tfdflow.model.state import TaskState
from tfdflow.rules.rulings import verdict_for
from tfdflow.rules.scheduler.actions import StartStep
from tfdflow.rules.unlanded import work_beneath
from tfdflow.sources.source import mark_built
lazy from simulation.coordinator import Coordinator

RULING = sentinel("RULING")
GIT_SECONDS = 0.05

type Process = Generator[Any, Any]


def perform(coordinator: Coordinator, action: StartStep) -> Process:
    state = coordinator.graph.states[action.step.task]
    phase = state.workflow.nodes[action.step.node].phase
    if phase in ("gate", "integrate"):
        return _ask_the_queue(coordinator, state, action.step.node, phase)
    return _call(coordinator, state, action, phase)


def _ask_the_queue(coordinator: Coordinator, state: TaskState, node: str, phase: str) -> Process:
    yield GIT_SECONDS
    world = coordinator.world
    if phase == "integrate" and world.character(state.id).protected:
        fingerprint = f"{state.id} {state.version}"
        if fingerprint not in state.approved:
            coordinator.record(events.Held(task=state.id, node=node, reason="protected", fingerprint=fingerprint))
            return
    wants = "check" if phase == "gate" else "land"
    coordinator.queue.ask(_change_of(coordinator, state), wants, coordinator.graph.remaining(state.id), world.clock.now)
    world.at_a_delicate_moment()
    ruling = yield RULING
    coordinator.record(verdict_for(state, node, ruling))


def _change_of(coordinator: Coordinator, state: TaskState) -> Change:
    assert state.base and state.head
    tick = partial(mark_built, SOURCE, coordinator.graph.backlog, state.id)
    return Change(state.id, state.base, state.head, "", frozenset(state.changed), tick)


def _call(coordinator: Coordinator, state: TaskState, action: StartStep, phase: str) -> Process:
    world, (task, node, item) = coordinator.world, action.step
    name = job_id("run", task, node, item, state.attempts[node, item] + 1)
    if (node, item) not in state.open_jobs:
        yield GIT_SECONDS
        if phase == "implement":
            _move_to_the_tip(coordinator, state, item)
        elif not state.head and not _look_ahead(coordinator, state):
            return
        assert action.agent
        commit = state.head or coordinator.queue.tip.commit
        facts = {"job": name, "node": node, "item": item, "phase": phase, "agent": action.agent.name}
        coordinator.record(events.JobStarted(task=task, commit=commit, **facts))
    job: Job = yield world.jobs.start_or_attach(name, world.scenario.call_seconds)
    coordinator.record(_finished(coordinator, state, state.open_jobs[node, item], job))
    if phase == "implement" and state.head != state.base and not state.open_jobs and not state.passed(node):
        coordinator.queue.preview(_change_of(coordinator, state))


def _look_ahead(coordinator: Coordinator, state: TaskState) -> bool:
    graph, repository = coordinator.graph, coordinator.world.repository
    open_needs, beneath = graph.open_needs(state.id), work_beneath(graph, state.id, published=False)
    tip = coordinator.queue.tip.commit
    if beneath is None or any(repository.conflicts(work.base, work.head, tip) for work in beneath):
        graph.unmergeable[state.id] = open_needs
        return False
    fixes = {task: graph.states[task].fixes for task in open_needs}
    if fixes.keys() - state.assumed.keys():
        coordinator.record(events.Assumed(task=state.id, fixes=fixes | state.assumed))
    return True


def _move_to_the_tip(coordinator: Coordinator, state: TaskState, item: str) -> None:
    if state.head and (item != FIX or state.conflicts):
        return
    repository, tip = coordinator.world.repository, coordinator.queue.tip.commit
    coordinator.queue.unseat(state.id)
    if not state.base or not state.head:
        coordinator.record(events.HeadMoved(task=state.id, base=tip, head=tip))
    elif tip != state.base:
        conflicts = (SHARED_FILE,) if repository.conflicts(state.base, state.head, tip) else ()
        head = repository.head(repository.heads[state.head])
        coordinator.record(events.HeadMoved(task=state.id, base=tip, head=head, conflicts=conflicts))


def _finished(coordinator: Coordinator, state: TaskState, started: events.JobStarted, job: Job) -> events.JobFinished:
    world, facts, changed = coordinator.world, {}, ()
    if fault := _fault(coordinator, job):
        answer = Answer(fault=fault)
    else:
        answer = Answer(reply=_a_plan(coordinator) if started.phase == "plan" else {})
    if not fault and started.phase == "review" and world.happens(world.scenario.sent_back):
        facts = {"verdict": "revise"}
    if not fault and started.phase == "implement":
        work = _edited(coordinator, state, started.item)
        changed = (f"src/{state.id}/", SHARED_FILE) if work.shares_a_file else (f"src/{state.id}/",)
        facts = {"head": world.repository.head(work)}
    outcome = Outcome(commit=started.commit, answer=answer, changed=changed, seconds=world.scenario.call_seconds)
    same = {"job": started.job, "node": started.node, "item": started.item, "agent": started.agent}
    return events.JobFinished(task=state.id, outcome=outcome, **same, **facts)


def _fault(coordinator: Coordinator, job: Job) -> Fault | None:
    world = coordinator.world
    if job.was_cut_short:
        return Fault(kind="interrupted", text="stopped")
    if world.happens(world.scenario.agent_crashes):
        return Fault(kind="crash", text="it crashed")
    if world.happens(world.scenario.provider_refuses):
        retry_at = world.chance.choice([None, world.clock.now + 200])
        return Fault(kind=world.chance.choice(["limit", "overload"]), text="try later", retry_at=retry_at)
    return None


def _a_plan(coordinator: Coordinator) -> dict[str, Any]:
    chance = coordinator.world.chance
    items = [{"id": "a", "title": "", "writes": ["a"]}]
    if chance.random() < 0.4:
        items.append({"id": "b", "title": "", "writes": [chance.choice("ab")], "needs": chance.choice([[], ["a"]])})
    return {"summary": "", "items": items}


def _edited(coordinator: Coordinator, state: TaskState, item: str) -> Work:
    world, character = coordinator.world, coordinator.world.character(state.id)
    version, entry = len(world.repository.heads), coordinator.graph.entry(state.id)
    # A call that was given the old text has not built the new one.
    text = entry.text if entry and not state.starts_over else "an older text"
    if not (old := world.repository.heads.get(state.head or "")):
        return Work(state.id, version, text, character.broken, character.clashes, character.shares_a_file)
    if item != FIX:
        return replace(old, version=version, text=text)
    findings = [finding.text for name in state.workflow.order for r in state.refusals(name) for finding in r.findings]
    if any(finding.startswith("The gate") for finding in findings):
        return replace(old, version=version, text=text, broken=character.hopeless, clashes=False)
    return replace(old, version=version, text=text)
