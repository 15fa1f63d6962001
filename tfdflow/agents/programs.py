"""The programs behind the built-in agents."""

from dataclasses import dataclass

from tfdflow.model.config import Agent


@dataclass(frozen=True)
class Vendor:
    package: str
    login: str


VENDORS = {
    "claude": Vendor("@anthropic-ai/claude-code", "Run `claude auth login`, or set ANTHROPIC_API_KEY."),
    "codex": Vendor("@openai/codex", "Run `codex login`."),
    "copilot": Vendor("@github/copilot", "Run `copilot login`, or set COPILOT_GITHUB_TOKEN."),
    "gemini": Vendor("@google/gemini-cli", "Run `gemini` and sign in, or set GEMINI_API_KEY."),
}
"""By the program's name, in order of preference."""


def vendor_name(agent: Agent) -> str:
    return agent.kind.removesuffix("-thread")


def command_line(agent: Agent) -> list[str]:
    return list(agent.command or [vendor_name(agent)])


def program(agent: Agent) -> str:
    return command_line(agent)[0]
