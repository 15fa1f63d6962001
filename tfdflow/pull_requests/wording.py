"""What a pull request says, and what the builder is told of it."""

import re

from tfdflow.forges.forge import PullDetails
from tfdflow.model.events import Requested
from tfdflow.model.replies import Finding
from tfdflow.model.state import TaskState
from tfdflow.model.text import printable
from tfdflow.phases.prompts import findings_text, plan_text

_MAX_SECTION = 6000
_ORDERS = re.compile(r"(?i)((?<!\w)@(?=\w)|(?:#|\bGH-|/issues/|/pull/)(?=\d)|\[(?=skip[ -]|\w+[ -]skip]|no ci]))")
_WORD_JOINER = "\u2060"


def inert(text: str) -> str:
    """No mention, reference to an issue or order to CI. A fence is not enough: a squash may copy it into a commit."""
    return _ORDERS.sub(rf"\1{_WORD_JOINER}", printable(text))


def body(state: TaskState, evidence: str, beneath: list[Requested]) -> str:
    parts = [f"tfdflow built this for the task {_quoted(state.id, inline=True)}. Agents wrote the quoted text."]
    if beneath:
        numbers = ", ".join(f"#{request.number}" for request in beneath)
        parts.append(f"**Stacked on {numbers}, which must merge first.** It is then rebuilt on the base.")
    sections = {
        "Plan": plan_text(state.plan),
        "What the builder says": "\n\n".join(r.get("summary", "") for r in state.replies(state.workflow.builders)),
        "Gates, run by the host on this tree": evidence,
        "Verdicts": "\n".join(filter(None, (_verdict(state, name) for name in state.workflow.of_phase("review")))),
    }
    parts += [f"### {title}\n\n{_quoted(text)}" for title, text in sections.items() if text.strip()]
    return "\n\n".join(parts) + "\n"


def _verdict(state: TaskState, name: str) -> str:
    lines = []
    for item, result in state.results[name].items():
        verdict = result.verdict if result.commit or result.reply else "passed by the operator"
        lines += [
            f"{name} {item}".strip() + f": {verdict}",
            result.reply.get("summary"),
            findings_text(result.findings),
        ]
    return "\n".join(filter(None, lines))


def _quoted(text: str, *, inline: bool = False) -> str:
    ending = "\n(cut short)" if len(text) > _MAX_SECTION else ""
    text = inert(text[:_MAX_SECTION]).strip() + ending
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{text}{fence}" if inline else f"{fence}``text\n{text}\n{fence}``"


def failed_checks(request: PullDetails) -> dict[str, Finding]:
    """By an id that holds for as long as the request's head does."""
    return {
        f"check-{request.head}-{check.name}": _finding(
            f"The check {check.name} failed on the pull request ({check.url}):\n{check.summary}"
        )
        for check in request.failures
    }


def comments(request: PullDetails) -> dict[str, Finding]:
    found = {}
    for said in request.feedback:
        verb = "requests changes" if said.kind == "change-request" else "comments"
        place = ":".join(map(str, filter(None, (said.path, said.line)))) or "the pull request"
        found[said.id] = _finding(f"{said.author} {verb} on {place}:\n{said.text}")
    return found


def _finding(text: str) -> Finding:
    return Finding(severity="major", text=printable(text[:_MAX_SECTION]).strip())
