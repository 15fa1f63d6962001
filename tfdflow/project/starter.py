"""`tfdflow init`: the first `tfdflow.toml`, and the skill with which an agent drives tfdflow."""

import textwrap
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
import tomlkit

from tfdflow.agents.registry import installed
from tfdflow.model.errors import UserError
from tfdflow.model.paths import CONFIG_FILE
from tfdflow.project.df12 import convert
from tfdflow.project.discovery import discover, protected_paths, read_project
from tfdflow.project.team_file import read_team_file
from tfdflow.sidecar.files import bundled, read_text, write_atomically

SKILL_FILES = (".claude/skills/tfdflow/SKILL.md", ".agents/skills/tfdflow/SKILL.md")
"""Where Claude Code and Codex look for a skill."""
_ADVICE = {
    "roadmap": "No roadmap with checkbox tasks: set `roadmap`, or use `tfdflow run --goal TEXT`.",
    "gates": "No test or lint command: set `gates`, since they decide what may land.",
    "agents": "No agent CLI: install claude, codex, copilot or gemini, or declare a command under [agents].",
}


@dataclass
class InitResult:
    """What `init` wrote and found."""

    written: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    agents: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    not_converted: list[str] = field(default_factory=list)


def initialise(repo: Path, *, force: bool = False, df12: Path | None = None, skill: bool = False) -> InitResult:
    """Writes nothing unless it can write everything. `skill` alone leaves an existing config as it is."""
    result = InitResult(agents=installed())
    files = {}
    if skill:
        files = dict.fromkeys(SKILL_FILES, read_text(bundled("sidecar_templates") / "skill" / "SKILL.md"))
    only_the_skill = skill and not df12 and (repo / CONFIG_FILE).exists()
    if not only_the_skill:
        result.settings = discover(repo)
        if df12:
            converted, result.not_converted = convert(df12)
            result.settings |= converted | {"protected": protected_paths(read_project(repo), converted["gates"])}
        team_gates = read_team_file(repo).settings.get("gates")
        found = {"gates": team_gates, "agents": result.agents} | result.settings
        result.missing = [advice for key, advice in _ADVICE.items() if not found.get(key)]
        files[CONFIG_FILE] = _render(result, team_gates=bool(team_gates))
    for name, text in files.items():
        if (repo / name).exists() and not force and (repo / name).read_bytes() != text.encode():
            raise UserError(f"{repo / name} already exists", "Edit it, or replace it with --force.")
    for name, text in files.items():
        (repo / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(repo / name, text)
    result.written = sorted(files)
    return result


def _render(result: InitResult, team_gates: bool) -> str:
    def setting(key: str, example: Any) -> str:
        return _assignment(key, result.settings[key]) if key in result.settings else f"# {_assignment(key, example)}"

    template = jinja2.Template(read_text(bundled("sidecar_templates") / "tfdflow.toml.jinja"), trim_blocks=True)
    tables = tomlkit.dumps({key: value for key, value in result.settings.items() if isinstance(value, dict)})
    return str(template.render(setting=setting, tables=tables.strip(), agents=result.agents, team_gates=team_gates))


def _assignment(key: str, value: str | list[str]) -> str:
    line = f"{key} = {tomlkit.item(value).as_string()}"
    if isinstance(value, str) or len(line) <= 120:
        return line
    items = [f"{tomlkit.item(item).as_string()}," for item in value]
    rows = items if any(" " in item for item in items) else _filled(items)
    return "\n".join([f"{key} = [", *(f"    {row}" for row in rows), "]"])


def _filled(words: list[str]) -> list[str]:
    return textwrap.wrap(" ".join(words), 116, break_long_words=False, break_on_hyphens=False)
