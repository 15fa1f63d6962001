"""The `tfdflow` command, and the one place where errors become exit statuses."""

import importlib
import sys

import typer

from tfdflow.cli.output import say
from tfdflow.model.errors import UserError

# Each module has a `commands` Typer. The order here is the order in --help.
COMMAND_MODULES: tuple[str, ...] = (
    "run",
    "reports",
    "control",
    "init",
    "layers",
    "roadmap",
    "team",
    "wiki",
)

app = typer.Typer(
    help="A durable workflow engine for coding agents.",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for name in COMMAND_MODULES:
    app.add_typer(importlib.import_module(f"tfdflow.cli.{name}").commands)


@app.callback()
def _root() -> None:
    pass


def main() -> None:
    try:
        app(prog_name="tfdflow")
    except UserError as error:
        say(f"error: {error}", error=True)
        sys.exit(2)
    except OSError as error:
        say(f"error: {error.filename or 'the system says'}: {error.strerror or error}", error=True)
        sys.exit(2)
