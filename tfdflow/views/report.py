"""A run's report as facts and as Markdown."""

import re
from collections.abc import Iterable, Sequence

from tfdflow.model.text import count, one_line, printable
from tfdflow.views.picture import Picture
from tfdflow.views.runs import Facts, counts_text
from tfdflow.views.spend import cost_text, total_text
from tfdflow.views.timeline import length
from tfdflow.views.words import table

LISTED = 100
"""Markdown shows this many rows of a table. The facts hold them all."""
# Besides markup: what a forge would turn into a mention, a reference, a formula or a link.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~#@]|(?<![^\W_])_|_(?![^\W_])|\$(?=.*\$)|:(?=//)|(?<=www)\.")


def report_facts(run: Picture) -> Facts:
    path = [
        {"task": span.task, "kind": span.kind, "what": span.words, "start": span.start, "seconds": span.seconds}
        | {"job": span.job and span.job.id, "worker": span.job and span.job.worker}
        for span in run.timeline.critical_path
    ]
    parts = {"decisions": run.decisions, "landed": run.landed, "spend": run.spend, "time": run.time}
    return run.status | parts | {"critical_path": path, "retrospective": run.retrospective}


def report_markdown(run: Picture) -> str:
    status, lessons = run.status, run.retrospective
    left = [task for task in status["tasks"] if task["status"] not in ("landed", "auditing", "done")]
    sections = {
        "Needs a decision": "\n\n".join(map(_decision, run.decisions[:LISTED])) or "Nothing.",
        f"Landed on {_text(status['target'])}": _table(
            ("Task", "Title", "Commit", "Took", "Cost"),
            [(t["id"], t["title"], t["commit"][:10], length(t["seconds"]), cost_text(t)) for t in run.landed],
        ),
        "Not landed": _table(
            ("Task", "Title", "Status", "Detail"), [(t["id"], t["title"], t["status"], t["detail"]) for t in left]
        ),
        "Verdicts": _table(
            ("Task", "Node", "Verdict", "Finding"),
            [
                (report["task"], report["node"], report["verdict"] or "none", text)
                for report in run.result["reports"]
                for text in [finding["text"] for finding in report["findings"]] or [report["summary"]]
            ],
        ),
        "Where the time went": _table(
            ("On the critical path", "Time", "Share"),
            [(row["what"], length(row["seconds"]), f"{row['share']:.0%}") for row in run.time if row["share"] >= 0.005],
        ),
        "Which limit cost the most time": _table(
            ("Limit", "On the critical path", "Over all tasks", "Remedy"),
            [
                (row["limit"], length(row["critical_seconds"]), length(row["task_seconds"]), row["advice"])
                for row in lessons["limits"]
            ],
        )
        or "No task waited as long as a second for a limit.",
        "Who sent work back": _table(
            ("Node", "Verdicts", "Sent back", "Time spent on fixes"),
            [
                (row["node"], row["verdicts"], row["sent_back"], length(row["fix_seconds"]))
                for row in lessons["sent_back"]
            ],
        ),
        "Findings that recur": _table(
            ("Words", "Tasks", "From", "Example"),
            [
                (row["phrase"], len(row["tasks"]), ", ".join(row["nodes"]), row["example"])
                for row in lessons["recurring_findings"]
            ],
        ),
        "Files that conflicted": _table(("File", "Conflicts"), [tuple(row.values()) for row in lessons["conflicts"]]),
        **{f"Cost by {by}": _spend(by, run.spend[by]) for by in ("role", "model")},
        "Workers": _table(
            ("Worker", "Jobs", "Time"), [(r["worker"], r["jobs"], length(r["seconds"])) for r in lessons["workers"]]
        ),
    }
    headline = f"{counts_text(status['counts'])}. {length(status['seconds'])}, {total_text(status)}."
    parts = [f"# Run {_text(run.id)}: {status['state']}", _text(headline)]
    return "\n\n".join(parts + [f"## {heading}\n\n{body}" for heading, body in sections.items() if body]) + "\n"


def _decision(decision: Facts) -> str:
    subject = f"{decision['task']} {decision['title']}" if decision["task"] else "The run"
    heading = f"### {_text(subject)}: {decision['kind']}\n\nWhy: {_text(decision['reason'])}"
    return "\n\n".join([heading, *map(_block, filter(None, (decision["evidence"], "\n".join(decision["commands"]))))])


def _spend(by: str, rows: list[Facts]) -> str:
    cells = [(row["name"], f"{row['calls']:,}", length(row["agent_seconds"]), cost_text(row)) for row in rows]
    return _table((by.title(), "Calls", "Time", "Cost"), cells)


def _table(headings: Sequence[str], rows: Sequence[Iterable[object]]) -> str:
    """Padded, since it is also read as it is in a terminal."""
    if not rows:
        return ""
    cells = [headings, ["---"] * len(headings), *([_text(str(cell)) for cell in row] for row in rows[:LISTED])]
    lines = table([[*(f"| {cell}" for cell in row), "|"] for row in cells])
    return "\n".join(lines) + f"\n\nAnd {count(len(rows) - LISTED, 'more row')}." * (len(rows) > LISTED)


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(text, 2000))


def _block(text: str) -> str:
    """Its fence is longer than any inside it."""
    text = printable(text).strip("\n")
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"
