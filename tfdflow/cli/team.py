"""`tfdflow team`: look at teams, and set them up by proposal and confirmation."""

from pathlib import Path
from typing import Annotated

import typer

from tfdflow.cli.output import HERE, ConfigFile, Json, RepoOption, say, say_json
from tfdflow.cli.wiki import read_input
from tfdflow.model.errors import UserError
from tfdflow.model.text import count, one_line
from tfdflow.sidecar.layout import repository_root

commands = typer.Typer()
team = typer.Typer(help="Look at, set up and confirm teams.", no_args_is_help=True, rich_markup_mode=None)
commands.add_typer(team, name="team")


@team.command("list")
def list_teams(repo: RepoOption = HERE, as_json: Json = False) -> None:
    """List the project's teams."""
    from tfdflow.teams.files import folder_reader, load_teams

    teams = load_teams(folder_reader(repository_root(repo)))
    if as_json:
        say_json({"teams": [{"id": team.id, **team.file.model_dump()} for team in teams]})
    else:
        lines = [f"{team.id}: {one_line(team.file.purpose)} ({', '.join(team.members)})" for team in teams]
        say("\n".join(lines) or "No teams. Set one up with: tfdflow team propose FILE")


@team.command()
def show(team_id: str, repo: RepoOption = HERE, as_json: Json = False) -> None:
    """Show a team and its members, with their runtimes as resolved."""
    import yaml

    from tfdflow.teams.eligibility import resolve_runtime
    from tfdflow.teams.files import folder_reader, load_team

    found = load_team(folder_reader(repository_root(repo)), team_id)
    members = {
        name: profile.model_dump(mode="json") | {"resolved_runtime": resolve_runtime(profile.runtime).model_dump()}
        for name, profile in found.members.items()
    }
    shown = {"id": team_id, **found.file.model_dump(), "members": members}
    if as_json:
        say_json(shown)
    else:
        say(yaml.safe_dump(shown, sort_keys=False, allow_unicode=True, width=120).rstrip())


@team.command()
def check(repo: RepoOption = HERE, config: ConfigFile = None, as_json: Json = False) -> None:
    """Check every team's files, runtimes and skills."""
    from tfdflow.teams.eligibility import team_faults
    from tfdflow.teams.files import folder_reader, load_team, team_ids

    root = repository_root(repo)
    reader, (agents, skills) = folder_reader(root), installed(root, config)
    teams, problems = team_ids(reader), []
    for team_id in teams:
        try:
            problems += team_faults(load_team(reader, team_id), reader, agents, skills)
        except UserError as error:
            problems += error.cause.splitlines()
    if as_json:
        say_json({"teams": teams, "problems": problems})
    else:
        say("\n".join([*problems, f"{count(len(teams), 'team')}, {count(len(problems), 'problem')}"]))
    raise typer.Exit(2 if problems else 0)


@team.command()
def propose(
    file: Annotated[str, typer.Argument(help="The team and its profiles, in YAML or JSON. '-' is standard input.")],
    repo: RepoOption = HERE,
    config: ConfigFile = None,
    as_json: Json = False,
) -> None:
    """Show the proposal to write a team's profiles. Nothing is written until it is confirmed."""
    from tfdflow.teams import setup

    root = repository_root(repo)
    proposal = setup.propose(root, *read_input(file), *installed(root, config))
    if as_json:
        say_json(proposal.model_dump(mode="json") | {"digest": proposal.digest, "fingerprint": proposal.fingerprint})
    else:
        say(f"{proposal.render()}\n\nTo go ahead: tfdflow team confirm {proposal.fingerprint}")


@team.command()
def confirm(fingerprint: str, repo: RepoOption = HERE, config: ConfigFile = None, as_json: Json = False) -> None:
    """Confirm the proposal that was shown with this fingerprint, by `team propose` or by a run."""
    from tfdflow.teams import setup

    root = repository_root(repo)
    if not (proposal := setup.pending(root, fingerprint)):
        return _confirm_in_a_run(root, fingerprint, as_json)
    setup.confirm(root, proposal, *installed(root, config))
    if as_json:
        say_json({"digest": proposal.digest, "written": proposal.files})
    else:
        say("\n".join([*(f"Wrote {path}" for path in proposal.files), "No member was started. Commit these files."]))
    return None


def _confirm_in_a_run(root: Path, fingerprint: str, as_json: bool) -> None:
    from tfdflow.model.events import Held
    from tfdflow.recovery import orders
    from tfdflow.sidecar.database import OVER, Database
    from tfdflow.sidecar.layout import Sidecar

    query = f"""SELECT events.run, body FROM events JOIN tasks ON tasks.run = events.run AND id = task
                WHERE kind = 'Held' AND status NOT IN {OVER} AND json_extract(body, '$.exact')
                AND json_extract(body, '$.fingerprint') GLOB ? ORDER BY seq DESC LIMIT 1"""
    for run, body in Database(Sidecar.beside(root)).rows(query, f"{fingerprint}*"):
        hold = Held.model_validate_json(body)
        advice = orders.answer(root, hold.task, approved=True, node=hold.node, fingerprint=fingerprint, run=run)
        return say_json({"digest": hold.fingerprint, "run": run, "task": hold.task}) if as_json else say(advice)
    fix = "See what waits with `tfdflow notes`, or propose the team again."
    raise UserError(f"no proposal with the fingerprint {fingerprint} is waiting", fix)


def installed(root: Path, config: Path | None) -> tuple[list[str], list[Path]]:
    from tfdflow.project.settings import load_config
    from tfdflow.teams.eligibility import available

    return available(load_config(root, config), root)
