"""The `tfdflow` command, and the one place where errors become exit statuses."""

import gc
import importlib
import io
import shlex
import sys
from typing import Annotated, Any
lazy import tempfile
lazy import traceback

import typer
from typer.core import TyperGroup

from tfdflow import __version__
from tfdflow.cli.output import say
from tfdflow.model.errors import UserError
from tfdflow.model.text import one_line
lazy from tfdflow.sidecar.database import DatabaseError

# Each module has a `commands` Typer.
COMMAND_MODULES: tuple[str, ...] = (
    "run",
    "goals",
    "reports",
    "control",
    "dashboard",
    "recovery",
    "init",
    "demo",
    "doctor",
    "layers",
    "roadmap",
    "team",
    "wiki",
    "worker",
    "workflow",
)

HELP_SECTIONS = {
    "Start": "demo init doctor roadmap run plan review map",
    "Watch": "status notes logs result list serve report export",
    "Control a run": "pause stop resume gc",
    "Decide on a task": "approve reject retry override assess adopt open skip discard",
}
"""Any other command is listed after these."""
BAD_INPUT = 2
BUG = 70
INTERRUPTED = 130


class _Sections(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        unlisted = {name: command for name, command in self.commands.items() if not command.hidden}
        width = max(map(len, unlisted))
        sections = {**HELP_SECTIONS, "More": " ".join(unlisted)}
        for heading, names in sections.items():
            rows = []
            for name in names.split():
                if command := unlisted.pop(name, None):
                    rows.append((name.ljust(width), command.get_short_help_str(160)))
            with formatter.section(heading):
                formatter.write_dl(rows)


app = typer.Typer(
    cls=_Sections,
    help="A durable workflow engine for coding agents.",
    epilog="Exit status: 0 done, 1 work waits for the operator, 2 bad input or environment, 70 a bug, 130 interrupted.",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for name in COMMAND_MODULES:
    app.add_typer(importlib.import_module(f"tfdflow.cli.{name}").commands)


def _show_version(asked: bool) -> None:
    if asked:
        say(f"tfdflow {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    gc.set_threshold(50_000)  # imports and parsing make many objects and little garbage
    # What is imported so far need not be searched for cycles at the exit. This must come before any database is opened,
    # since only that search closes a connection, and closing it moves SQLite's log into the journal's file.
    gc.freeze()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # the terminal's encoding may lack a character
    try:
        app(prog_name="tfdflow")
    except (Exception, BaseExceptionGroup, KeyboardInterrupt) as error:
        sys.exit(report(error))


def report(error: BaseException) -> int:
    """Say what went wrong, and give the exit status for it."""
    cause = error
    while isinstance(cause, BaseExceptionGroup):
        cause = cause.exceptions[0]
    match cause:
        case KeyboardInterrupt():
            return INTERRUPTED
        case UserError():
            words = str(cause)
        case OSError():
            words = f"{cause.filename or 'the system says'}: {cause.strerror or cause}\n{_save_traceback(error)}"
        case DatabaseError():
            fix = "Check the sidecar's disk space and permissions. If the journal is damaged, move the sidecar away:"
            words = f"cannot use the journal: {cause}\n{fix} `tfdflow assess` finds the work on task branches."
            words += f"\n{_save_traceback(error)}"
        case _:
            say(f"error: this is a bug in tfdflow: {one_line(repr(cause))}\n{_save_traceback(error)}", error=True)
            return BUG
    say(f"error: {words}", error=True)
    return BAD_INPUT


def _save_traceback(error: BaseException) -> str:
    lines = [f"tfdflow {__version__}, Python {sys.version}, {sys.platform}\n", f"{shlex.join(sys.argv)}\n\n"]
    try:
        with tempfile.NamedTemporaryFile(prefix="tfdflow-error-", suffix=".txt", delete=False) as file:
            file.write("".join([*lines, *traceback.format_exception(error)]).encode(errors="replace"))
    except OSError as failure:
        return f"The details could not be saved: {failure.strerror}"
    return f"The details are in {file.name}"
