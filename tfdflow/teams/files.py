"""A project's team files, read through a function so that they can come from a folder or a commit."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import yaml
from pydantic import BaseModel

from tfdflow.model.documents import did_you_mean, from_yaml, yaml_line
from tfdflow.model.errors import UserError
from tfdflow.model.paths import TEAMS_FOLDER
from tfdflow.model.text import decode
from tfdflow.repo.git import Git
from tfdflow.teams.folder import inside
from tfdflow.teams.models import MANIFEST, Manifest, Profile, TeamFile, TeamProposal

Reader = Callable[[str], bytes | None]
"""From a path below the repository's root to the file's content, or None if there is no such file."""


@dataclass(frozen=True)
class Team:
    id: str
    file: TeamFile
    members: dict[str, Profile]


def folder_reader(root: Path) -> Reader:
    return lambda path: file.read_bytes() if (file := inside(root, path)).is_file() else None


def commit_reader(git: Git, commit: str) -> Reader:
    return cache(partial(git.read, commit))


def team_path(team_id: str) -> str:
    return f"{TEAMS_FOLDER}/{team_id}/team.yaml"


def member_path(team_id: str, member_id: str) -> str:
    return f"{TEAMS_FOLDER}/{team_id}/members/{member_id}.yaml"


def read[M: BaseModel](model: type[M], reader: Reader, path: str) -> M | None:
    data = reader(path)
    return None if data is None else from_yaml(model, decode(data, path), path)


def place(reader: Reader, path: str, *location: str | int) -> str:
    """`file:line` of a key in a file that has been read without error."""
    return f"{path}:{yaml_line(decode(reader(path) or b'', path), location)}"


def team_ids(reader: Reader) -> tuple[str, ...]:
    manifest = read(Manifest, reader, MANIFEST)
    return manifest.teams if manifest else ()


def load_teams(reader: Reader) -> list[Team]:
    return [load_team(reader, team_id) for team_id in team_ids(reader)]


def load_team(reader: Reader, team_id: str) -> Team:
    if team_id not in (listed := team_ids(reader)):
        raise UserError(
            f"{MANIFEST} lists no team '{team_id}'{did_you_mean(team_id, listed)}",
            "See the teams with `tfdflow team list`, or set one up with `tfdflow team propose`.",
        )
    file = _listed(TeamFile, reader, team_path(team_id), MANIFEST, "teams", listed.index(team_id))
    members = {
        member: _listed(Profile, reader, member_path(team_id, member), team_path(team_id), "members", number)
        for number, member in enumerate(file.members)
    }
    return Team(team_id, file, members)


def profile_files(proposal: TeamProposal, reader: Reader) -> dict[str, str]:
    """The text of each file that the proposal writes. Written in this order, the team is readable at every step."""
    manifest = read(Manifest, reader, MANIFEST) or Manifest(teams=())
    contents = {
        MANIFEST: manifest.model_copy(update={"teams": tuple(dict.fromkeys([*manifest.teams, proposal.team_id]))}),
        team_path(proposal.team_id): proposal.team,
        **{member_path(proposal.team_id, member.id): member.profile for member in proposal.members},
    }
    data = {path: contents[path].model_dump(mode="json", exclude_none=True) for path in proposal.files}
    return {path: yaml.safe_dump(data[path], sort_keys=False, allow_unicode=True, width=120) for path in data}


def _listed[M: BaseModel](model: type[M], reader: Reader, path: str, listing: str, *location: str | int) -> M:
    if (found := read(model, reader, path)) is None:
        raise UserError(
            f"{place(reader, listing, *location)}: {path} is missing", "Add the file, or take it off the list."
        )
    return found
