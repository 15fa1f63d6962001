"""`worker`."""

from pathlib import Path
from typing import Annotated

import typer
lazy import anyio

from tfdflow.cli.output import say
lazy from tfdflow.launch.worker import Offer, work

commands = typer.Typer()


@commands.command()
def worker(
    repo: Annotated[str, typer.Option(metavar="URL", help="The git remote through which commits travel.")],
    slots: Annotated[int, typer.Option(metavar="N", min=1, help="How many jobs to run at once.")] = 1,
    label: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Take only jobs with this label; 'default' is those with none. Repeatable."),
    ] = None,
    temporal: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="The Temporal server. Default: as in [executor].")
    ] = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where to read [executor]. Default: the remote's tfdflow.toml.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="Unique among the workers. Default: the host's name.")] = None,
    folder: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For its clone, worktrees and logs. Default: in ~/.local/state.")
    ] = None,
    copy_from: Annotated[
        Path | None, typer.Option(metavar="CHECKOUT", help="A checkout that holds the files of the `copy` list.")
    ] = None,
) -> None:
    """Run the jobs of runs that use a Temporal server, until interrupted."""
    offer = Offer(repo, slots, tuple(label or ()), temporal, config, name, folder, copy_from)
    anyio.run(work, offer, say)
