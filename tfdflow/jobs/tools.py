"""Review tools' output, read as a review. An output that cannot be read is a fault, never a pass."""

import json
from typing import Any, NamedTuple

from tfdflow.agents.adapter import Output
from tfdflow.model.calls import Answer, Fault
from tfdflow.sidecar.files import tail

MAX_BYTES = 20_000_000
MAX_FINDINGS = 50
_BLOCKING = ("critical", "major")


class _ToolFinding(NamedTuple):
    severity: str
    text: str


def read_tool_review(form: str, output: Output) -> Answer:
    text = tail(output.stdout, MAX_BYTES)
    try:
        found = _coderabbit(text) if form == "coderabbit" else _sarif(json.loads(text.removeprefix("\ufeff")))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        said = f"{text[-500:]}\n{tail(output.stderr, 1500)}".strip()
        found = Fault(kind="crash", text=f"exit {output.status}, and no {form} output ({error}):\n{said}")
    if isinstance(found, Fault):
        return Answer(fault=found)
    blocking = [finding for finding in found if finding.severity in _BLOCKING]
    others = [finding for finding in found if finding.severity not in _BLOCKING]
    findings = [{"severity": each.severity, "text": each.text[:2000]} for each in (blocking + others)[:MAX_FINDINGS]]
    return Answer(reply={"verdict": "revise" if blocking else "pass", "findings": findings})


def _coderabbit(text: str) -> list[_ToolFinding] | Fault:
    """CodeRabbit exits 0 even when it fails, so only its `complete` line shows that there was a review."""
    lines = [json.loads(line) for line in text.split("\n") if line.lstrip().startswith("{")]
    for line in lines:
        if line.get("type") == "error":
            limited = line.get("errorType") == "rate_limit"
            return Fault(kind="limit" if limited else "crash", text=str(line.get("message") or line))
    statuses = [line.get("status") for line in lines if line.get("type") == "complete"]
    if "review_completed" not in statuses and "reviewed" not in statuses:
        raise ValueError("it did not say that the review was completed")
    found = []
    for line in lines:
        if line.get("type") == "finding":
            advice = line.get("codegenInstructions") or line.get("comment", "")
            found.append(_ToolFinding(line["severity"].lower(), f"{line.get('fileName', '')}: {advice}"))
    return found


def _sarif(log: Any) -> list[_ToolFinding]:
    """Results of the level "error" block."""
    if not log["runs"]:
        raise ValueError("it holds no run")
    found = []
    for run in log["runs"]:
        if not all(invocation.get("executionSuccessful", True) for invocation in run.get("invocations", ())):
            raise ValueError("the tool says that it failed")
        rules = run.get("tool", {}).get("driver", {}).get("rules", ())
        levels = {rule["id"]: rule.get("defaultConfiguration", {}).get("level") for rule in rules}
        for result in run["results"]:
            suppressed = any(s.get("status", "accepted") == "accepted" for s in result.get("suppressions") or ())
            if suppressed or result.get("kind", "fail") != "fail" or result.get("baselineState") == "absent":
                continue
            where = (result.get("locations") or [{}])[0].get("physicalLocation", {})
            place = f"{where.get('artifactLocation', {}).get('uri', '')}:{where.get('region', {}).get('startLine', 1)}"
            level = result.get("level") or levels.get(result.get("ruleId"))
            words = f"{place}: {result.get('ruleId', '')} {result['message'].get('text', '')}"
            found.append(_ToolFinding("major" if level == "error" else "minor", words))
    return found
