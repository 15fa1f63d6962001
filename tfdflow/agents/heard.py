"""What a CLI's stream said, and the answer that follows from it. The rules here hold for every CLI."""

import json
from dataclasses import dataclass, field

from tfdflow.agents.adapter import Output
from tfdflow.agents.faults import CANNOT_START, classify, exit_fault, sandbox_failed
from tfdflow.agents.models import proof
from tfdflow.agents.reading import MAX_BYTES
from tfdflow.agents.replies import reply_in
from tfdflow.model.calls import Answer, Call, Fault, Session, Usage
from tfdflow.model.text import one_line
from tfdflow.sidecar.files import tail


@dataclass
class Heard:
    finished: bool = False
    """It sent a successful result. How it exited afterwards does not matter."""
    words: list[str] = field(default_factory=list)
    """The pieces of its last message."""
    structured: object = None
    error: str | None = None
    status: int | None = None
    """The HTTP status behind the error."""
    retry_at: float | None = None
    session: str | None = None
    spent: Usage = field(default_factory=Usage)
    """The figures that it reports for this call."""
    total: Usage = field(default_factory=Usage)
    """The figures that it reports for the whole conversation."""
    models: list[str] = field(default_factory=list)
    echoes_model: bool = False
    """It names the model that it asked for, whichever answered. That can show a mismatch, but verifies nothing."""
    effort: str | None = None
    no_sandbox: str | None = None
    """Why its sandbox could not start, if it carried on without running any command."""


def conclude(call: Call, output: Output, heard: Heard) -> Answer:
    asked = call.agent.model
    other = next((model for model in heard.models if proof(asked, model) == "mismatch"), None)
    text = "".join(heard.words)[-MAX_BYTES:]
    if heard.structured is None:
        reply = reply_in(text, call.reply_schema)
    else:
        reply = reply_in(json.dumps(heard.structured), call.reply_schema)
    fault: Fault | None
    if heard.no_sandbox:
        fault = sandbox_failed(call.agent, heard.no_sandbox)
    elif not heard.finished:
        fault = _failure(call, output, heard)
    elif other and call.exact:
        fix = "Set `model` to one that this account may use, by the name that the CLI reports."
        fault = Fault(kind="mismatch", text=one_line(f"asked for {asked}, but {other} answered"), fix=fix)
    else:
        fault = reply if isinstance(reply, Fault) else None

    usage, total = _usage(heard, call.session.total if call.session else Usage())
    if heard.session:
        session: Session | None = Session(id=heard.session, total=total)
    else:
        # A CLI that crashes before it names the conversation has most likely lost it.
        session = call.session if fault and fault.kind != "crash" else None
    model = other or next(reversed(heard.models), None)
    if heard.echoes_model and proof(asked, model) == "verified":
        model = None
    accepted = None if fault or isinstance(reply, Fault) else reply
    return Answer(reply=accepted, fault=fault, usage=usage, session=session, model=model, effort=heard.effort)


def _failure(call: Call, output: Output, heard: Heard) -> Fault:
    if heard.error is not None:
        fault = classify(call.agent, heard.error, heard.status, output.ended_at)
        return (
            fault.model_copy(update={"retry_at": heard.retry_at}) if fault.kind == "limit" and heard.retry_at else fault
        )
    if not heard.session and output.status > 0 and output.status not in CANNOT_START:
        # It refused to start. Once it has started, stderr may quote the agent's commands, and proves nothing.
        fault = classify(call.agent, tail(output.stderr, 2000), None, output.ended_at)
        if fault.kind != "crash":
            return fault
    return exit_fault(call.agent, output)


def _usage(heard: Heard, before: Usage) -> tuple[Usage, Usage]:
    """This call's share, and the running totals to remember."""
    spent, total = heard.spent.model_dump(), before.model_dump()
    for name, now in heard.total.model_dump(exclude_none=True).items():
        earlier = total[name] or 0
        spent[name], total[name] = now - earlier if now >= earlier else now, now
    return Usage(**spent), Usage(**total)
