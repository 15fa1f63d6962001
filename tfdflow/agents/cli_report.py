"""What a CLI reported in its output, and the answer that follows from it. The rules here hold for every CLI."""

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
class CliReport:
    finished: bool = False
    """The CLI sent a successful result. How it exited afterwards does not matter."""
    message_parts: list[str] = field(default_factory=list)
    """The pieces of the agent's last message."""
    structured: object = None
    """The reply, from a CLI that checks it against the schema itself."""
    error: str | None = None
    status: int | None = None
    """The HTTP status behind the error."""
    retry_at: float | None = None
    session: str | None = None
    spent: Usage = field(default_factory=Usage)
    """The figures for this call."""
    total: Usage = field(default_factory=Usage)
    """The figures for the whole conversation, from a CLI that reports running totals."""
    models: list[str] = field(default_factory=list)
    echoes_model: bool = False
    """The CLI names the model that it asked for, not the one that answered. So a match verifies nothing."""
    effort: str | None = None
    no_sandbox: str | None = None
    """Why the sandbox could not start, if the CLI carried on without being able to run any command."""


def conclude(call: Call, output: Output, report: CliReport) -> Answer:
    asked = call.agent.model
    wrong_model = next((model for model in report.models if proof(asked, model) == "mismatch"), None)
    reply = reply_in(_reply_text(report), call.reply_schema)
    fault = None
    accepted = None
    if report.no_sandbox:
        fault = sandbox_failed(call.agent, report.no_sandbox)
    elif not report.finished:
        fault = _failure(call, output, report)
    elif wrong_model and call.exact:
        fix = "Set `model` to one that this account may use, by the name that the CLI reports."
        fault = Fault(kind="mismatch", text=one_line(f"asked for {asked}, but {wrong_model} answered"), fix=fix)
    elif isinstance(reply, Fault):
        fault = reply
    else:
        accepted = reply

    usage, total = _usage(report, call.session.total if call.session else Usage())
    # A CLI that crashes before it names the conversation has most likely lost it, so the next call starts a new one.
    session = None
    if report.session:
        session = Session(id=report.session, total=total)
    elif fault and fault.kind != "crash":
        session = call.session

    model = wrong_model or next(reversed(report.models), None)
    if report.echoes_model and proof(asked, model) == "verified":
        model = None
    return Answer(reply=accepted, fault=fault, usage=usage, session=session, model=model, effort=report.effort)


def _reply_text(report: CliReport) -> str:
    if report.structured is not None:
        return json.dumps(report.structured)
    return "".join(report.message_parts)[-MAX_BYTES:]


def _failure(call: Call, output: Output, report: CliReport) -> Fault:
    if report.error is not None:
        fault = classify(call.agent, report.error, report.status, output.ended_at)
        if fault.kind == "limit" and report.retry_at:
            return fault.model_copy(update={"retry_at": report.retry_at})
        return fault
    if not report.session and output.status > 0 and output.status not in CANNOT_START:
        # The CLI refused to start, so stderr is its own. Later on, stderr may quote the output of the agent's
        # commands, where a "401" says nothing about the provider.
        fault = classify(call.agent, tail(output.stderr, 2000), None, output.ended_at)
        if fault.kind != "crash":
            return fault
    return exit_fault(call.agent, output)


def _usage(report: CliReport, before: Usage) -> tuple[Usage, Usage]:
    """This call's share, and the running totals to remember."""
    spent = report.spent.model_dump()
    total = before.model_dump()
    for name, now in report.total.model_dump(exclude_none=True).items():
        earlier = total[name] or 0
        # A total that went down has been counted again from zero.
        spent[name] = now - earlier if now >= earlier else now
        total[name] = now
    return Usage(**spent), Usage(**total)
