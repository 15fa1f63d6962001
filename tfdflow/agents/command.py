"""Any program: the prompt on stdin, and the reply as JSON on stdout."""

import shutil
from typing import Any

from tfdflow.agents import sandbox
from tfdflow.agents.adapter import Launch, Output, Place
from tfdflow.agents.faults import exit_fault
from tfdflow.agents.programs import is_relative_path
from tfdflow.agents.reading import MAX_BYTES, Json, dig, last_object
from tfdflow.agents.replies import reply_in
from tfdflow.model.calls import Answer, Call, Fault, Usage
from tfdflow.sidecar.files import tail

LIMIT_STATUS = 75


def launch(call: Call, place: Place) -> Launch:
    return Launch(list(call.agent.command), call.prompt, dict(call.agent.env), streams=False)


def read(call: Call, place: Place, output: Output) -> Answer:
    printed = tail(output.stdout, MAX_BYTES)
    if output.status == LIMIT_STATUS:
        seconds = dig(last_object(printed), "retry_after")
        stated = isinstance(seconds, int | float) and 0 <= seconds < 1e9
        retry_at = output.ended_at + seconds if stated else None
        return Answer(fault=Fault(kind="limit", text="the agent reported a provider limit", retry_at=retry_at))
    if output.status != 0:
        fault = exit_fault(call.agent, output, is_installed=_is_installed(call, place))
        return Answer(fault=fault, usage=_usage(last_object(printed)))
    reply = reply_in(printed, call.reply_schema)
    return Answer(fault=reply) if isinstance(reply, Fault) else Answer(reply=reply, usage=_usage(reply))


def _is_installed(call: Call, place: Place) -> bool:
    """A program in the worktree always counts as installed: if it is missing, the task removed it and is to blame."""
    program = call.agent.command[0]
    if is_relative_path(program):
        return True
    return bool(shutil.which(program, path=sandbox.environment(call, place).get("PATH")))


def _usage(reply: Json | None) -> Usage:
    """A figure that is missing or makes no sense is unknown, and does not spoil the reply."""

    def figure(name: str, *kinds: type) -> Any:
        value = dig(reply, "usage", name)
        return value if type(value) in kinds and 0 <= value < 1e12 else None

    return Usage(
        input_tokens=figure("input_tokens", int),
        output_tokens=figure("output_tokens", int),
        cost=figure("cost", int, float),
    )
