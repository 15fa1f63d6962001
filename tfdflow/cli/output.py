"""Arguments and printing that every command shares."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from tfdflow.model.text import printable

Repo = Annotated[Path, typer.Argument(help="The target repository.", metavar="[REPO]", show_default=False)]
RepoOption = Annotated[Path, typer.Option("--repo", help="The target repository.", show_default=False)]
RunId = Annotated[str | None, typer.Option("--run", metavar="ID", help="The run. Default: the latest.")]
ConfigFile = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="Default: the target's tfdflow.toml.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
HERE = Path()


def say(text: str = "", *, error: bool = False) -> None:
    print(printable(text), file=sys.stderr if error else sys.stdout, flush=True)


def say_json(value: Any) -> None:
    print(json.dumps(value, indent=2))
