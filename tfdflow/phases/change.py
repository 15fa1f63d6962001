"""A task's work as the landing queue sees it, with its commit message and what the host adds to it."""

import re
import textwrap
from collections.abc import Callable
from functools import partial

from tfdflow.model.backlog import Backlog
from tfdflow.model.changes import Change
from tfdflow.model.state import TaskState
from tfdflow.model.text import one_line, printable
from tfdflow.phases.context import Run, Step
from tfdflow.phases.prompts import plan_text
from tfdflow.repo.history import TRAILER
from tfdflow.sources.source import mark_built

_MAX_BODY = 3000


def change_of(step: Step) -> Change:
    run, state = step.run, step.state
    task_id, title = run.graph.id_of(step.task), title_of(step)
    files = {}
    if run.config.plans and state.plan:
        text = f"# {task_id}: {title}\n\n{printable(plan_text(state.plan))}\n"
        files[f"{run.config.plans}/{task_id}.md"] = text.encode()
    base = state.base or run.tip.commit
    change = Change(
        task=step.task,
        base=base,
        head=state.head or base,
        message=commit_message(state, task_id, title),
        paths=frozenset(state.changed),
        edit=tick_of(run, step.task) if state.spec.is_listed else None,
        files=files,
    )
    for hooks in run.hooks:
        change = hooks.amend(step, change)
    return change


def tick_of(run: Run, task: str) -> Callable[[Backlog], Backlog]:
    """Marks the task done in any later backlog, as long as it still says there what it says now."""
    return partial(mark_built, run.stacker.source, run.graph.backlog, run.graph.id_of(task))


def title_of(step: Step) -> str:
    """As the source has it now."""
    entry = step.run.graph.entry(step.task)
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
