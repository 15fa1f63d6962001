"""A run's report as facts and as Markdown."""

import re
from collections.abc import Iterable, Sequence

from tfdflow.model.text import count, one_line, printable
from tfdflow.views.facts import Facts
from tfdflow.views.run_view import RunView
from tfdflow.views.runs import counts_text
from tfdflow.views.spend import cost_text, total_text
from tfdflow.views.words import fine_duration, table

LISTED = 100
"""Markdown shows this many rows of a table. The facts hold them all."""
_MARKUP = re.compile(
    r"""
      [\\`*\[\]<>|&~]            # Markdown's own signs
    | (?<![^\W_])_ | _(?![^\W_]) # an underscore at the edge of a word, which would be emphasis
    | [#@]                       # what a forge would make a reference or a mention
    | \$(?=.*\$)                 # or a formula
    | :(?=//) | (?<=www)\.       # or a link
    """,
    re.VERBOSE,
)


def report_facts(run: RunView) -> Facts:
    critical_path = [
        {
            "task": span.task,
            "kind": span.kind,
            "what": span.words,
            "start": span.start,
            "seconds": span.seconds,
            "job": span.job.id if span.job else None,
            "worker": span.job.worker if span.job else None,
        }
        for span in run.timeline.critical_path
    ]
    return {
        **run.status,
        "decisions": run.decisions,
        "landed": run.landed,
        "spend": run.spend,
        "time": run.time,
        "critical_path": critical_path,
        "retrospective": run.retrospective,
    }


def report_markdown(run: RunView) -> str:
    """A section that has nothing to say is left out."""
    status = run.status
    lessons = run.retrospective
    sections = {
        "Needs a decision": "\n\n".join(map(_decision, run.decisions[:LISTED])) or "Nothing.",
        f"Landed on {_text(status['target'])}": _landed(run.landed),
        "Not landed": _not_landed(status["tasks"]),
        "Verdicts": _verdicts(run.result["reports"]),
        "Where the time went": _time(run.time),
        "Which limit cost the most time": _limits(lessons["limits"]),
        "Who sent work back": _sent_back(lessons["sent_back"]),
        "Findings that recur": _recurring(lessons["recurring_findings"]),
        "Files that conflicted": _conflicts(lessons["conflicts"]),
        "Cost by role": _spend("Role", run.spend["role"]),
        "Cost by model": _spend("Model", run.spend["model"]),
        "Workers": _workers(lessons["workers"]),
    }
    headline = f"{counts_text(status['counts'])}. {fine_duration(status['seconds'])}, {total_text(status)}."
    parts = [f"# Run {_text(run.id)}: {status['state']}", _text(headline)]
    parts += [f"## {heading}\n\n{body}" for heading, body in sections.items() if body]
    return "\n\n".join(parts) + "\n"


def _decision(decision: Facts) -> str:
    subject = f"{decision['task']} {decision['title']}" if decision["task"] else "The run"
    parts = [f"### {_text(subject)}: {decision['kind']}", f"Why: {_text(decision['reason'])}"]
    if decision["evidence"]:
        parts.append(_block(decision["evidence"]))
    if decision["commands"]:
        parts.append(_block("\n".join(decision["commands"])))
    return "\n\n".join(parts)


def _landed(tasks: list[Facts]) -> str:
    cells = [
        (task["id"], task["title"], task["commit"][:10], fine_duration(task["seconds"]), cost_text(task))
        for task in tasks
    ]
    return _table(("Task", "Title", "Commit", "Took", "Cost"), cells)


def _not_landed(tasks: list[Facts]) -> str:
    left = [task for task in tasks if task["status"] not in ("landed", "auditing", "done")]
    cells = [(task["id"], task["title"], task["status"], task["detail"]) for task in left]
    return _table(("Task", "Title", "Status", "Detail"), cells)


def _verdicts(reports: list[Facts]) -> str:
    cells = []
    for report in reports:
        texts = [finding["text"] for finding in report["findings"]] or [report["summary"]]
        cells += [(report["task"], report["node"], report["verdict"] or "none", text) for text in texts]
    return _table(("Task", "Node", "Verdict", "Finding"), cells)


def _time(rows: list[Facts]) -> str:
    shown = [row for row in rows if row["share"] >= 0.005]  # less would read as 0%
    cells = [(row["what"], fine_duration(row["seconds"]), f"{row['share']:.0%}") for row in shown]
    return _table(("On the critical path", "Time", "Share"), cells)


def _limits(rows: list[Facts]) -> str:
    if not rows:
        return "No task waited as long as a second for a limit."
    cells = [
        (row["limit"], fine_duration(row["critical_seconds"]), fine_duration(row["task_seconds"]), row["advice"])
        for row in rows
    ]
    return _table(("Limit", "On the critical path", "Over all tasks", "Remedy"), cells)


def _sent_back(rows: list[Facts]) -> str:
    cells = [(row["node"], row["verdicts"], row["sent_back"], fine_duration(row["fix_seconds"])) for row in rows]
    return _table(("Node", "Verdicts", "Sent back", "Time spent on fixes"), cells)


def _recurring(rows: list[Facts]) -> str:
    cells = [(row["phrase"], len(row["tasks"]), ", ".join(row["nodes"]), row["example"]) for row in rows]
    return _table(("Words", "Tasks", "From", "Example"), cells)


def _conflicts(rows: list[Facts]) -> str:
    return _table(("File", "Conflicts"), [(row["path"], row["conflicts"]) for row in rows])


def _spend(heading: str, rows: list[Facts]) -> str:
    cells = [(row["name"], f"{row['calls']:,}", fine_duration(row["agent_seconds"]), cost_text(row)) for row in rows]
    return _table((heading, "Calls", "Time", "Cost"), cells)


def _workers(rows: list[Facts]) -> str:
    cells = [(row["worker"], row["jobs"], fine_duration(row["seconds"])) for row in rows]
    return _table(("Worker", "Jobs", "Time"), cells)


def _table(headings: Sequence[str], rows: Sequence[Iterable[object]]) -> str:
    """The columns are padded, because the report is also read unrendered, in a terminal."""
    if not rows:
        return ""
    cells = [headings, ["---"] * len(headings)]
    cells += [[_text(str(cell)) for cell in row] for row in rows[:LISTED]]
    lines = table([[*(f"| {cell}" for cell in row), "|"] for row in cells])
    if len(rows) > LISTED:
        lines += ["", f"And {count(len(rows) - LISTED, 'more row')}."]
    return "\n".join(lines)


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(text, 2000))


def _block(text: str) -> str:
    """A code block. Its fence is longer than any row of backticks in the text, so that the text cannot close it."""
    text = printable(text).strip("\n")
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"
