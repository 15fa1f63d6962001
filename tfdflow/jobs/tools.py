"""Review tools' output, read as a review. An output that cannot be read is a fault, never a pass."""

import json
from typing import Any

from tfdflow.agents.adapter import Output
from tfdflow.model.calls import Answer, Fault
from tfdflow.sidecar.files import tail

MAX_BYTES = 20_000_000
MAX_FINDINGS = 50
_BLOCKING = ("critical", "major")


def read_tool_review(form: str, output: Output) -> Answer:
    text = tail(output.stdout, MAX_BYTES)
    try:
        found = _coderabbit(text) if form == "coderabbit" else _sarif(json.loads(text.removeprefix("\ufeff")))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        said = f"{text[-500:]}\n{tail(output.stderr, 1500)}".strip()
        found = Fault(kind="crash", text=f"exit {output.status}, and no {form} output ({error}):\n{said}")
    if isinstance(found, Fault):
        return Answer(fault=found)
    found.sort(key=lambda finding: finding[0] not in _BLOCKING)
    findings = [{"severity": severity, "text": words[:2000]} for severity, words in found[:MAX_FINDINGS]]
    return Answer(reply={"verdict": "revise" if found and found[0][0] in _BLOCKING else "pass", "findings": findings})


def _coderabbit(text: str) -> list[tuple[str, str]] | Fault:
    """It exits 0 even when it fails, so only its `complete` line shows that there was a review."""
    lines = [json.loads(line) for line in text.split("\n") if line.lstrip().startswith("{")]
    for line in lines:
        if line.get("type") == "error":
            limited = line.get("errorType") == "rate_limit"
            return Fault(kind="limit" if limited else "crash", text=str(line.get("message") or line))
    if not any(
        line.get("type") == "complete" and line.get("status") in ("review_completed", "reviewed") for line in lines
    ):
        raise ValueError("it did not say that the review was completed")
    return [
        (
            line["severity"].lower(),
            f"{line.get('fileName', '')}: {line.get('codegenInstructions') or line.get('comment', '')}",
        )
        for line in lines
        if line.get("type") == "finding"
    ]


def _sarif(log: Any) -> list[tuple[str, str]]:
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
            found.append(("major" if level == "error" else "minor", words))
    return found
