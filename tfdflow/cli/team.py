"""`tfdflow team`: look at teams, and set them up by proposal and confirmation."""

from pathlib import Path
from typing import Annotated

import typer
lazy import yaml

from tfdflow.cli.output import HERE, ConfigFile, Json, RepoOption, say, say_json
from tfdflow.cli.wiki import read_input
from tfdflow.model.errors import UserError
from tfdflow.model.text import count, one_line
from tfdflow.sidecar.layout import Sidecar, repository_root
lazy from tfdflow.model.events import Held
lazy from tfdflow.project.settings import load_config
lazy from tfdflow.recovery import orders
lazy from tfdflow.sidecar import event_rows
lazy from tfdflow.sidecar.database import Database
lazy from tfdflow.teams import setup
lazy from tfdflow.teams.eligibility import available, resolve_runtime, team_faults
lazy from tfdflow.teams.files import folder_reader, load_team, load_teams, team_ids

commands = typer.Typer()
team = typer.Typer(help="Look at, set up and confirm teams.", no_args_is_help=True, rich_markup_mode=None)
commands.add_typer(team, name="team")


@team.command("list")
def list_teams(repo: RepoOption = HERE, as_json: Json = False) -> None:
    """List the project's teams."""
    teams = load_teams(folder_reader(repository_root(repo)))
    if as_json:
        say_json({"teams": [{"id": team.id, **team.file.model_dump()} for team in teams]})
    else:
        lines = [f"{team.id}: {one_line(team.file.purpose)} ({', '.join(team.members)})" for team in teams]
        say("\n".join(lines) or "No teams. Set one up with: tfdflow team propose FILE")


@team.command()
def show(team_id: str, repo: RepoOption = HERE, as_json: Json = False) -> None:
    """Show a team and its members, with their runtimes as resolved."""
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
    root = repository_root(repo)
    reader = folder_reader(root)
    agents, skills = installed(root, config)
    teams = team_ids(reader)
    problems = []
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
    root = repository_root(repo)
    proposal = setup.propose(root, *read_input(file), *installed(root, config))
    if as_json:
        say_json(proposal.model_dump(mode="json") | {"digest": proposal.digest, "fingerprint": proposal.fingerprint})
    else:
        say(f"{proposal.render()}\n\nTo go ahead: tfdflow team confirm {proposal.fingerprint}")


@team.command()
def confirm(fingerprint: str, repo: RepoOption = HERE, config: ConfigFile = None, as_json: Json = False) -> None:
    """Confirm the proposal that was shown with this fingerprint, by `team propose` or by a run."""
    root = repository_root(repo)
    if not (proposal := setup.pending(root, fingerprint)):
        _confirm_in_a_run(root, fingerprint, as_json)
        return
    setup.confirm(root, proposal, *installed(root, config))
    if as_json:
        say_json({"digest": proposal.digest, "written": proposal.files})
    else:
        say("\n".join([*(f"Wrote {path}" for path in proposal.files), "No member was started. Commit these files."]))


def _confirm_in_a_run(root: Path, fingerprint: str, as_json: bool) -> None:
    row = event_rows.exact_hold(Database(Sidecar.beside(root)), fingerprint)
    if not row:
        fix = "See what waits with `tfdflow notes`, or propose the team again."
        raise UserError(f"no proposal with the fingerprint {fingerprint} is waiting", fix)
    hold = Held.model_validate_json(row.body)
    advice = orders.answer(root, hold.task, approved=True, node=hold.node, fingerprint=fingerprint, run=row.run)
    if as_json:
        say_json({"digest": hold.fingerprint, "run": row.run, "task": hold.task})
    else:
        say(advice)


def installed(root: Path, config: Path | None) -> tuple[list[str], list[Path]]:
    """The agents, and the folders of skills, that a team's members may use."""
    return available(load_config(root, config), root)
