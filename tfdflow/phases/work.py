"""The job behind a step: journal the intent, run it, check the reply, journal the outcome."""

from collections.abc import Callable
from functools import cache
from typing import Any

import anyio
from pydantic import BaseModel, ValidationError

from tfdflow.agents.registry import proof
from tfdflow.model.calls import Call
from tfdflow.model.events import JobFinished, JobStarted, Noted
from tfdflow.model.jobs import Job, Outcome, Workspace, job_id
from tfdflow.model.state import COUNTED_FAULTS
from tfdflow.phases import contract
from tfdflow.phases.context import Step
from tfdflow.phases.instructions import Instructions
from tfdflow.phases.prompts import compose, inputs, task_data


@cache
def schema_of(reply: type[BaseModel]) -> dict[str, Any]:
    return reply.model_json_schema()


def checked(outcome: Outcome, reply: type[BaseModel], check: Callable[[Any], dict[str, Any]] | None = None) -> Outcome:
    """The outcome with its reply validated, or with the fault that a re-ask will quote."""
    if outcome.answer.fault:
        return outcome
    try:
        valid = reply.model_validate(outcome.answer.reply)
        recorded = check(valid) if check else valid.model_dump(mode="json")
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, p['loc'])) or 'the reply'}: {p['msg']}" for p in error.errors()[:8])
        return outcome.with_fault("unreadable", "; ".join(problems))
    except ValueError as error:
        return outcome.with_fault("unreadable", str(error))
    return outcome.model_copy(update={"answer": outcome.answer.model_copy(update={"reply": recorded})})


async def run_job(step: Step, instructions: Instructions) -> Outcome:
    """After a crash this builds the same job again, and the executor re-attaches to it by its id."""
    for hooks in step.run.hooks:
        await hooks.instruct(step, instructions)
    await anyio.lowlevel.checkpoint_if_cancelled()  # a step that has been withdrawn starts no job
    started = step.state.open_jobs.get(step.key)
    job = _job(step, instructions, started.commit if started else instructions.commit)
    if not started:
        choice = step.choice
        step.record(
            JobStarted,
            job=job.id,
            node=step.name,
            item=step.item,
            phase=job.variables["TFDFLOW_PHASE"],
            commit=job.commit,
            role=step.node.role or "",
            agent=choice.name if choice else "",
            model=choice and choice.agent.model,
            passed_over=choice.passed_over if choice else (),
            ahead=step.state.head is None and bool(step.run.graph.open_needs(step.task)),
            waited=round(step.waited, 3),
            waited_for=step.waited_for,
            held_back=job.held_back,
            prompt_bytes=len(job.call.prompt.encode()) if job.call else 0,
        )
    outcome = await step.run.executor.run(job)
    for hooks in step.run.hooks:
        outcome = hooks.judge(step, outcome)
    has_a_reply = job.call or job.output != "status"
    return checked(outcome, instructions.reply, instructions.check) if has_a_reply else outcome


async def finish(step: Step, outcome: Outcome, **conclusions: Any) -> None:
    started = step.state.open_jobs[step.key]
    finished = JobFinished(
        task=step.task,
        job=started.job,
        node=step.name,
        item=step.item,
        role=started.role,
        agent=started.agent,
        outcome=outcome,
        proof=proof(started.model, outcome.answer.model),
        **conclusions,
    )
    step.run.record(finished, *(Noted(task=step.task, text=f"{step.name}: {remark}") for remark in outcome.remarks))
    await step.run.executor.release(started.job)


def _job(step: Step, instructions: Instructions, commit: str) -> Job:
    state, node, config = step.state, step.node, step.run.config
    writes = node.phase == "implement"
    variables = {
        "TFDFLOW_PHASE": instructions.phase or node.phase,
        "TFDFLOW_NODE": step.name,
        "TFDFLOW_ROLE": node.role or "",
        "TFDFLOW_TASK": step.run.graph.id_of(step.task),
        "TFDFLOW_ITEM": step.item,
        "TFDFLOW_BASE": next(iter(instructions.diffs.values())).old if instructions.diffs else state.base or commit,
    }
    call, affinity = None, None
    if step.choice:
        # Only a builder's conversation goes on, and only while no parallel item can be using it.
        # Owners who share an agent must not share a conversation, so theirs start fresh.
        alone = not state.owners and not any(key != step.key and key[0] == step.name for key in state.open_jobs)
        conversation = state.conversations.get((step.name, step.choice.name)) if writes and alone else None
        affinity, session = conversation or (None, None)
        call = Call(
            agent=step.choice.agent,
            writes=writes,
            prompt=_prompt(step, instructions),
            reply_schema=schema_of(instructions.reply),
            session=session,
            exact=step.choice.exact,
            title=f"tfdflow {step.task} {step.name}",
            commands=(*config.gates, *config.setup, *config.format),
        )
    return Job(
        id=job_id(step.run.id, step.task, step.name, step.item, state.attempts[step.key] + 1),
        access="build" if writes else "read",
        commit=commit,
        seconds=config.limits.agent_seconds,
        call=call,
        commands=(node.command,) if node.command else (),
        output=node.output,
        variables=variables | state.spec.variables,
        diffs=instructions.diffs,
        off_limits=instructions.off_limits,
        scope=instructions.scope,
        planned=tuple(glob for item in state.work_items for glob in item.writes) if writes else (),
        held_back=instructions.held_back,
        branches={step.run.settings.base: state.base if state.base and not state.landed else commit},
        workspace=Workspace.of(config),
        affinity=affinity,
        label=config.executor.labels.get(node.role or step.name),
    )


def _prompt(step: Step, instructions: Instructions) -> str:
    settings, state = step.run.settings, step.state
    directions = list(instructions.directions)
    if settings.guides:
        directions.append(f"Follow the project's guides: {', '.join(settings.guides)}.")
    if settings.project:
        directions.append(
            f"The project is the folder {settings.project}/ of this repository, and its commands run there."
        )
    data = task_data(step) | instructions.data | inputs(step)
    if state.rewordings:
        directions.append(
            "The task's text has changed since work on it began. What was built for the old text is in the worktree: "
            "the result must keep what still fits, and lose what does not."
        )
        data["how the task has changed"] = "\n\n".join(state.rewordings)
    if state.notes:
        directions.append("The operator's notes are from the person in charge of this run: follow them.")
        data["operator's notes"] = "\n".join(state.notes)
    if faults := state.faults.get(step.key):
        if step.node.phase == "implement":
            directions.append("An earlier attempt did not finish. Its edits are in the worktree: carry on from them.")
        if faults[-1].kind in COUNTED_FAULTS:
            data["why the last attempt was not accepted"] = faults[-1].text
    assert step.node.role
    role = f"{settings.roles[step.node.role]}\n\n{contract.text_for(step)}"
    return compose(role, directions, data, whole=("task", "plan", "your last answer"))
