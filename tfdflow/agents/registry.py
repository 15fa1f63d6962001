"""The agents, as the rest of tfdflow sees them."""

import importlib
import shutil
from collections.abc import Mapping
from typing import cast

from tfdflow.agents.adapter import Adapter
from tfdflow.agents.faults import missing_program
from tfdflow.agents.models import proof
from tfdflow.agents.programs import VENDORS, program
from tfdflow.model.calls import Fault
from tfdflow.model.config import Agent
from tfdflow.model.text import one_line

__all__ = ["activity", "adapter_for", "check", "installed", "program", "proof"]


def adapter_for(kind: str) -> Adapter:
    return cast(Adapter, importlib.import_module(f"tfdflow.agents.{kind.replace('-', '_')}"))


def installed() -> list[str]:
    """The built-in kinds on PATH, one per vendor, in order of preference."""
    return [kind for kind in VENDORS if shutil.which(kind)]


def check(agent: Agent, env: Mapping[str, str]) -> list[Fault]:
    """What would keep the agent from working, as far as can be told without spending a token."""
    env = {**env, **agent.env}
    name = program(agent)
    in_the_worktree = "/" in name and not name.startswith("/")
    if not in_the_worktree and not shutil.which(name, path=env.get("PATH")):
        return [missing_program(agent)]
    return []


def activity(kind: str, line: str) -> str | None:
    """What a line of the agent's stdout says it is doing, if anything."""
    return one_line(line) or None
