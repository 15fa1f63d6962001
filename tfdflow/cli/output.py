"""Arguments and printing that every command shares."""

import json
import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from tfdflow.cli import completion
from tfdflow.model.text import printable

Repo = Annotated[Path, typer.Argument(help="The target repository.", metavar="[REPO]", show_default=False)]
RepoOption = Annotated[Path, typer.Option("--repo", help="The target repository.", show_default=False)]
RunId = Annotated[
    str | None,
    typer.Option("--run", metavar="ID", help="The run. Default: the latest.", autocompletion=completion.runs),
]
TaskId = Annotated[str, typer.Argument(help="The task's id.", autocompletion=completion.tasks)]
ConfigFile = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="Default: the target's tfdflow.toml.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
HERE = Path()
CLOSED_PIPE = 141
"""The status that a shell gives for SIGPIPE. Typer's own is 1, which here means that work waits for the operator."""


def say(text: str = "", *, error: bool = False) -> None:
    stream = sys.stderr if error else sys.stdout
    try:
        print(printable(text), file=stream, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())  # or Python complains as it exits
        sys.exit(CLOSED_PIPE)


def warn(text: str) -> None:
    say(text, error=True)


def say_json(value: Any) -> None:
    say(json.dumps(value, indent=2))
