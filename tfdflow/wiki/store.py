"""A team's folder on disk: locked, read whole, and changed all at once.

A change spans several files, so it is first saved as one pending file, and that rename is the commit point.
Readers lay a pending change over what they find, and the next writer finishes it. The lock is on the
folder itself: reading creates nothing, and a killed process leaves no lock behind.
"""

import fcntl
import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import RootModel

from tfdflow.model.documents import from_json, from_yaml
from tfdflow.model.errors import UserError
from tfdflow.model.paths import TEAMS_FOLDER
from tfdflow.model.text import decode
from tfdflow.sidecar.files import read_text
from tfdflow.teams.folder import inside, locked, save
from tfdflow.teams.models import TeamFile, canonical, check_id, sha256
from tfdflow.wiki.landed import require_merged
from tfdflow.wiki.models import INDEX, LOG, SCHEMA, WikiProblem, normalised

Changes = dict[str, str | None]  # None removes the file
MAX_BYTES = 100_000_000
PENDING = ".wiki-pending.json"
LAYOUT = re.compile(r"(schema|index|log|pages/[a-z0-9][a-z0-9_-]*|(raw|queries|activity)/[0-9a-f]{64})\.md")


@dataclass
class Wiki:
    folder: Path
    """The team's folder."""
    team: TeamFile
    files: dict[str, str] = field(default_factory=dict)
    """Text by path below `wiki/`. Edits made inside `writing` are saved together."""
    problems: list[WikiProblem] = field(default_factory=list)

    @property
    def exists(self) -> bool:
        return bool(self.files or self.problems)

    def require(self) -> None:
        if not self.exists:
            team = self.folder.name
            raise UserError(f"team {team} has no wiki", f"Propose one with: tfdflow wiki init --team-id {team}")

    def under(self, folder: str) -> dict[str, str]:
        return {path: text for path, text in self.files.items() if path.startswith(f"{folder}/")}

    def knowledge(self) -> dict[str, str]:
        """The digest of each file that only a confirmed proposal may change."""
        parts = (SCHEMA, INDEX, "pages/", "raw/")
        return {path: sha256(text) for path, text in self.files.items() if path.startswith(parts)}

    def baseline(self) -> str:
        """Records are left out, so that a question asked meanwhile does not spoil a waiting proposal."""
        return sha256(canonical(self.knowledge()))


def project_of(path: Path) -> Path:
    """The nearest folder at or above `path` that holds teams, looking no higher than the top of its checkout."""
    start = path.expanduser().resolve()
    folders = (start, *start.parents) if start.is_dir() else ()
    return next((each for each in folders if (each / TEAMS_FOLDER).exists() or (each / ".git").exists()), start)


def read(project_root: Path, team_id: str) -> Wiki:
    folder = _team_folder(project_root, team_id)
    with locked(folder, fcntl.LOCK_SH):
        return _load(folder)


@contextmanager
def writing(project_root: Path, team_id: str) -> Iterator[Wiki]:
    """Save every edit to the wiki's files, or none if the block raises."""
    folder = _team_folder(project_root, team_id)
    with locked(folder):
        _finish(folder)
        wiki = _load(folder)
        before = dict(wiki.files)
        yield wiki
        if changes := differences(before, wiki.files):
            require_merged(folder, before.get(LOG, ""))
            pending = json.dumps(changes)
            if len(pending) > MAX_BYTES:
                raise UserError(f"the change and the log together pass {MAX_BYTES:,} bytes", "Make a smaller change.")
            for path in changes:
                inside(folder, f"wiki/{path}")
            save(folder, PENDING, pending)
            _finish(folder)


def differences(before: Mapping[str, str], after: Mapping[str, str]) -> Changes:
    return {path: after.get(path) for path in sorted({*before, *after}) if before.get(path) != after.get(path)}


def _team_folder(project_root: Path, team_id: str) -> Path:
    try:
        file = inside(project_root, f"{TEAMS_FOLDER}/{check_id(team_id)}/team.yaml")
    except ValueError as error:
        raise UserError(str(error), "See the teams with: tfdflow team list") from None
    if not file.is_file():
        raise UserError(f"there is no team {team_id}: {file} is missing", "See the teams with: tfdflow team list")
    return file.parent


def _pending(folder: Path) -> Changes:
    file = inside(folder, PENDING)
    if not file.exists():
        return {}
    changes = from_json(RootModel[Changes], read_text(file, MAX_BYTES), str(file)).root
    if not all(map(LAYOUT.fullmatch, changes)):  # it may have come with a clone
        raise UserError(f"{file} names a path that is no part of a wiki", "Delete that file.")
    return changes


def _finish(folder: Path) -> None:
    for path, text in _pending(folder).items():
        if text is None:
            inside(folder, f"wiki/{path}").unlink(missing_ok=True)
        else:
            save(folder, f"wiki/{path}", text)
    (folder / PENDING).unlink(missing_ok=True)


def _load(folder: Path) -> Wiki:
    wiki = Wiki(folder, from_yaml(TeamFile, read_text(folder / "team.yaml"), str(folder / "team.yaml")))
    if (top := inside(folder, "wiki")).exists():
        _scan(wiki, str(top), "")
    wiki.files = {path: text for path, text in (wiki.files | _pending(folder)).items() if text is not None}
    return wiki


def _scan(wiki: Wiki, folder: str, prefix: str) -> None:
    for entry in list(os.scandir(folder)):
        path = prefix + entry.name
        if entry.name.startswith("."):  # a viewer's settings, .gitkeep or a draft
            continue
        if entry.is_symlink():
            wiki.problems.append(WikiProblem(path, "structure", "is a link; a wiki holds only plain files"))
        elif entry.is_dir() and path in ("raw", "pages", "queries", "activity"):
            _scan(wiki, entry.path, f"{path}/")
        elif not (entry.is_file() and LAYOUT.fullmatch(path)):
            wiki.problems.append(WikiProblem(path, "structure", "is no part of a wiki's layout"))
        else:
            try:
                with open(entry.path, "rb") as file:  # noqa: PTH123 (thousands of Path objects are slow)
                    data = file.read(min(entry.stat().st_size, MAX_BYTES + 1))
                wiki.files[path] = normalised(decode(data, path, MAX_BYTES))
            except UserError as error:
                wiki.problems.append(WikiProblem(path, "structure", error.cause))
