"""A live run on the terminal: what matters scrolls by, above a board of what is under way. Plain lines when piped."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from rich.console import Console
from rich.live import Live
from rich.text import Text

from tfdflow.model import events
from tfdflow.model.text import one_line
from tfdflow.sidecar.database import OVER, Database
from tfdflow.sidecar.journal import Journal
from tfdflow.views.logs import POLL_SECONDS, recent_activity
from tfdflow.views.runs import counts_text, run_facts
from tfdflow.views.spend import total_spend, total_text
from tfdflow.views.status import open_jobs, pause_text, pauses, served
from tfdflow.views.words import duration, table

BOARD_SECONDS = 1
BOARD_ROWS = 16
BAR_WIDTH = 20
DRAINING = "Stopping when the jobs under way finish. Ctrl-C again ends them now."
_STYLES = {events.Landed: "green", events.Parked: "red", events.Held: "yellow", events.OperatorAsked: "bold"}


@contextmanager
def progress(database: Database, run: str) -> Iterator[tuple[Callable[[events.Event], None], Callable[[], None]]]:
    """Gives a listener for events and a function to call a few times a second."""
    console = Console(file=sys.stdout, highlight=False)
    if not sys.stdout.isatty() or console.is_dumb_terminal:
        yield _print_line, lambda: None
        return
    view = _LiveView(database, run, console)
    try:
        yield view.hear, view.draw
    finally:
        view.close()


def watch(database: Database, run: str) -> None:
    """The same view from another process, until the run has no coordinator."""
    journal = Journal(database, run)
    seen, live = journal.end(), True
    with progress(database, run) as (show, tick):
        while live:
            live, end = database.is_live(run), journal.end()
            for event in journal.between(seen, end):
                # The advice to press Ctrl-C again holds only at the coordinator's own terminal.
                show(events.Noted(text=event.describe()) if isinstance(event, events.OperatorAsked) else event)
            seen = end
            tick()
            time.sleep(POLL_SECONDS * live)


def _line(event: events.Event) -> str:
    draining = isinstance(event, events.OperatorAsked) and event.to == "stop"
    words = DRAINING if draining else event.describe().partition("\n")[0]
    return words and one_line(f"{time.strftime('%H:%M:%S')} {event.task} {words}", 500)


@contextmanager
def _outliving_the_terminal() -> Iterator[None]:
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
        self._database, self._run, self._console = database, run, console
        self._live = Live(
            console=console, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False
        )
        self._lines: list[Text] = []
        self._drawn = 0.0
        with _outliving_the_terminal():
            self._live.start()
            console.show_cursor()  # a coordinator that is killed cannot bring it back

    def hear(self, event: events.Event) -> None:
        """Routine starts and passes show on the board alone."""
        fault = isinstance(event, events.JobFinished) and event.is_noteworthy()
        setback = fault or getattr(event, "verdict", "pass") != "pass" or getattr(event, "passed_over", ())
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
        lines, self._lines = self._lines, []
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
    found = database.find_run(run)
    assert found
    facts = run_facts(database, found)
    over, total = sum(facts["counts"].get(status, 0) for status in OVER), sum(facts["counts"].values())
    filled = BAR_WIDTH * over // max(1, total)
    figures = f"{over}/{total}  {duration(facts['seconds'])}, {total_text(total_spend(database, run))}"
    lines = [
        Text(),
        Text.assemble(("━" * filled, "green"), ("─" * (BAR_WIDTH - filled), "dim"), " ", (figures, "bold")),
        Text(("paused: " if facts["state"] == "paused" else "") + counts_text(facts["counts"])),
        *(Text(pause_text(pause), "yellow") for pause in pauses(database)),
    ]
    query = "SELECT id, status, detail FROM tasks WHERE run = ? AND status IN ('approval', 'parked') LIMIT ?"
    rows = [
        (one_line(task, 20), status, "", one_line(why)) for task, status, why in database.rows(query, run, height // 4)
    ]
    waiting, jobs = len(rows), open_jobs(database, run)
    for job in jobs[: height - waiting]:
        who = "@".join(filter(None, (job["agent"], job["worker"])))
        said = recent_activity(database.sidecar, job["job"], 1)
        elapsed = duration(time.time() - job["since"])
        rows.append((served(job), one_line(job["what"], 20), elapsed, one_line(": ".join(filter(None, (who, *said))))))
    lines += [Text(line, "yellow" if number < waiting else "") for number, line in enumerate(table(rows))]
    if (more := waiting + len(jobs) - len(rows)) > 0:
        lines.append(Text(f"and {more} more at work", "dim"))
    # The last line is empty, so that the ^C which the terminal echoes does not push the board down.
    return Text("\n", no_wrap=True, overflow="ellipsis").join([*lines, Text()])
