"""Telling faults apart, and saying how to mend them."""

from tfdflow.agents.adapter import Output
from tfdflow.agents.programs import VENDORS, program, vendor_name
from tfdflow.model.calls import Fault
from tfdflow.model.config import Agent
from tfdflow.model.text import one_line
from tfdflow.sidecar.files import tail

CANNOT_START = (126, 127)


def missing_program(agent: Agent, detail: str = "") -> Fault:
    if agent.command:
        fix = "Check the agent's `command`: the program must be executable, and on PATH or given by its full path."
    else:
        fix = f"Install it with `npm install -g {VENDORS[vendor_name(agent)].package}`."
    return Fault(kind="unusable", text=_joined(f"cannot start {program(agent)}", detail), fix=fix)


def exit_fault(agent: Agent, output: Output) -> Fault:
    """For a process that ended without saying why."""
    detail = tail(output.stderr, 400)
    if output.status in CANNOT_START:
        return missing_program(agent, detail)
    if output.status == 0:
        how = "ended without a result"
    else:
        how = f"exited with status {output.status}" if output.status > 0 else f"was ended by signal {-output.status}"
    return Fault(kind="crash", text=_joined(f"{program(agent)} {how}", detail))


def unreadable(text: str) -> Fault:
    return Fault(kind="unreadable", text=_joined("the reply holds no JSON object", text[-200:]))


def _joined(cause: str, detail: str) -> str:
    return f"{cause}: {line}" if (line := one_line(detail, 400)) else cause
