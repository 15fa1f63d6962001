"""The programs behind the built-in agents."""

import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tfdflow.model.config import Agent


@dataclass(frozen=True)
class Vendor:
    install: str
    login: str


VENDORS = frozendict(
    claude=Vendor(
        "npm install -g --allow-scripts=@anthropic-ai/claude-code @anthropic-ai/claude-code",
        "Run `claude auth login`, or set ANTHROPIC_API_KEY.",
    ),
    codex=Vendor("npm install -g @openai/codex", "Run `codex login`."),
    copilot=Vendor("npm install -g @github/copilot", "Run `copilot login`, or set COPILOT_GITHUB_TOKEN."),
    gemini=Vendor("npm install -g @google/gemini-cli", "Run `gemini` and sign in, or set GEMINI_API_KEY."),
)
"""By the program's name, in order of preference."""


def vendor_name(agent: Agent) -> str:
    return agent.kind.removesuffix("-thread")


def command_line(agent: Agent) -> list[str]:
    return list(agent.command or [vendor_name(agent)])


def program(agent: Agent) -> str:
    return command_line(agent)[0]


def is_relative_path(name: str) -> bool:
    """Whether a program is looked for from the working directory, as `./check.sh` is, and not on PATH."""
    return "/" in name and not name.startswith("/")


def option(flag: str, value: object) -> list[str]:
    """Joined by `=`, so that a value which starts with a dash stays a value."""
    return [f"{flag}={value}"] if value else []


def ask(argv: Sequence[str], env: Mapping[str, str]) -> subprocess.CompletedProcess[str]:
    """Put a quick question to a program, outside any repository and its configuration. Status 127 means no answer."""
    try:
        return subprocess.run(
            argv, env=env, cwd="/", input="", capture_output=True, encoding="utf-8", errors="replace", timeout=30
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return subprocess.CompletedProcess(argv, 127, "", str(error))
