"""Profile-only set-up: a proposal waits in the sidecar until its fingerprint is confirmed. Nobody is started."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Annotated

from pydantic import Field

from tfdflow.model.base import Declared
from tfdflow.model.documents import from_json, from_yaml
from tfdflow.model.errors import UserError
from tfdflow.sidecar.files import read_text, write_atomically
from tfdflow.sidecar.layout import Sidecar
from tfdflow.teams.files import folder_reader, profile_files
from tfdflow.teams.folder import locked, save
from tfdflow.teams.models import Filled, Id, NamedProfile, TeamDraft, TeamProposal, Trace
from tfdflow.teams.proposals import check_unchanged, complete


class Setup(Declared):
    team: Id
    name: Filled | None = None
    purpose: Filled | None = None
    trace: Trace | None = None
    profiles: Annotated[tuple[NamedProfile, ...], Field(max_length=50)] = ()


def propose(root: Path, text: str, name: str, agents: Collection[str], skills: Sequence[Path]) -> TeamProposal:
    """`text` is the YAML or JSON of a `Setup`. Its proposal replaces any that waits for the same team."""
    setup = from_json(Setup, text, name) if text.lstrip().startswith("{") else from_yaml(Setup, text, name)
    draft = TeamDraft(summary="Profiles only: no member is started.", **dict(setup))
    try:
        proposal = complete(draft, f"Set up team {setup.team}", folder_reader(root), agents, skills)
    except ValueError as error:
        raise UserError(f"{name}: {error}", f"Correct {name} and try again.") from None
    Sidecar.beside(root).create()
    _folder(root).mkdir(mode=0o700, exist_ok=True)
    write_atomically(_folder(root) / f"{setup.team}.json", proposal.model_dump_json())
    return proposal


def pending(root: Path, fingerprint: str) -> TeamProposal | None:
    """The waiting proposal with this fingerprint or whole digest."""
    if not re.fullmatch(r"[0-9a-f]{12}|[0-9a-f]{64}", fingerprint):
        raise UserError(f"'{fingerprint}' is not a fingerprint", "Give the 12 characters shown under the proposal.")
    proposals = (from_json(TeamProposal, read_text(file), str(file)) for file in _folder(root).glob("*.json"))
    return next((proposal for proposal in proposals if proposal.digest.startswith(fingerprint)), None)


def confirm(root: Path, proposal: TeamProposal, agents: Collection[str], skills: Sequence[Path]) -> None:
    """Write the profiles of a proposal that `pending` returned."""
    reader = folder_reader(root)
    with locked(_folder(root)):
        check_unchanged(proposal, reader, agents, skills)
        for path, text in profile_files(proposal, reader).items():
            save(root, path, text)
        (_folder(root) / f"{proposal.team_id}.json").unlink(missing_ok=True)


def _folder(root: Path) -> Path:
    return Sidecar.beside(root).root / "proposals"
