"""Telling faults apart, and saying how to mend them."""

import re

from tfdflow.agents.adapter import Output
from tfdflow.agents.programs import VENDORS, program, vendor_name
from tfdflow.agents.resets import stated_reset
from tfdflow.model.calls import Fault
from tfdflow.model.config import Agent
from tfdflow.model.text import one_line
from tfdflow.sidecar.files import tail

CANNOT_START = (126, 127)

# The CLIs mostly report in prose, so these are their words and their providers'.
_STATUS = re.compile(r"(?:status|http|error)\W{1,3}([45]\d\d)\b", re.I)
_LOGIN = re.compile(
    r"not logged in|authentication[ _](?:failed|required)|no authentication|set an auth method|unauthorized"
    r"|api key (?:not valid|expired|is missing)|invalid api key|missing environment variable|(?:log|sign) in again"
    r"|must specify the \w+ environment variable",
    re.I,
)
_MODEL = re.compile(r"model.{0,80}(?:not[ _]?found|not (?:available|supported|exist))|(?:unknown|invalid) model", re.I)
_BILLING = re.compile(r"billing_error|credit balance|insufficient_quota|quota exceeded\. check your plan", re.I)
_LIMIT = re.compile(r"(?:rate|usage)[ _]?limit|quota|exhausted your|hit your \w* ?limit", re.I)
_OVERLOAD = re.compile(
    r"overloaded|high demand|at capacity|server_?error|connection (?:refused|failed|error|reset)|econn|enotfound"
    r"|fetch failed|unable to connect|could not connect|error sending request|stream disconnected|timed out",
    re.I,
)
_SANDBOX = re.compile(r"^bwrap: |sandbox.{0,80}(?:unavailable|not available|failed to|cannot)", re.I)


def classify(agent: Agent, text: str, status: int | None, now: float) -> Fault:
    """What an error that a CLI reported means. `status` is the provider's HTTP status, if known."""
    text = one_line(text, 2000)
    if not status:
        quoted = _STATUS.search(text)
        status = int(quoted[1]) if quoted else 0
    shown = _joined(program(agent), text)
    if status in (401, 403) or _LOGIN.search(text):
        return Fault(kind="unusable", text=shown, fix=_login(agent))
    if status == 402 or _BILLING.search(text):
        return Fault(kind="unusable", text=shown, fix="Check the account's plan and credit with the provider.")
    if status == 429 or (status < 500 and _LIMIT.search(text)):
        return Fault(kind="limit", text=shown, retry_at=stated_reset(text, now))
    if status == 404 or (status < 500 and _MODEL.search(text)):
        return Fault(kind="unusable", text=shown, fix="Set `model` to one that this agent and account offer.")
    if _SANDBOX.search(text):
        return sandbox_failed(agent, text)
    return Fault(kind="overload" if status >= 500 or _OVERLOAD.search(text) else "crash", text=shown)


def sandbox_failed(agent: Agent, cause: str, fix: str = "Run `tfdflow doctor` to see what it lacks.") -> Fault:
    text = _joined(f"the sandbox of {program(agent)} cannot start", cause)
    return Fault(kind="unusable", text=text, fix=f"{fix} To run this agent unconfined instead, set `sandbox = false`.")


def not_logged_in(agent: Agent) -> Fault:
    return Fault(kind="unusable", text=f"{program(agent)} is not logged in", fix=_login(agent))


def missing_program(agent: Agent, detail: str = "") -> Fault:
    if agent.command:
        fix = "Check the agent's `command`: the program must be executable, and on PATH or given by its full path."
    else:
        fix = f"Install it with `{VENDORS[vendor_name(agent)].install}`."
    return Fault(kind="unusable", text=_joined(f"cannot start {program(agent)}", detail), fix=fix)


def exit_fault(agent: Agent, output: Output, *, is_installed: bool = False) -> Fault:
    """For a process that ended without saying why.

    A script exits with 127 too when it calls a program that is missing, so that is a crash if it `is_installed`.
    """
    detail = tail(output.stderr, 400)
    if output.status in CANNOT_START and not is_installed:
        return missing_program(agent, detail)
    if output.status == 0:
        how = "ended without a result"
    elif output.status > 0:
        how = f"exited with status {output.status}"
    else:
        how = f"was ended by signal {-output.status}"
    return Fault(kind="crash", text=_joined(f"{program(agent)} {how}", detail))


def unreadable(text: str) -> Fault:
    return Fault(kind="unreadable", text=_joined("the reply holds no JSON object", text[-200:]))


def _login(agent: Agent) -> str:
    vendor = VENDORS.get(vendor_name(agent))
    return vendor.login if vendor else f"Run `{program(agent)}` in a terminal and log in."


def _joined(cause: str, detail: str) -> str:
    return f"{cause}: {line}" if (line := one_line(detail, 400)) else cause
