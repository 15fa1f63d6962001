"""`tfdflow layers`."""

from dataclasses import asdict
from typing import Annotated

import typer

from tfdflow.cli.output import HERE, ConfigFile, Json, Repo, say, say_json
from tfdflow.model.text import count
lazy from tfdflow.layers.lint import lint
lazy from tfdflow.model.config import Config
lazy from tfdflow.model.documents import validated
lazy from tfdflow.model.json_text import read_json
lazy from tfdflow.project.package import seen_from_the_root
lazy from tfdflow.project.settings import load_config
lazy from tfdflow.repo.checkout import Checkout

commands = typer.Typer()


@commands.command()
def layers(
    repo: Repo = HERE,
    config: ConfigFile = None,
    as_json: Json = False,
    # A run passes its frozen layers, so that a task cannot loosen them by editing tfdflow.toml.
    frozen: Annotated[str | None, typer.Option("--layers-json", hidden=True)] = None,
) -> None:
    """Check that no lower layer imports a higher one."""
    checkout = Checkout(repo)
    if frozen is None:
        settings = seen_from_the_root(load_config(checkout.project, config), checkout.project_path)
    else:
        settings = validated(Config, {"layers": read_json(frozen, "--layers-json")}, "--layers-json")
    report = lint(checkout.root, settings.layers)
    if as_json:
        say_json(asdict(report))
    else:
        for warning in report.warnings:
            say(f"warning: {warning}", error=True)
        for problem in report.problems:
            say(f"{problem.file}:{problem.line}: {problem.message}\n  Why: {problem.why}\n  Fix: {problem.fix}")
        sizes = ", ".join(f"{name} {size:,}" for name, size in report.files.items())
        say(f"{count(len(report.problems), 'problem')} in {count(sum(report.files.values()), 'file')} ({sizes})")
        if not any(report.files.values()):
            say("No source file is in any layer. Give each layer's paths under [[layers]] in tfdflow.toml.")
    raise typer.Exit(1 if report.problems else 0)
