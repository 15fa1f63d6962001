"""The agents, as the rest of tfdflow sees them."""

import importlib
import shutil
from collections.abc import Mapping
from types import ModuleType
from typing import cast

from tfdflow.agents.adapter import Adapter
from tfdflow.agents.faults import missing_program
from tfdflow.agents.models import proof
from tfdflow.agents.programs import VENDORS, ask, command_line, is_relative_path, program
from tfdflow.agents.reading import event
from tfdflow.model.calls import Fault
from tfdflow.model.config import Agent
from tfdflow.model.errors import UserError
from tfdflow.model.text import one_line

__all__ = ["activity", "adapter_for", "check", "installed", "program", "proof", "version"]


def adapter_for(kind: str) -> Adapter:
    return cast(Adapter, _module(kind))


def installed() -> list[str]:
    """The built-in kinds on PATH, one per vendor, in order of preference."""
    return [kind for kind in VENDORS if shutil.which(kind)]


def check(agent: Agent, env: Mapping[str, str], *, writes: bool = True) -> list[Fault]:
    """What would keep the agent from working, as far as can be told without spending a token.

    `writes` is false for an agent that never builds, which most CLIs can do without a sandbox.
    """
    env = {**env, **agent.env}
    name = program(agent)
    if is_relative_path(name):
        return []  # The program is in the worktree, which does not exist yet.
    if not shutil.which(name, path=env.get("PATH")):
        return [missing_program(agent)]
    if agent.kind in ("command", "acp"):
        return []
    try:
        return cast(list[Fault], _module(agent.kind).check(agent, env, writes))
    except UserError as error:
        return [Fault(kind="unusable", text=error.cause, fix=error.fix)]


def version(agent: Agent, env: Mapping[str, str]) -> str:
    """Only a built-in CLI is asked, since any other program might take the question for a call."""
    if agent.kind in ("command", "acp"):
        return f"runs {program(agent)}"
    said = ask([*command_line(agent), "--version"], {**env, **agent.env}).stdout.strip().partition("\n")[0]
    return f"runs {program(agent)}, version {one_line(said, 80) or 'unknown'}"


def activity(kind: str, line: str) -> str | None:
    """What a line of the agent's stdout says it is doing, if anything."""
    text = line if kind == "command" else _module(kind).activity(event(line))
    return one_line((text or "")[:2000]) or None


def _module(kind: str) -> ModuleType:
    return importlib.import_module(f"tfdflow.agents.{kind.replace('-', '_')}")
