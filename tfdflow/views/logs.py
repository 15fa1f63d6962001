"""What a run, a task or a job did. Everything is streamed, so memory stays flat however much was written."""

import itertools
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from tfdflow.agents.registry import activity
from tfdflow.model.documents import did_you_mean
from tfdflow.model.errors import UserError
from tfdflow.model.status import OVER
from tfdflow.model.text import one_line, printable
from tfdflow.sidecar import event_rows, tasks
from tfdflow.sidecar.database import Database
from tfdflow.sidecar.event_rows import EventRow
from tfdflow.sidecar.files import tail
from tfdflow.sidecar.layout import Sidecar
from tfdflow.views.facts import Facts
from tfdflow.views.runs import worker_of
from tfdflow.views.words import clock, command, joined
lazy from tfdflow.engine.remote import fetch_output

LINE_BYTES = 1_000_000
TAIL_BYTES = 16_000
"""How much of a command's output a task's log shows at a time."""
POLL_SECONDS = 0.2
_STAGES = ("setup", "agent", "command", "format")
_OUTPUT = re.compile(rf"(?P<stage>{'|'.join(_STAGES)})(?:-(?P<number>\d+))?\.(?P<stream>out|err)")
_JOB_EVENTS = ("JobStarted", "JobFinished", "GateStarted", "GateFinished")


def output_files(sidecar: Sidecar, job: str) -> list[Path]:
    """A job's outputs, in the order in which they were written. Parallel gates add the folders `<job>+2` and so on."""
    files = []
    folder = sidecar.job(job)
    number = 1
    while folder.is_dir():
        names = [name for file in folder.iterdir() if (name := _OUTPUT.fullmatch(file.name))]
        files += [folder / name[0] for name in sorted(names, key=_writing_order)]
        number += 1
        folder = sidecar.job(f"{job}+{number}")
    return files


def _writing_order(name: re.Match[str]) -> tuple[int, int, bool]:
    return _STAGES.index(name["stage"]), int(name["number"] or 0), name["stream"] == "err"


def run_with(database: Database, task: str) -> str | None:
    """The latest run that has the task."""
    return next((row.run for row in tasks.with_id(database, task) if database.is_in_view(row.run)), None)


def recent_activity(sidecar: Sidecar, job: str, lines: int = 20) -> list[str]:
    """The last readable things that a job has said, from a bounded tail of its files."""
    said: list[str] = []
    for file in reversed(output_files(sidecar, job)):
        if file.suffix == ".out" and len(said) < lines:
            texts = (_readable(file, line) for line in reversed(tail(file, TAIL_BYTES).splitlines()))
            said += itertools.islice(filter(None, texts), lines - len(said))
    return said[::-1]


def _readable(file: Path, line: str) -> str | None:
    if file.name == "agent.out":
        return activity(tail(file.with_name("agent.kind"), 100) or "command", line)
    return printable(line).rstrip()


