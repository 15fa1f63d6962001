"""Settings for one call, for the CLIs that read them only from the user's own folder.

Each worktree gets a folder of links to everything there, such as the login, with its own copy of the files that change.
One call at a time uses a worktree, and its conversations continue only there.
"""

import hashlib
import json
import re
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path

from tfdflow.agents.adapter import Place
from tfdflow.agents.reading import Json
from tfdflow.model.errors import UserError
from tfdflow.sidecar.files import read_text

_OVERLAYS = "tfdflow"
_UNLINKABLE = re.compile(r"\.(lock|db(-\w+)?)$")
"""Locks and SQLite files. SQLite looks for its journal beside the file, so a link could split the two."""
_STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\\n])*")|//[^\n]*|/\*[\s\S]*?\*/')


def overlay(users: Path, place: Place, changes: Mapping[str, Json], unshared: Collection[str]) -> Path:
    """Returns the folder to use in place of `users`.

    `changes` are merged into the JSON files that they name, and None removes a key.
    The `unshared` entries are the folder's own, and only they survive from one call to the next.
    """
    own = users / _OVERLAYS / hashlib.sha256(bytes(place.worktree)).hexdigest()[:16] / users.name
    made = place.folder / "overlay-made"
    if made.exists():
        return own  # The host is re-attaching to the call, which may be using it.
    own.mkdir(mode=0o700, parents=True, exist_ok=True)
    for entry in own.iterdir():
        if entry.name not in unshared:
            if entry.is_dir() and not entry.is_symlink():
                shutil.rmtree(entry)
            else:
                entry.unlink()
    for entry in users.iterdir():
        if entry.name not in (_OVERLAYS, *changes, *unshared) and not _UNLINKABLE.search(entry.name):
            (own / entry.name).symlink_to(entry)
    for name, change in changes.items():
        (own / name).write_text(json.dumps(_merged(read_settings(users / name), change)))
    made.touch()
    return own


def read_settings(path: Path) -> Json:
    """A JSON object that may have comments, or be missing."""
    text = _STRING_OR_COMMENT.sub(lambda found: found[1] or "", read_text(path)) if path.exists() else ""
    try:
        settings = json.loads(text.strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not valid JSON: {error}", "Correct it.") from None
    if not isinstance(settings, dict):
        raise UserError(f"{path} does not hold a JSON object", "Correct it.")
    return settings


def _merged(below: Json, above: Json) -> Json:
    merged = dict(below)
    for key, value in above.items():
        old = merged.pop(key, None)
        if isinstance(old, dict) and isinstance(value, dict):
            merged[key] = _merged(old, value)
        elif isinstance(old, list) and isinstance(value, list):
            merged[key] = old + value
        elif value is not None:
            merged[key] = value
    return merged
