"""GitHub Copilot CLI."""

import os
import sys
import uuid
from collections.abc import Mapping
from pathlib import Path

from tfdflow.agents import sandbox
from tfdflow.agents.adapter import Launch, Output, Place
from tfdflow.agents.faults import sandbox_failed
from tfdflow.agents.heard import Heard, conclude
from tfdflow.agents.overlay import overlay, read_settings
from tfdflow.agents.packages import home
from tfdflow.agents.programs import command_line, option
from tfdflow.agents.reading import MAX_BYTES, Json, dig, event, events, tool_use
from tfdflow.agents.schemas import prompt_with_schema
from tfdflow.model.calls import Answer, Call, Fault, Usage
from tfdflow.model.config import Agent
from tfdflow.sidecar.files import tail

_USAGE, _SESSION = "usage.json", "session-id"
_SETTINGS = ("settings.json", "config.json")
_SYSTEM = ("dev", "proc", "sys", "run", "tmp")
_SANDBOX_NEEDS = {"slirp4netns": "slirp4netns", "iptables": "iptables", "unshare": "util-linux"}


def launch(call: Call, place: Place) -> Launch:
    agent = call.agent
    argv = [*command_line(agent), "--output-format=json", "--no-ask-user", "--no-auto-update", "--disable-builtin-mcps"]
    argv += [*option("--model", agent.model), *option("--reasoning-effort", agent.effort)]
    argv += [f"--add-dir={place.inputs}", f"--usage-output-file={place.folder / _USAGE}"]
    argv += option("--secret-env-vars", ",".join(sandbox.model_keys(call, place)))
    # It names its conversation only in its last line, which a call that is cut short never prints.
    session = call.session.id if call.session else tail(place.folder / _SESSION, 100) or str(uuid.uuid4())
    (place.folder / _SESSION).write_text(session)
    argv.append(f"--resume={session}" if call.session else f"--session-id={session}")
    argv.append("--allow-all-tools" if call.writes else "--available-tools=view,grep,glob,rg")
    argv += ["--excluded-tools=task"] * call.writes  # it starts other agents
    # In a trusted folder it runs the repository's hooks and MCP servers. COPILOT_ALLOW_ALL=true trusts any.
    changes: dict[str, Json] = {name: {"trustedFolders": None, "trusted_folders": None} for name in _SETTINGS}
    env = sandbox.added_variables(call, place) | {"COPILOT_ALLOW_ALL": "false"}
    if call.writes and agent.sandbox:
        argv += ["--sandbox", "--bash-env=on"]
        changes["settings.json"]["sandbox"] = _sandbox(call, place)
        env["BASH_ENV"] = sandbox.shell_profile(call, place)
    users = _users_folder(sandbox.environment(call, place))
    env["COPILOT_HOME"] = str(overlay(users, place, changes, ["session-state"]))
    return Launch(argv, prompt_with_schema(call), env, last_words=r'^\{"type":"result"')


def _sandbox(call: Call, place: Place) -> Json:
    """Left to itself, the sandbox may write to the git directory, push as the user and reach any host."""
    folders = [path for path in Path("/").iterdir() if path.name not in _SYSTEM and os.access(path, os.X_OK)]
    files = {
        "readwritePaths": [str(place.cache)],
        # Interpreters and toolchains may be anywhere. Granting the root itself would make /dev/null read-only.
        "readonlyPaths": [*map(str, folders), str(place.clone)],
        "deniedPaths": sandbox.push_credentials(call, place),
    }
    # An empty list would allow every host. It adds localhost to any other.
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
    heard = Heard(echoes_model=True)
    for line in events(output.stdout):
        match line:
            case {"type": "user.message"}:
                heard.session = tail(place.folder / _SESSION, 100)
            case {"type": "assistant.message", "data": {"content": str(text)} as data} if not _from_helper(line):
                heard.words = [text]
                heard.models += [data["model"]] if data.get("model") else []
            case {"type": "session.error", "data": {"message": str(text)} as data}:
                heard.error, heard.status = f"{text} ({data.get('errorType')})", data.get("statusCode")
            case {"type": "result", "exitCode": 0}:
                heard.finished = True
    if models := event(tail(place.folder / _USAGE, MAX_BYTES)).get("modelMetrics"):
        heard.total = Usage(
            input_tokens=sum(dig(model, "usage", "inputTokens") or 0 for model in models.values()),
            output_tokens=sum(dig(model, "usage", "outputTokens") or 0 for model in models.values()),
        )
    return conclude(call, output, heard)


def _from_helper(line: Json) -> bool:
    return bool(line.get("agentId") or dig(line, "data", "parentToolCallId"))


def activity(line: Json) -> str | None:
    match line.get("type"), line.get("data"):
        case "tool.execution_start", {"toolName": str(name)} as data:
            return tool_use(name, dig(data, "arguments"))
        case ("assistant.message", {"content": str(text)}) | ("session.error", {"message": str(text)}):
            return text
    return None


def check(agent: Agent, env: Mapping[str, str], writes: bool) -> list[Fault]:
    """It cannot tell whether it is logged in. Without its sandbox, it fails every command and still exits 0."""
    for name in _SETTINGS:
        read_settings(_users_folder(env) / name)
    if not (writes and agent.sandbox):
        return []
    if sys.platform == "linux" and not os.access("/dev/net/tun", os.R_OK | os.W_OK):
        return [sandbox_failed(agent, "no access to /dev/net/tun", "Give this user or container that device.")]
    return sandbox.check_bubblewrap(agent, env, _SANDBOX_NEEDS)
