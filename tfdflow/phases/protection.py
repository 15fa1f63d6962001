"""The files that decide how later work is checked. Edits to some are dropped, and the rest need approval."""

from collections.abc import Collection

from tfdflow.model.globs import literal, matching
from tfdflow.model.paths import CONFIG_FILE, GUIDES, HOSTS_FOLDERS, PROJECT_FOLDER, SETTINGS, SKILL_FOLDERS
from tfdflow.model.run_settings import RunSettings
from tfdflow.model.workflow import Workflow

# At any depth, since each package of a monorepo may have its own. A link in place of a folder could lead anywhere.
_AT_ANY_DEPTH = (*SETTINGS, *HOSTS_FOLDERS, *SKILL_FOLDERS)
_FOLDERS_OF_SETTINGS = {name.partition("/")[0] for name in _AT_ANY_DEPTH if "/" in name}


def hosts_own_files(settings: RunSettings) -> tuple[str, ...]:
    """Globs for the files whose edits are dropped."""
    own_folder = f"{settings.project}/{PROJECT_FOLDER}" if settings.project else PROJECT_FOLDER
    paths = (settings.config.roadmap, CONFIG_FILE, settings.config_path, own_folder, *HOSTS_FOLDERS)
    return tuple(map(literal, filter(None, dict.fromkeys(paths))))


def protected_among(paths: Collection[str], settings: RunSettings, workflow: Workflow) -> list[str]:
    """Those that the config protects and, whatever it says, all that tfdflow reads as settings or prompts."""
    globs = [*(f"**/{name}" for name in _AT_ANY_DEPTH), *map(literal, (*GUIDES, *settings.settings_paths))]
    # In small letters, since on macOS `.Claude/` is the same folder.
    found_settings = set(matching([glob.lower() for glob in globs], map(str.lower, paths)))
    found_settings.update(path.lower() for path in paths if path.lower().rpartition("/")[2] in _FOLDERS_OF_SETTINGS)
    asked_for = {path for node in workflow.nodes.values() for path in node.produces}  # as `map` is for AGENTS.md
    found = {path for path in paths if path.lower() in found_settings and path not in asked_for}
    return sorted(found.union(matching(settings.config.protected, paths)))