class _Output:
    """One job's files, read a little further each time."""

    def __init__(self, database: Database, job: str) -> None:
        self._sidecar = database.sidecar
        self._job = job
        self._read: dict[Path, int] = {}

    def more(self, *, to_the_end: bool) -> Iterator[str]:
        """Unless `to_the_end`, a line that is still being written is left for the next time."""
        for path in output_files(self._sidecar, self._job):
            with path.open("rb") as file:
                position = self._read.get(path, 0)
                size = file.seek(0, os.SEEK_END)
                file.seek(position)
                if path.name != "agent.out" and size - position > TAIL_BYTES:
                    file.seek(size - TAIL_BYTES)
                    yield f"… all of it: {command(self._sidecar, f'logs --job {self._job}')}"
                    file.readline(TAIL_BYTES // 2)  # the jump probably ended in the middle of a line
                while file.tell() < size and (line := file.readline(LINE_BYTES)):
                    if not (line.endswith(b"\n") or to_the_end or len(line) == LINE_BYTES):
                        break
                    self._read[path] = file.tell()
                    if text := _readable(path, line.decode(errors="replace")):
                        yield text


class Log:
    """A run's events or, for one task, its events with the output of its jobs and of the gates that it was in.

    An entry has `at`, `task`, `job` and `text`. For a line of a job's output, `at` is None.
    """

    def __init__(self, database: Database, run: str, task: str | None = None) -> None:
        self._database = database
        self._run = run
        self._task = task
        self._seen = 0
        self._open: dict[str, _Output] = {}
        if task is not None and not tasks.get(database, run, task):
            known = [row.id for row in tasks.of_run(database, run)]
            cause = f"run {run} has no task '{task}'{did_you_mean(task, known)}"
            raise UserError(cause, "See its tasks with `tfdflow status`, and other runs with `tfdflow list`.")

    def _is_task_over(self) -> bool:
        row = tasks.get(self._database, self._run, self._task) if self._task else None
        return row is not None and row.status in OVER

    def follow(self) -> Iterator[Facts]:
        """Until the task is over or the run has no coordinator."""
        while self._database.is_live(self._run) and not self._is_task_over():
            yield from self.more(to_the_end=False)
            time.sleep(POLL_SECONDS)
        yield from self.more()

    def more(self, *, to_the_end: bool = True) -> Iterator[Facts]:
        """What has been added since the last call."""
        for row in self._new_events():
            self._seen = row.seq
            if row.kind in _JOB_EVENTS:
                yield from self._of_job(row)
            elif row.note:
                yield {"at": row.at, "task": row.task, "job": None, "text": row.note}
        for job, output in self._open.items():
            yield from self._lines(job, output, to_the_end=to_the_end)

    def _new_events(self) -> Iterator[EventRow]:
        if self._task is None:
            return event_rows.of_run(self._database, self._run, after=self._seen)
        return event_rows.of_task_and_gates(self._database, self._run, self._task, after=self._seen)

    def _of_job(self, row: EventRow) -> Iterator[Facts]:
        """The start or the end of a job. In a task's log, the rest of the job's output comes before its end."""
        event = row.fields()
        job = event["job"]
        if self._task and row.kind.endswith("Started"):
            if self._task != row.task and self._task not in event.get("tasks", ()):
                return  # a gate of other tasks
            self._open[job] = _Output(self._database, job)
        elif self._task:
            if job not in self._open:
                return
            yield from self._lines(job, self._open.pop(job), to_the_end=True)
        yield {"at": row.at, "task": row.task, "job": job, "text": row.note or _gate_words(event)}

    def _lines(self, job: str, output: _Output, *, to_the_end: bool) -> Iterator[Facts]:
        for text in output.more(to_the_end=to_the_end):
            yield {"at": None, "task": self._task, "job": job, "text": text}


def _gate_words(event: Facts) -> str:
    if "result" in event:
        return f"gates: {event['result']}"
    return f"gates: started on {one_line(', '.join(event.get('tasks', ())), 60) or 'the base'}"


def log_lines(entries: Iterable[Facts]) -> Iterator[str]:
    speaker = None
    for entry in entries:
        if entry["at"]:
            words = joined(" ", clock(entry["at"]), entry["task"], entry["text"])
            yield words.replace("\n", "\n    | ")
            speaker = None
            continue
        if entry["job"] != speaker:
            speaker = entry["job"]
            yield f"    job {speaker}"
        yield f"    | {entry['text']}"


def raw_output(database: Database, job: str, warn: Callable[[str], None]) -> Iterator[Facts]:
    """All that one job wrote, in pieces: the `file` and its `text`. A remote job's is fetched from its worker."""
    run = job.partition("/")[0]
    if not event_rows.has_job(database, run, job):
        raise UserError(f"there is no job '{job}'", "A task's log names its jobs: `tfdflow logs TASK`")
    if worker_of(database.sidecar, job):
        warning = fetch_output(database, job)
        if warning:
            warn(warning)
    if not (files := output_files(database.sidecar, job)):
        raise UserError(f"job {job} has no output here", "It has not started, or `tfdflow gc` has removed its logs.")
    for path in files:
        with path.open(encoding="utf-8", errors="replace") as file:
            while text := file.readline(LINE_BYTES):
                yield {"file": str(path), "text": text.removesuffix("\n")}


def raw_lines(pieces: Iterable[Facts]) -> Iterator[str]:
    file = None
    for piece in pieces:
        if piece["file"] != file:
            file = piece["file"]
            yield f"==> {file} <=="
        yield piece["text"]
