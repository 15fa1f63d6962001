"""Review: an agent, a command or the operator judges a plan or a commit. Their edits are dropped."""

import difflib
import re

from anyio.to_thread import run_sync

from tfdflow.model.events import Ruled
from tfdflow.model.jobs import Diff
from tfdflow.model.replies import Finding, Plan, Review, WorkItem
from tfdflow.model.workflow import OPERATOR
from tfdflow.phases.context import Step
from tfdflow.phases.instructions import Instructions
from tfdflow.phases.prompts import findings_text, item_text, plan_text
from tfdflow.phases.starting_point import commit_to_read
from tfdflow.phases.work import finish, run_job

_TEST_FILE = re.compile(r"(?i)(^|/)(tests?|specs?|__tests__)/|(^|/)test_|[._-](tests?|spec)\.\w+$")
_MAX_PATHS = 200
_CHANGED = "You have reviewed an earlier version. Check that your findings are met, then what has changed."
_UNCHANGED = "You have reviewed this before, and nothing has changed since. Check whether your findings still hold."


async def perform(step: Step) -> None:
    if step.node.role == OPERATOR:
        return _ask_the_operator(step)
    outcome = await run_job(step, await _instructions(step, await commit_to_read(step)))
    if step.node.command and step.node.output == "status" and not outcome.answer.fault:
        if outcome.failed and outcome.failed.endswith((" 126", " 127")):  # it could not run, so there is no verdict
            return await finish(step, outcome.with_fault("crash", f"{outcome.failed}: {outcome.excerpt}"))
        findings = [Finding(severity="major", text=f"{outcome.failed}:\n{outcome.excerpt}")] if outcome.failed else []
        return await finish(step, outcome, verdict="revise" if findings else "pass", findings=findings)
    if reply := outcome.answer.reply:
        return await finish(step, outcome, verdict=reply["verdict"], findings=reply["findings"])
    return await finish(step, outcome)


async def _instructions(step: Step, commit: str) -> Instructions:
    state = step.state
    data, diffs, directions = {"plan": plan_text(state.plan)}, {}, []
    base = state.base
    if isinstance(item := state.subjects(step.name).get(step.item), WorkItem):
        data["the work item to review"] = item_text(item)
        if built := state.results[state.workflow.item_reviews.get(step.name, "")].get(step.item):
            base = built.commit or base
    if base and base != commit:
        diffs["change.diff"] = Diff(old=base, new=commit)
        changes = await run_sync(step.run.clone.changes, base, commit)
        deleted = [path for path, change in changes.items() if change == "D" and _TEST_FILE.search(path)]
        data["tests that this change deletes"] = "\n".join(deleted)
        if deleted:
            directions.append("Each deleted test needs a good reason.")
    if (earlier := state.earlier.get((step.name, step.item))) and earlier.commit:
        directions.append(_UNCHANGED if (earlier.commit, earlier.plan) == (commit, state.plan) else _CHANGED)
        data["how the plan has changed since"] = _plan_changes(earlier.plan, state.plan)
        data["your earlier findings"] = findings_text(earlier.findings) or "None."
        if diffs and earlier.commit != commit:
            # Limited to the task's own files, since a fix also takes in whatever has landed meanwhile.
            paths = tuple(sorted(state.changed)) if len(state.changed) <= _MAX_PATHS else ()
            diffs["since-your-review.diff"] = Diff(old=earlier.commit, new=commit, paths=paths)
    return Instructions(commit, Review, directions, data, diffs)


def _plan_changes(old: Plan | None, new: Plan | None) -> str:
    lines = difflib.unified_diff(plan_text(old).splitlines(), plan_text(new).splitlines(), n=0, lineterm="")
    return "\n".join(list(lines)[2:])  # without the header that names two files


def _ask_the_operator(step: Step) -> None:
    state = step.state
    if step.is_approved(f"its {'work' if state.head else 'plan'} needs your review", plan_text(state.plan)):
        step.record(Ruled, node=step.name, verdict="pass")
