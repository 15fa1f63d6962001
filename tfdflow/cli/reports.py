"""Commands that only read the journal."""

import typer

from tfdflow.cli.output import HERE, Json, Repo, RunId, say, say_json

commands = typer.Typer()


@commands.command()
def status(repo: Repo = HERE, run: RunId = None, as_json: Json = False) -> None:
    """Where the latest run stands."""
    from tfdflow.sidecar.database import Database
    from tfdflow.sidecar.layout import Sidecar
    from tfdflow.views.status import status_facts, status_text

    database = Database(Sidecar.beside(repo))
    if not (found := database.find_run(run)):
        return (
            say_json({"run": None, "tasks": []})
            if as_json
            else say("There has been no run. Start one with: tfdflow run")
        )
    facts = status_facts(database, found)
    return say_json(facts) if as_json else say(status_text(database, facts))
