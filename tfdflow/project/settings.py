"""The configuration of a run: the project's file, over `.claude/team.md`, over the user's file."""

import os
from functools import partial
from pathlib import Path
from typing import Any

from tfdflow.model.config import Config
from tfdflow.model.documents import read_toml, toml_line, validated
from tfdflow.model.paths import CONFIG_FILE, TEAM_FILE
from tfdflow.project.discovery import discover
from tfdflow.project.sparse import with_sparse_settings
from tfdflow.project.team_file import read_team_file
from tfdflow.sidecar.files import read_text

type Settings = dict[str, Any]


def load_config(repo: Path, file: Path | None = None) -> Config:
    """`repo` is the project's folder. Without any project file, what `init` would find stands in for one."""
    own = with_sparse_settings(repo)
    # Each file is validated on top of those that have passed already, so an error names the file that caused it.
    user = _read_over({}, user_config_file()) if user_config_file().exists() else {}
    if not file and (own / CONFIG_FILE).exists():
        file = own / CONFIG_FILE
    project = _read_over(user, file) if file else discover(repo)
    team = read_team_file(own)
    return validated(Config, merged(user | team.settings, project), str(repo / TEAM_FILE), team.line_of)


def team_review_mode(repo: Path) -> str | None:
    """As `.claude/team.md` gives it: "review" or "adversarial-review"."""
    return read_team_file(with_sparse_settings(repo)).review_mode


def user_config_file() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "tfdflow" / "config.toml"


def merged(lower: Settings, upper: Settings) -> Settings:
    result = lower | upper
    for key, value in upper.items():
        # A role that names its agent replaces the lower setting whole, whose model may be another agent's.
        if isinstance(value, dict) and isinstance(lower.get(key), dict) and "agent" not in value:
            result[key] = merged(lower[key], value)
    return result


def _read_over(lower: Settings, file: Path) -> Settings:
    """The file's own settings, once they are known to make a valid configuration on top of `lower`."""
    text = read_text(file)
    settings = read_toml(text, str(file))
    validated(Config, merged(lower, settings), str(file), partial(toml_line, text))
    return settings
