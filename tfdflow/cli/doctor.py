"""`tfdflow doctor`."""

from dataclasses import asdict
from typing import Annotated

import typer

from tfdflow.cli import completion
from tfdflow.cli.output import HERE, ConfigFile, Json, Repo, say, say_json, warn
from tfdflow.model.text import count
lazy from tfdflow.launch.preflight.doctor import diagnose
lazy from tfdflow.launch.prepare import RunRequest

commands = typer.Typer()


@commands.command()
def doctor(
    repo: Repo = HERE,
    config: ConfigFile = None,
    workflow: Annotated[
        str | None,
        typer.Option(metavar="NAME|FILE", help="Check for this workflow.", autocompletion=completion.workflows),
    ] = None,
    probe: Annotated[
        bool, typer.Option("--probe", help="Have every builder prove again that it can write, at one call each.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Check git, the gates' tools, the agents, push access and disk, as each launch does."""
    checks = diagnose(RunRequest(repo, config, workflow), warn, probe_everyone=probe)
    failed = sum(check.status == "failed" for check in checks)
    warnings = sum(check.status == "warning" for check in checks)
    if as_json:
        say_json({"ok": not failed, "checks": list(map(asdict, checks))})
    else:
        for check in checks:
            say(f"{check.status:<9}" + str(check).replace("\n", "\n" + " " * 11))
        verdict = f"Not ready: {count(failed, 'check')} failed" if failed else "Ready to run"
        if warnings:
            verdict += f", with {count(warnings, 'warning')}"
        say(f"\n{verdict}.")
    raise typer.Exit(2 if failed else 0)
