"""A task as the landing queue sees it, and the queue's answer as the workflow sees it."""

import re
import textwrap
from functools import partial

from tfdflow.landing.candidates import Change
from tfdflow.model.events import Ruled
from tfdflow.model.replies import Finding
from tfdflow.model.state import TaskState
from tfdflow.model.teams import Delivery
from tfdflow.model.text import one_line, printable
from tfdflow.phases.context import Step
from tfdflow.phases.prompts import plan_text
from tfdflow.repo.history import TRAILER
from tfdflow.rules.batches import Ruling
from tfdflow.sources.markdown import with_tick
from tfdflow.teams import steps as team
from tfdflow.teams.trace import recorded_files
from tfdflow.triage import decisions as triage

DELIVERY = "TFDFLOW_DELIVERY"
"""The variable of a host's task that holds the team's delivery which it records."""
_MAX_BODY = 3000


def change_of(step: Step) -> Change:
    run, state = step.run, step.state
    edit, files = None, {}
    task_id, title = run.graph.id_of(step.task), title_of(step)
    if state.spec.origin == "roadmap" and run.graph.roadmap:
        edit = partial(with_tick, run.graph.roadmap, task_id)
    if (decided := triage.decisions(state)) is not None:
        edit = partial(triage.apply, decided)
    if run.config.plans and state.plan:
        text = f"# {task_id}: {title}\n\n{printable(plan_text(state.plan))}\n"
        files[f"{run.config.plans}/{task_id}.md"] = text.encode()
    base = state.base or run.tip.commit
    derived = team.confirmed_files(run, state)
    if delivery := state.spec.variables.get(DELIVERY):
        derived = partial(recorded_files, run.clone.git, Delivery.model_validate_json(delivery))
    message, paths = commit_message(state, task_id, title), frozenset(state.changed)
    return Change(step.task, base, state.head or base, message, paths, edit, files, derived=derived)


def title_of(step: Step) -> str:
    """As the roadmap has it now."""
    entry = step.run.graph.entry(step.task) if step.state.spec.origin == "roadmap" else None
    return one_line(entry.title if entry else step.state.spec.title)


def commit_message(state: TaskState, task_id: str, title: str) -> str:
    replies = state.replies(state.workflow.builders or state.workflow.of_phase("plan"))
    summary = state.plan.summary if state.plan else "\n\n".join(reply.get("summary", "") for reply in replies)
    # An agent's words must stay words: no trailer, no end of the message, no order to the forge or to CI.
    summary = re.sub(r"(?i)\[(skip[ -]\w+|\w+[ -]skip|no ci)\]", r"(\1)", printable(summary)[:_MAX_BODY])
    summary = re.sub(
        r"(?i)\b(close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +(?=[\w./:-]*(#|/issues/)\d)", r"\1 issue ", summary
    )
    lines = [wrapped for line in summary.strip().splitlines() for wrapped in textwrap.wrap(line, 72) or [""]]
    body = "\n".join(f"> {line}" if re.match(r"---|\s*[\w]+(-\w+)+\s*:", line) else line for line in lines)
    subject = one_line(title, 72).rstrip(".") or task_id
    return "\n\n".join(filter(None, (subject, body, f"{TRAILER}: {task_id}"))) + "\n"


def record_ruling(step: Step, ruling: Ruling) -> None:
    if ruling.result == "green":
        return step.record(Ruled, node=step.name, verdict="pass", evidence=ruling.words)
    texts = {
        "red": f"The gate {ruling.words}",
        "conflict": f"The work conflicts with what has landed, in {', '.join(ruling.conflicts)}",
        "impossible": ruling.words,
    }
    # Work that passed its own gate and fails at landing on a newer base was broken by another landing.
    forced = ruling.result == "conflict" or (step.node.phase == "integrate" and ruling.commit != step.state.base)
    return step.record(
        Ruled,
        node=step.name,
        verdict="fail" if ruling.result == "impossible" else "revise",
        findings=[Finding(severity="major", text=texts[ruling.result])],
        forced=forced,
        conflicts=ruling.conflicts,
    )
