"""Gemini CLI."""

import re
import sys
from collections.abc import Mapping
from pathlib import Path

from tfdflow.agents import sandbox
from tfdflow.agents.adapter import Launch, Output, Place
from tfdflow.agents.cli_report import CliReport, conclude
from tfdflow.agents.overlay import overlay, read_settings
from tfdflow.agents.packages import home
from tfdflow.agents.programs import command_line, option
from tfdflow.agents.reading import Json, dig, events, tool_use
from tfdflow.agents.schemas import prompt_with_schema
from tfdflow.model.calls import Answer, Call, Fault, Usage
from tfdflow.model.config import Agent
from tfdflow.sidecar.files import tail

_READ = ["read_file", "list_directory", "glob", "grep_search"]
_SETTINGS = "settings.json"
_TRUSTED = "trustedFolders.json"
_CONVERSATIONS = ("tmp", "history", "projects.json")
_LOGIN = ("oauth_creds.json", "google_accounts.json")
_HTTP_STATUS = re.compile(r"^  (?:status|code): ([45]\d\d)\b", re.M)


def launch(call: Call, place: Place) -> Launch:
    agent = call.agent
    # --skip-trust takes effect after the settings are read, so the repository's hooks and MCP servers stay out.
    argv = [*command_line(agent), "--output-format=stream-json", "--skip-trust", *option("--model", agent.model)]
    argv += [f"--include-directories={place.inputs}", *option("--resume", call.session and call.session.id)]
    # Gemini's plan mode is no read-only mode: a model can leave it by itself when nobody is there to ask.
    argv.append(f"--approval-mode={'yolo' if call.writes else 'default'}")
    security = {"folderTrust": {"enabled": True}, "environmentVariableRedaction": {"enabled": True}}
    settings: Json = {"general": {"maxAttempts": 2, "plan": {"enabled": False}}, "security": security}
    settings["tools"] = {"exclude": ["invoke_agent"]} if call.writes else {"core": _READ}
    users = _users_folder(sandbox.environment(call, place))
    trust_no_folder = dict.fromkeys(read_settings(users / _TRUSTED))
    own = overlay(users, place, {_SETTINGS: settings, _TRUSTED: trust_no_folder}, _CONVERSATIONS)
    if call.writes and agent.sandbox and sys.platform == "linux":
        # On Linux, Gemini's own sandbox fails every command once the worktree holds a virtual environment,
        # lets git write to the clone and cannot be given a cache.
        argv = [*sandbox.bubblewrap(call, place, [own, *(users / name for name in _LOGIN)]), *argv]
    elif call.writes and agent.sandbox:
        argv += ["--sandbox", f"--include-directories={place.cache}"]
    env = sandbox.added_variables(call, place) | {"GEMINI_CLI_HOME": str(own.parent), "GEMINI_CLI_TRUST_WORKSPACE": ""}
    return Launch(argv, prompt_with_schema(call), env, result_pattern=r'^\{"type":"result"')


def _users_folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("GEMINI_CLI_HOME") or home(env)) / ".gemini"


def read(call: Call, place: Place, output: Output) -> Answer:
    report = CliReport()
    for line in events(output.stdout):
        match line:
            case {"type": "init", "session_id": str(session)}:
                report.session = session
            case {"type": "message", "role": "assistant", "content": str(text)}:
                report.message_parts.append(text)
            case {"type": "tool_use"}:
                report.message_parts = []
            case {"type": "result", "status": "success"}:
                report.finished = True
            case {"type": "result"}:
                report.error = str(dig(line, "error", "message"))
                statuses = _HTTP_STATUS.findall(tail(output.stderr, 500))
                report.status = int(statuses[-1]) if statuses else None
        if stats := line.get("stats"):
            report.spent = Usage(input_tokens=stats.get("input_tokens"), output_tokens=stats.get("output_tokens"))
            report.models = _main_model(stats.get("models") or {})
    return conclude(call, output, report)


def _main_model(usage_by_model: Json) -> list[str]:
    """Gemini also calls small models for chores such as routing. The one with the most tokens did the work."""
    tokens = {model: usage["total_tokens"] for model, usage in usage_by_model.items() if usage.get("total_tokens")}
    return sorted(tokens, key=lambda model: tokens[model])[-1:]


def activity(line: Json) -> str | None:
    match line:
        case {"type": "tool_use", "tool_name": str(name)}:
            return tool_use(name, line.get("parameters"))
        case {"type": "message", "role": "assistant", "content": str(text)} | {"type": "error", "message": str(text)}:
            return text
    return None


def check(agent: Agent, env: Mapping[str, str], writes: bool) -> list[Fault]:
    """Gemini has no way to check a login."""
    for name in _SETTINGS, _TRUSTED:
        read_settings(_users_folder(env) / name)
    return sandbox.check_bubblewrap(agent, env, {}) if writes and agent.sandbox else []
