"""`tfdflow demo`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from tfdflow.cli.output import say
from tfdflow.cli.run import start
lazy from tfdflow.launch.preflight import check_git
lazy from tfdflow.launch.prepare import RunRequest
lazy from tfdflow.project.demo import make_project

commands = typer.Typer()
_BEFORE = """\
The engine, git and the project's unit tests are real. The agent is scripted: no model is called.
Watch three tasks run side by side, 1.1.2 fail its gate, and a reviewer send 1.1.3 back.
"""
_AFTER = """
Look round:
  cd {repo}
  git log --stat main..tfdflow/main   # one gated commit for each task
  tfdflow report                      # what happened, and where the time went
  tfdflow notes                       # the operator's notes

Then, in a project of your own: tfdflow init && tfdflow doctor && tfdflow run --dry-run"""


@commands.command()
def demo(
    folder: Annotated[Path | None, typer.Argument(metavar="[FOLDER]", help="Default: a temporary one.")] = None,
) -> None:
    """Build a small project's roadmap with a scripted agent. It needs no account, and touches nothing of yours."""
    check_git()
    repo = make_project(folder)
    say(_BEFORE)
    try:
        start(RunRequest(repo))
    except typer.Exit as ending:
        if ending.exit_code:
            raise
    say(_AFTER.format(repo=shlex.quote(str(repo))))
