"""Any program: the prompt on stdin, and the reply as the last JSON object on stdout."""

from tfdflow.agents.adapter import Launch, Output, Place
from tfdflow.agents.faults import exit_fault, unreadable
from tfdflow.agents.reading import MAX_BYTES, dig, last_object
from tfdflow.model.calls import Answer, Call, Fault
from tfdflow.sidecar.files import tail

LIMIT_STATUS = 75


def launch(call: Call, place: Place) -> Launch:
    return Launch(list(call.agent.command), call.prompt, dict(call.agent.env), streams=False)


def read(call: Call, place: Place, output: Output) -> Answer:
    printed = tail(output.stdout, MAX_BYTES)
    reply = last_object(printed)
    if output.status == LIMIT_STATUS:
        seconds = dig(reply, "retry_after")
        stated = isinstance(seconds, int | float) and 0 <= seconds < 1e9
        retry_at = output.ended_at + seconds if stated else None
        return Answer(fault=Fault(kind="limit", text="the agent reported a provider limit", retry_at=retry_at))
    if output.status != 0:
        return Answer(fault=exit_fault(call.agent, output))
    return Answer(fault=unreadable(printed)) if reply is None else Answer(reply=reply)
