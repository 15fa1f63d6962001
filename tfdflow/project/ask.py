"""One read-only agent call outside any run, for commands such as `assess` and `wiki query`."""

import secrets
from collections.abc import Mapping
from pathlib import Path

import anyio
from pydantic import BaseModel

from tfdflow.jobs.local import LocalExecutor
from tfdflow.model.calls import Call
from tfdflow.model.config import Config
from tfdflow.model.errors import UserError
from tfdflow.model.jobs import Job, Outcome, Workspace, job_id
from tfdflow.model.state import COUNTED_FAULTS
from tfdflow.phases.prompts import compose
from tfdflow.phases.work import checked, schema_of
from tfdflow.project.library import Library, prompt_in
from tfdflow.project.run_settings import resolved_config
from tfdflow.repo.checkout import Checkout
from tfdflow.repo.clone import Clone
from tfdflow.rules.agents import binding_for, cast
from tfdflow.rules.next_steps import RETRIES

ASKS = "_asks"
"""Stands for the run in the ids of jobs that belong to none."""


def ask[M: BaseModel](
    repo: Path,
    config: Path | Config | None,
    role: str,
    reply: type[M],
    data: Mapping[str, str],
    *,
    phase: str = "plan",
    task: str = "",
    commit: str = "HEAD",
) -> M:
    checkout = Checkout(repo)
    config = config if isinstance(config, Config) else resolved_config(checkout, config)
    binding, clone = binding_for(config, role, phase), Clone.of(checkout)
    choice = cast(config, binding, binding.agent[0])
    commit = clone.fetch(checkout.root, commit) if commit == "HEAD" else commit
    prompt, name = prompt_in(Library(checkout.project).role_files()[role]), secrets.token_hex(4)
    variables = {"PHASE": phase, "NODE": role, "ROLE": role, "TASK": task, "ITEM": ""}
    for attempt in range(1, RETRIES + 2):
        text = compose(prompt, (), data, whole=data)  # callers bound what they give
        job = Job(
            id=job_id(ASKS, name, role, "", attempt),
            access="read",
            commit=commit,
            seconds=config.limits.agent_seconds,
            call=Call(agent=choice.agent, writes=False, prompt=text, reply_schema=schema_of(reply)),
            variables={f"TFDFLOW_{key}": value for key, value in variables.items()},
            workspace=Workspace.of(config),
        )
        answer = checked(anyio.run(run_alone, clone, checkout.root, job), reply).answer
        if not (fault := answer.fault):
            return reply.model_validate(answer.reply)
        if fault.kind not in COUNTED_FAULTS:
            break
        data = {**data, "why the last attempt was not accepted": fault.text}
    assert fault
    raise UserError(f"{choice.name} gave no answer: {fault.text}", fault.fix or "Try again later.")


async def run_alone(clone: Clone, checkout: Path, job: Job) -> Outcome:
    """No journal will come back for this job, so it ends with its caller."""
    executor = LocalExecutor(clone, checkout)
    try:
        return await executor.run(job)
    finally:
        with anyio.CancelScope(shield=True):
            await executor.cancel(job.id)
            await executor.release(job.id)
        executor.processes.close()
