"""An agent and a gate that sleep and then follow a task's script.

They are shell scripts, since an interpreter's start would add a few percent to each call and take CPU from the host.
"""

import json
import shlex
from collections.abc import Iterator
from typing import Any

from bench.scripts import Script

# The prompt's file is the record of the call.
AGENT = """
stage=${0%/*} task=$TFDFLOW_TASK
cat > "$stage/calls/$task+$TFDFLOW_NODE+$TFDFLOW_ITEM+$$"
. "$stage/tasks/$task"
"""
# A round is a draft of the plan, or an attempt at the work.
ROUND = """
case $TFDFLOW_NODE in
plan | design-review) set -- "$stage/calls/$task+plan+"*;;
*) set -- "$folder/fix-"*; [ -e "$1" ] || shift;;
esac
round=$#
"""
GATE = """
sleep "$1"
set -- src/*/RED-*
[ -e "$1" ] || exit 0
echo src/*/RED-named
exit 1
"""


def program(folder: str, script: Script) -> str:
    lines = [f"folder={folder}", ROUND, "case $TFDFLOW_NODE.$TFDFLOW_ITEM.$round in"]
    for pattern, seconds, edits, reply in _calls(folder, script):
        lines += [f"{pattern}) sleep {seconds:.3f}", *edits, f"echo {shlex.quote(json.dumps(reply))};;"]
    return "\n".join([*lines, "esac"])


def _calls(folder: str, script: Script) -> Iterator[tuple[str, float, list[str], dict[str, Any]]]:
    """Each call as `node.item.round`, with its time, its edits and its reply."""
    drafts, attempts, built = script["drafts"], script["attempts"], {"summary": "Built"}
    items = [{"id": item, "title": f"Part {item}", "writes": [f"{folder}/{item}"]} for item in script["items"]]
    for before, item in zip(items, [] if script["independent"] else items[1:], strict=False):
        item["needs"] = [before["id"]]
    for number, draft in enumerate(drafts, 1):
        yield f"plan..{number}", draft["plan"], [], {"summary": f"The plan for {folder}", "items": items}
        yield f"design-review..{number}", draft["review"], [], _verdict(number < len(drafts))
    for item, seconds in script["items"].items():
        fault = item == items[-1]["id"] and attempts[0]["red"]
        yield f"build.{item}.0", seconds, _writes(folder, item, fault), built
    for number, attempt in enumerate(attempts):
        if number:
            edits = [f"rm -f {folder}/RED-*", *_writes(folder, f"fix-{number}", attempt["red"])]
            yield f"build.fix.{number - 1}", attempt["fix"], edits, built
        for node, (seconds, refuses) in attempt["reviews"].items():
            yield f"{node}..{number}", seconds, [], _verdict(refuses)
    yield "audit.*", script["audit"], [], {"summary": "Nothing found", "proposals": []}


def _writes(folder: str, *names: str) -> list[str]:
    return [f"mkdir -p {folder}", *(f"echo $task {name} > {folder}/{name}" for name in names if name)]


def _verdict(refuses: bool) -> dict[str, Any]:
    findings = [{"severity": "major", "text": "Handle the empty case."}] * refuses
    return {"verdict": "revise" if refuses else "pass", "findings": findings}
