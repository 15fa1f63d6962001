"""Whether a member can start here: its runtime and its skills. Only starting it can prove its model."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import get_args

from tfdflow.model.config import BuiltInAgent, Config
from tfdflow.model.documents import did_you_mean
from tfdflow.model.paths import SKILL_FOLDERS
from tfdflow.teams.files import Reader, Team, member_path, place
from tfdflow.teams.models import Eligibility, Profile, Runtime

DEFAULT_RUNTIME = "codex_spawn"
_CODEX_RUNTIMES = {
    "codex_spawn": ("codex", "a Codex child process of the run"),
    "codex_thread": ("codex-thread", "a Codex thread of its own, on the app server"),
    "codex_exec": ("codex", "a one-off run of `codex exec`"),
}


def resolve_runtime(name: str | None) -> Runtime:
    name = name or DEFAULT_RUNTIME
    agent, behaviour = _CODEX_RUNTIMES.get(name, (name, "a child process of the run"))
    return Runtime(name=name, agent=agent, behaviour=behaviour)


def available(config: Config, project_root: Path) -> tuple[list[str], list[Path]]:
    """The names of the agents, and the folders of the skills."""
    return sorted({*config.agents, *get_args(BuiltInAgent)}), skill_folders(project_root)


def skill_folders(project_root: Path) -> list[Path]:
    codex = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    roots = (project_root.resolve(), Path.home())
    return [*(root / folder for root in roots for folder in SKILL_FOLDERS), codex / "skills"]


def assess(
    profile: Profile, agents: Collection[str], skills: Sequence[Path]
) -> tuple[list[Eligibility], dict[str, str]]:
    """The evidence, and what stops the member from starting, by the profile's key."""
    runtime, faults = resolve_runtime(profile.runtime), {}
    if runtime.name not in (known := [*_CODEX_RUNTIMES, *sorted(agents)]):
        advice = did_you_mean(runtime.name, known) or f"; use one of {', '.join(known)}"
        faults["runtime"] = f"unknown runtime '{runtime.name}'{advice}"
    evidence = [
        _agent_evidence(runtime.agent, known=not faults),
        Eligibility(claim="model and effort are UNVERIFIED", source="none until the member starts"),
    ]
    for skill in profile.skills:
        file = find_skill(skill, skills)
        claim = f"skill '{skill}' is {'installed' if file else 'not installed under that exact name'}"
        evidence.append(Eligibility(claim=claim, source=str(file or "the skill folders")))
        if not file:
            faults["skills"] = claim
    return evidence, faults


def _agent_evidence(agent: str, *, known: bool) -> Eligibility:
    if not known:
        return Eligibility(claim=f"agent {agent} is unknown", source="the built-in agents and the configuration")
    how, source = ("built in", "tfdflow") if agent in get_args(BuiltInAgent) else ("configured", "the configuration")
    return Eligibility(claim=f"agent {agent} is {how}; its installation and login are UNVERIFIED", source=source)


def team_faults(team: Team, reader: Reader, agents: Collection[str], skills: Sequence[Path]) -> list[str]:
    return [
        f"{place(reader, member_path(team.id, member), key)}: {fault}"
        for member, profile in team.members.items()
        for key, fault in assess(profile, agents, skills)[1].items()
    ]


def find_skill(name: str, folders: Sequence[Path]) -> Path | None:
    # By listing, since a file system may ignore case and a name may hold a path.
    return next((file for folder in folders for file in folder.glob("*/SKILL.md") if file.parent.name == name), None)
