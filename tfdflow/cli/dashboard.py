"""`serve` and `report`."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from tfdflow.cli.output import HERE, Json, Repo, RunId, say
from tfdflow.cli.reports import exit_without_a_run, no_run_text
from tfdflow.model.errors import UserError
from tfdflow.sidecar.layout import Sidecar
lazy from tfdflow.sidecar import runs
lazy from tfdflow.sidecar.database import Database
lazy from tfdflow.sidecar.files import write_atomically
lazy from tfdflow.views.report import report_facts, report_markdown
lazy from tfdflow.views.run_view import RunView
lazy from tfdflow.web.pages import report_html

commands = typer.Typer()


@commands.command()
def serve(
    repo: Repo = HERE,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="Default: any free one.")] = 0,
    as_json: Json = False,
) -> None:
    """Watch and steer the runs in a browser on this machine."""
    sidecar = Sidecar.beside(repo)
    try:
        from tfdflow.web import server  # here and not lazily, so that a missing extra is caught
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in ("starlette", "uvicorn"):
            raise
        fix = "Install tfdflow with its extra, as in `pip install 'tfdflow[web]'`. `tfdflow report` needs none."
        raise UserError("the dashboard needs Starlette and uvicorn", fix) from None

    def announce(url: str) -> None:
        words = (
            f"The dashboard is at {url}\nWhoever has that address can steer the runs. Ctrl-C ends only the dashboard."
        )
        say(json.dumps({"url": url}) if as_json else words)

    server.serve(sidecar, port, announce)


@commands.command()
def report(
    repo: Repo = HERE,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="An .html or .md file. Default: print Markdown."),
    ] = None,
    run: RunId = None,
    as_json: Json = False,
) -> None:
    """Write up a run: what landed, and where the time and money went."""
    render = _renderer(output, as_json)
    database = Database.of(repo)
    found = runs.find(database, run)
    if not found:
        if output:
            raise UserError("there is nothing to report", no_run_text(database))
        exit_without_a_run(database, as_json, run=None)
    text = render(RunView(database, found))
    if output:
        _write(output, text)
        say(f"Wrote {output}", error=as_json)
    else:
        say(text.rstrip())


def _renderer(output: Path | None, as_json: bool) -> Callable[[RunView], str]:
    if as_json:
        return lambda view: json.dumps(report_facts(view), indent=2) + "\n"
    if not output or output.suffix.lower() in (".md", ".markdown"):
        return report_markdown
    if output.suffix.lower() in (".html", ".htm"):
        return report_html
    raise UserError(f"cannot tell the format of {output}", "End its name with .html or .md, or add --json.")


def _write(output: Path, text: str) -> None:
    try:
        if output.is_dir():
            raise UserError(f"{output} is a folder", "Name a file.")
        write_atomically(output, text)
    except OSError as error:
        fix = "Name a file in a folder that you can write to."
        raise UserError(f"cannot write {output}: {error.strerror}", fix) from None
