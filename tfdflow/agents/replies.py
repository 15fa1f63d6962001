"""Picking the reply out of an agent's words, which may quote other objects before it and after it."""

import re

from tfdflow.agents.faults import unreadable
from tfdflow.agents.reading import Json, objects_in, storable
from tfdflow.model.calls import Fault
from tfdflow.model.replies import is_critical

# Some agents echo the schema, in which "verdict" is followed by a brace. That is not a verdict.
_VERDICT_IN_JSON = re.compile(r'"verdict"\s*:\s*+(?!\{)')
_VERDICT_IN_NEAR_JSON = re.compile(r"""(?i)["']verdict["']\s*:\s*+(?!\{)|\{\s*verdict\s*:""")
_REFUSAL_IN_PROSE = re.compile(
    r"(?im)^\W{0,8}(?:(?:my|final|overall) ){0,2}verdict(?: is)?\W{1,8}(?:revise|fail|reject)"
)
_UNCLEAR = Fault(
    kind="unreadable",
    text="the reply holds verdicts that disagree, or one that is broken: give exactly one, and quote no other",
)


def reply_in(text: str, schema: Json) -> Json | Fault:
    """The last object that has the schema's required keys. Failing that the last of all, so that its fault is named."""
    objects = list(objects_in(text))
    required = set(schema.get("required", ()))
    replies = [found for _, _, found in objects if required <= found.keys()]
    if "verdict" in required and replies and replies[-1]["verdict"] == "pass":
        # A reviewer may refuse and then quote a pass ("once that is mended I will answer ..."). So an earlier refusal
        # with findings wins, and any other verdict beside the pass makes the reply unreadable.
        if refusals := [reply for reply in replies if _is_a_reasoned_refusal(reply)]:
            replies = refusals
        elif _verdicts_in(text, objects) != sum(reply["verdict"] == "pass" for reply in replies):
            return _UNCLEAR
    candidates = replies or [found for _, _, found in objects]
    reply = storable(candidates[-1]) if candidates else None
    return unreadable(text) if reply is None else reply


def _is_a_reasoned_refusal(reply: Json) -> bool:
    findings = reply.get("findings")
    if not findings or not isinstance(findings, list):
        return False
    severities = [str(finding.get("severity")) for finding in findings if isinstance(finding, dict)]
    return reply["verdict"] in ("revise", "fail") or any(map(is_critical, severities))


def _verdicts_in(text: str, objects: list[tuple[int, int, Json]]) -> int:
    """How many verdicts there are, also in nested, broken or not quite valid JSON, and refusals in prose."""
    count = 0
    position = 0
    prose = []
    for start, end, _ in objects:
        prose.append(text[position:start])
        count += len(_VERDICT_IN_JSON.findall(text, start, end))
        position = end
    for words in (*prose, text[position:]):
        count += len(_VERDICT_IN_NEAR_JSON.findall(words)) + len(_REFUSAL_IN_PROSE.findall(words))
    return count
