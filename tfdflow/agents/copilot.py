"""GitHub Copilot CLI."""

import os
import sys
import uuid
from collections.abc import Mapping
from pathlib import Path

from tfdflow.agents import sandbox
from tfdflow.agents.adapter import Launch, Output, Place
from tfdflow.agents.cli_report import CliReport, conclude
from tfdflow.agents.faults import sandbox_failed
from tfdflow.agents.overlay import overlay, read_settings
from tfdflow.agents.packages import home
from tfdflow.agents.programs import command_line, option
from tfdflow.agents.reading import MAX_BYTES, Json, dig, event, events, tool_use
from tfdflow.agents.schemas import prompt_with_schema
from tfdflow.model.calls import Answer, Call, Fault, Usage
from tfdflow.model.config import Agent
from tfdflow.sidecar.files import tail

_USAGE = "usage.json"
_SESSION = "session-id"
_SETTINGS = ("settings.json", "config.json")
_SYSTEM = ("dev", "proc", "sys", "run", "tmp")
_SANDBOX_NEEDS = frozendict(slirp4netns="slirp4netns", iptables="iptables", unshare="util-linux")


def launch(call: Call, place: Place) -> Launch:
    agent = call.agent
    argv = [*command_line(agent), "--output-format=json", "--no-ask-user", "--no-auto-update", "--disable-builtin-mcps"]
    argv += [*option("--model", agent.model), *option("--reasoning-effort", agent.effort)]
    argv += [f"--add-dir={place.inputs}", f"--usage-output-file={place.folder / _USAGE}"]
    argv += option("--secret-env-vars", ",".join(sandbox.model_keys(call, place)))
    session = _session_id(call, place)
    argv.append(f"--resume={session}" if call.session else f"--session-id={session}")
    if call.writes:
        argv += ["--allow-all-tools", "--excluded-tools=task"]  # the task tool starts other agents
    else:
        argv.append("--available-tools=view,grep,glob,rg")
    # In a trusted folder Copilot runs the repository's hooks and MCP servers, so no folder may be trusted.
    # COPILOT_ALLOW_ALL=true would trust them all.
    changes: dict[str, Json] = {name: {"trustedFolders": None, "trusted_folders": None} for name in _SETTINGS}
    env = sandbox.added_variables(call, place) | {"COPILOT_ALLOW_ALL": "false"}
    if call.writes and agent.sandbox:
        argv += ["--sandbox", "--bash-env=on"]
        changes["settings.json"]["sandbox"] = _sandbox(call, place)
        env["BASH_ENV"] = sandbox.shell_profile(call, place)
    users = _users_folder(sandbox.environment(call, place))
    env["COPILOT_HOME"] = str(overlay(users, place, changes, ["session-state"]))
    return Launch(argv, prompt_with_schema(call), env, result_pattern=r'^\{"type":"result"')


def _session_id(call: Call, place: Place) -> str:
    """We choose the id, because Copilot prints its own only in its last line, which a call that is cut short lacks."""
    file = place.folder / _SESSION
    session = call.session.id if call.session else tail(file, 100) or str(uuid.uuid4())
    file.write_text(session)
    return session


def _sandbox(call: Call, place: Place) -> Json:
    """Left to itself, the sandbox may write to the git directory, push as the user and reach any host."""
    folders = [path for path in Path("/").iterdir() if path.name not in _SYSTEM and os.access(path, os.X_OK)]
    files = {
        "readwritePaths": [str(place.cache)],
        # Interpreters and toolchains may be anywhere. Granting the root itself would make /dev/null read-only.
        "readonlyPaths": [*map(str, folders), str(place.clone)],
        "deniedPaths": sandbox.push_credentials(call, place),
    }
    # An empty list would allow every host. Naming localhost opens nothing, as Copilot adds it to every list.
    hosts = sandbox.allowed_hosts(call, place) or ["localhost"]
    return {
        "enabled": True,
        "allowBypass": False,
        "auth": {"git": False, "gh": False},
        "userPolicy": {"filesystem": files, "network": {"allowedHosts": hosts}},
    }


def _users_folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("COPILOT_HOME") or home(env) / ".copilot")


def read(call: Call, place: Place, output: Output) -> Answer:
    report = CliReport(echoes_model=True)
    for line in events(output.stdout):
        match line:
            case {"type": "user.message"}:
                report.session = tail(place.folder / _SESSION, 100)
            case {"type": "assistant.message", "data": {"content": str(text)} as data} if not _is_sub_agent(line):
                report.message_parts = [text]
                if data.get("model"):
                    report.models.append(data["model"])
            case {"type": "session.error", "data": {"message": str(text)} as data}:
                report.error = f"{text} ({data.get('errorType')})"
                report.status = data.get("statusCode")
            case {"type": "result", "exitCode": 0}:
                report.finished = True
    if models := event(tail(place.folder / _USAGE, MAX_BYTES)).get("modelMetrics"):
        report.total = Usage(
            input_tokens=sum(dig(model, "usage", "inputTokens") or 0 for model in models.values()),
            output_tokens=sum(dig(model, "usage", "outputTokens") or 0 for model in models.values()),
        )
    return conclude(call, output, report)


def _is_sub_agent(line: Json) -> bool:
    return bool(line.get("agentId") or dig(line, "data", "parentToolCallId"))


def activity(line: Json) -> str | None:
    match line.get("type"), line.get("data"):
        case "tool.execution_start", {"toolName": str(name)} as data:
            return tool_use(name, dig(data, "arguments"))
        case ("assistant.message", {"content": str(text)}) | ("session.error", {"message": str(text)}):
            return text
    return None


def check(agent: Agent, env: Mapping[str, str], writes: bool) -> list[Fault]:
    """Copilot has no way to check a login. If its sandbox cannot start, it fails every command and still exits 0."""
    for name in _SETTINGS:
        read_settings(_users_folder(env) / name)
    if not (writes and agent.sandbox):
        return []
    if sys.platform == "linux" and not os.access("/dev/net/tun", os.R_OK | os.W_OK):
        return [sandbox_failed(agent, "no access to /dev/net/tun", "Give this user or container that device.")]
    return sandbox.check_bubblewrap(agent, env, _SANDBOX_NEEDS)
