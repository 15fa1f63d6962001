"""Templates to HTML, for the dashboard and the report alike. It needs no web framework."""

import math
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

import jinja2
from markupsafe import Markup

from tfdflow import __version__
from tfdflow.model.text import count, one_line, printable
from tfdflow.sidecar.layout import Sidecar
from tfdflow.sidecar.stored_run import StoredRun
from tfdflow.views import charts
from tfdflow.views.facts import Facts
from tfdflow.views.run_view import RunView
from tfdflow.views.spend import cost_text
from tfdflow.views.task_view import TaskView
from tfdflow.views.timeline import WAITS
from tfdflow.views.words import clock, command, fine_duration

PAGE_ROWS = 100
DETAILED_TASKS = 100
"""The report gives the plan, findings and jobs of this many tasks."""
TONES = {
    "ask": "approval paused stopping",
    "bad": "parked blocked refused revise fail red dead crash timeout unreadable unusable mismatch",
    "busy": "working running",
    "gate": "gating landing requested",
    "good": "landed auditing done passed pass green finished",
}
"""Any other word is grey."""
_TONE_OF = {word: tone for tone, words in TONES.items() for word in words.split()}
_HERE = Path(__file__).parent


@dataclass(frozen=True)
class Links:
    """Addresses in the live dashboard."""

    root: str
    run: str = ""
    live = True

    def page(self, name: str = "", run: str = "", **query: object) -> str:
        asked = urlencode({key: value for key, value in query.items() if value})
        path = f"{self.root}/runs/{quote(run or self.run)}/{name}".rstrip("/")
        return f"{path}?{asked}" if asked else path

    def task(self, task: str) -> str:
        return self.page(f"tasks/{quote(task)}")

    def job(self, job: str) -> str:
        return self.page(f"jobs/{quote(job.partition('/')[2])}")


@dataclass(frozen=True)
class Anchors:
    """Addresses within the report, which is one file. The address of anything that is not in it is empty."""

    detailed: frozenset[str]
    live = False

    def page(self, name: str = "", **query: object) -> str:
        return ""

    def task(self, task: str) -> str:
        return f"#task-{quote(task)}" if task in self.detailed else ""

    def job(self, job: str) -> str:
        return ""


@dataclass(frozen=True)
class Listing:
    """Which tasks a page was asked for."""

    words: str = ""
    status: str = ""
    under: str = ""
    page: int = 1

    @classmethod
    def of(cls, query: Mapping[str, str]) -> Listing:
        page = query.get("page", "")[:9]  # int() refuses thousands of digits
        return cls(
            words=query.get("words", "").strip(),
            status=query.get("status", "").strip(),
            under=query.get("under", "").strip(),
            page=max(1, int(page)) if page.isdecimal() else 1,
        )

    def find(self, run: RunView) -> list[Facts]:
        return run.find(words=self.words, status=self.status, under=self.under)

    def pages(self, rows: Sequence[Facts]) -> int:
        return max(1, math.ceil(len(rows) / PAGE_ROWS))

    def shown(self, rows: Sequence[Facts]) -> Sequence[Facts]:
        page = min(self.page, self.pages(rows))
        return rows[(page - 1) * PAGE_ROWS : page * PAGE_ROWS]

    def turned_to(self, page: int) -> dict[str, Any]:
        return asdict(replace(self, page=page))


def _as_text(value: object) -> object:
    """Drop terminal colours and the characters that reorder a line, which HTML escaping would let through."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _tone(word: str) -> str:
    return _TONE_OF.get(word, "idle")


def _tally(tasks: Sequence[Facts]) -> list[tuple[str, int]]:
    """How many tasks have each status, from the furthest on to the least."""
    order = ["good", "gate", "busy", "ask", "bad", "idle"]
    return sorted(Counter(task["status"] for task in tasks).items(), key=lambda pair: order.index(_tone(pair[0])))


_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader([_HERE / "templates", _HERE / "static"]),
    autoescape=True,
    finalize=_as_text,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {
    "duration": fine_duration,
    "clock": clock,
    "cost": cost_text,
    "counted": count,
    "line": one_line,
    "tone": _tone,
    "tally": _tally,
    "number": "{:,}".format,
}
_templates.globals |= {"charts": charts, "WAITS": WAITS, "version": __version__, "command": command, "time": time}


def render(page: str, sidecar: Sidecar, links: Links | Anchors, **facts: object) -> str:
    return _templates.get_template(f"{page}.html").render(
        {"run": None} | facts, page=page, sidecar=sidecar, links=links
    )


def report_html(run: RunView) -> str:
    """Of a large run, the tasks that had trouble are given in detail first."""
    stored = StoredRun(run.database, run.id)

    def trouble(task: str) -> tuple[bool, int]:
        past = run.history.tasks[task]
        refusals = sum(given.verdict != "pass" for given in past.verdicts)
        return not past.commit, refusals

    begun = [task for task in run.tasks if run.history.tasks[task].jobs]
    chosen = frozenset(sorted(begun, key=trouble, reverse=True)[:DETAILED_TASKS])
    details = [TaskView(run, stored, task) for task in begun if task in chosen]
    return render("report", run.database.sidecar, Anchors(chosen), run=run, details=details, begun=len(begun))
