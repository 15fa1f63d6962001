"""`serve` and `report`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from tfdflow.cli.output import HERE, Json, Repo, RunId, say
from tfdflow.cli.reports import no_run, there_was_none
from tfdflow.model.errors import UserError
from tfdflow.sidecar.database import Database
from tfdflow.sidecar.layout import Sidecar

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
        from tfdflow.web import server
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
    from tfdflow.sidecar.files import write_atomically
    from tfdflow.views.picture import Picture
    from tfdflow.views.report import report_facts, report_markdown
    from tfdflow.web.pages import report_html

    formats = {".html": report_html, ".htm": report_html, ".md": report_markdown, ".markdown": report_markdown}
    write = formats.get(output.suffix.lower()) if output else report_markdown
    if not write and not as_json:
        raise UserError(f"cannot tell the format of {output}", "End its name with .html or .md, or add --json.")
    database = Database.of(repo)
    if not (found := database.find_run(run)) and output:
        raise UserError("there is nothing to report", there_was_none(database))
    picture = Picture(database, found or no_run(database, as_json, run=None))
    text = write(picture) if write and not as_json else json.dumps(report_facts(picture), indent=2) + "\n"
    if not output:
        return say(text.rstrip())
    try:
        if output.is_dir():
            raise UserError(f"{output} is a folder", "Name a file.")
        write_atomically(output, text)
    except OSError as error:
        raise UserError(
            f"cannot write {output}: {error.strerror}", "Name a file in a folder that you can write to."
        ) from None
    return say(f"Wrote {output}", error=as_json)
