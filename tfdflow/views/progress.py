"""A live run on the terminal: what matters scrolls by, above a board of what is under way. Plain lines when piped."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

lazy from rich.console import Console
lazy from rich.live import Live
lazy from rich.text import Text

from tfdflow.model import events
from tfdflow.model.status import OVER
from tfdflow.model.text import one_line
from tfdflow.sidecar import runs, tasks
from tfdflow.sidecar.database import Database
from tfdflow.sidecar.journal import Journal
from tfdflow.views.facts import Facts
from tfdflow.views.logs import POLL_SECONDS, recent_activity
from tfdflow.views.runs import counts_text, run_facts
from tfdflow.views.spend import total_spend, total_text
from tfdflow.views.status import current_pauses, open_jobs, pause_text, tasks_text
from tfdflow.views.words import duration, joined, table

BOARD_SECONDS = 1
BOARD_ROWS = 16
BAR_WIDTH = 20
STOPPING = "Stopping when the jobs under way finish. Ctrl-C again ends them now."
_STYLES = {events.Landed: "green", events.Parked: "red", events.Held: "yellow", events.OperatorAsked: "bold"}


@contextmanager
def progress(database: Database, run: str) -> Iterator[tuple[Callable[[events.Event], None], Callable[[], None]]]:
    """Gives a listener for events and a function to call a few times a second."""
    console = Console(file=sys.stdout, highlight=False) if sys.stdout.isatty() else None
    if console is None or console.is_dumb_terminal:
        yield _print_line, lambda: None
        return
    view = _LiveView(database, run, console)
    try:
        yield view.show, view.draw
    finally:
        view.close()


def watch(database: Database, run: str) -> None:
    """The same view from another process, until the run has no coordinator."""
    journal = Journal(database, run)
    seen = journal.end()
    with progress(database, run) as (show, tick):
        while True:
            is_live = database.is_live(run)  # asked first, so that the run's last events are still shown
            end = journal.end()
            for event in journal.between(seen, end):
                if isinstance(event, events.OperatorAsked):
                    # As a plain note, since the advice to press Ctrl-C again holds only at the coordinator's terminal.
                    show(events.Noted(text=event.describe()))
                else:
                    show(event)
            seen = end
            tick()
            if not is_live:
                return
            time.sleep(POLL_SECONDS)


def _line(event: events.Event) -> str:
    """Empty for an event that has nothing to say."""
    if isinstance(event, events.OperatorAsked) and event.to == "stop":
        words = STOPPING
    else:
        words = event.describe().partition("\n")[0]
    if not words:
        return ""
    return one_line(f"{time.strftime('%H:%M:%S')} {event.task} {words}", 500)


def _is_setback(event: events.Event) -> bool:
    match event:
        case events.JobStarted():
            return bool(event.passed_over)
        case events.JobFinished():
            return event.is_noteworthy() or event.verdict != "pass"
        case events.Ruled():
            return event.verdict != "pass"
    return False


@contextmanager
def _outliving_the_terminal() -> Iterator[None]:
    """A run must go on when its terminal or pipe is closed. From then on its output is thrown away."""
    try:
        yield
    except OSError:
        with suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _print_line(event: events.Event) -> None:
    if line := _line(event):
        with _outliving_the_terminal():
            print(line, flush=True)


class _LiveView:
    def __init__(self, database: Database, run: str, console: Console) -> None:
        self._database = database
        self._run = run
        self._console = console
        self._live = Live(
            console=console, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False
        )
        self._lines: list[Text] = []
        self._drawn = 0.0
        with _outliving_the_terminal():
            self._live.start()
            console.show_cursor()  # Rich hides it, and it would stay hidden if the coordinator were killed

    def show(self, event: events.Event) -> None:
        """Routine starts and passes show on the board alone."""
        setback = _is_setback(event)
        if (event.noteworthy or setback) and (line := _line(event)):
            self._lines.append(Text(line, "yellow" if setback else _STYLES.get(type(event), "")))

    def draw(self) -> None:
        if time.monotonic() - self._drawn >= BOARD_SECONDS:
            self._drawn = time.monotonic()
            rows = min(BOARD_ROWS, max(1, self._console.height - 8))
            self._live.update(board(self._database, self._run, rows))
        elif not self._lines:
            return
        self._flush()

    def _flush(self) -> None:
        lines = self._lines
        self._lines = []
        with _outliving_the_terminal():
            if lines:
                self._console.print(Text("\n").join(lines))  # which draws the board again below them
            else:
                self._live.refresh()

    def close(self) -> None:
        self._flush()
        with _outliving_the_terminal():
            self._live.stop()


def board(database: Database, run: str, height: int) -> Text:
    """`Text` is never read as markup, and a line that is too long is cut, so the board keeps its height."""
    facts = run_facts(database, runs.named(database, run))
    counts = counts_text(facts["counts"])
    lines = [Text(), _bar(database, facts), Text(f"paused: {counts}" if facts["state"] == "paused" else counts)]
    lines += [Text(pause_text(pause), "yellow") for pause in current_pauses(database)]

    waiting = sorted(tasks.with_status(database, run, "approval", "parked"), key=lambda task: task.id)[: height // 4]
    jobs = open_jobs(database, run)
    shown_jobs = jobs[: height - len(waiting)]
    rows = [(one_line(task.id, 20), task.status, "", one_line(task.detail)) for task in waiting]
    rows += [_job_row(database, job) for job in shown_jobs]
    lines += [Text(line, "yellow" if number < len(waiting) else "") for number, line in enumerate(table(rows))]
    if more := len(jobs) - len(shown_jobs):
        lines.append(Text(f"and {more} more at work", "dim"))
    # The last line is empty, so that the ^C which the terminal echoes does not push the board down.
    return Text("\n", no_wrap=True, overflow="ellipsis").join([*lines, Text()])


def _bar(database: Database, facts: Facts) -> Text:
    over = sum(facts["counts"].get(status, 0) for status in OVER)
    total = sum(facts["counts"].values())
    filled = BAR_WIDTH * over // max(1, total)
    figures = f"{over}/{total}  {duration(facts['seconds'])}, {total_text(total_spend(database, facts['run']))}"
    return Text.assemble(("━" * filled, "green"), ("─" * (BAR_WIDTH - filled), "dim"), " ", (figures, "bold"))


def _job_row(database: Database, job: Facts) -> tuple[str, str, str, str]:
    who = joined("@", job["agent"], job["worker"])
    said = recent_activity(database.sidecar, job["job"], 1)
    elapsed = duration(time.time() - job["since"])
    return tasks_text(job), one_line(job["what"], 20), elapsed, one_line(joined(": ", who, *said))
