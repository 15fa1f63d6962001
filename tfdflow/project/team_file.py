"""`.claude/team.md`: a project's routing, review mode and verification commands."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tfdflow.model.documents import Location
from tfdflow.model.paths import TEAM_FILE
from tfdflow.sidecar.files import read_text

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_BULLET = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+(.*)")
_PLACEHOLDER = re.compile(r"<[\w -]+>|\{\{[\w -]+\}\}|^(?:TODO\b|TBD\b|none$|n/a$|\.\.\.$|…$)", re.IGNORECASE)


@dataclass
class ClaudeTeamFile:
    settings: dict[str, list[Any]] = field(default_factory=dict)
    """`routes` and `gates`, as `tfdflow.toml` would give them."""
    lines: dict[tuple[str | int, ...], int] = field(default_factory=dict)
    review_mode: str | None = None

    def add(self, key: str, value: Any, line: int) -> None:
        values = self.settings.setdefault(key, [])
        self.lines[key, len(values)] = line
        values.append(value)

    def line_of(self, location: Location) -> int:
        return self.lines.get(tuple(location[:2]), 1)


def read_team_file(repo: Path) -> ClaudeTeamFile:
    team = ClaudeTeamFile()
    if not (repo / TEAM_FILE).is_file():
        return team
    text = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), read_text(repo / TEAM_FILE))
    section = ""
    fenced = False
    continued = ""  # the start of a command whose line ended in a backslash
    for number, line in enumerate(text.splitlines(), 1):
        bullet = _BULLET.match(line)
        entry = continued + (bullet[1] if bullet else line).strip()
        continued = ""
        if entry.startswith(("```", "~~~")):
            fenced = not fenced
        elif fenced and entry.endswith("\\"):
            continued = entry[:-1]
        elif entry.startswith("#"):
            if not fenced and not entry.startswith("###"):
                section = entry.lower()
        elif not entry or _PLACEHOLDER.search(entry):
            continue
        elif "routing" in section and bullet and (route := _route(entry)):
            team.add("routes", route, number)
        elif "verification" in section and (bullet or fenced):
            quoted = None if fenced else re.match(r"(?:[^`]*:[* ]+)?`([^`]+)`", entry)
            team.add("gates", quoted[1] if quoted else entry, number)
        elif "review mode" in section and (mode := re.match(r"default:\s*`?([\w-]+)", entry, re.IGNORECASE)):
            team.review_mode = mode[1].lower()
    return team


def _route(entry: str) -> dict[str, Any] | None:
    """`*.ts, *.tsx → codex`, with or without backticks and a remark after the agent."""
    globs, _, target = entry.replace("`", "").replace("->", "→").partition("→")
    agent = re.search(r"\w[\w-]*", target)
    paths = [glob.strip() for glob in globs.split(",") if glob.strip()]
    return {"paths": paths, "agent": agent[0].removesuffix("-coder")} if agent and paths else None
