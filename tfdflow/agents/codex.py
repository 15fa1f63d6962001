"""Codex, through `codex exec`."""

import json
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path

import tomlkit

from tfdflow.agents import sandbox
from tfdflow.agents.adapter import Launch, Output, Place
from tfdflow.agents.cli_report import CliReport, conclude
from tfdflow.agents.faults import not_logged_in
from tfdflow.agents.packages import home
from tfdflow.agents.programs import ask, command_line
from tfdflow.agents.reading import Json, dig, events
from tfdflow.agents.schemas import prompt_with_schema, strict
from tfdflow.model.calls import Answer, Call, Fault, Usage
from tfdflow.model.config import Agent
from tfdflow.model.errors import UserError
from tfdflow.sidecar.files import read_text

# A 429 counts as a result. Codex would wait in silence for as long as the provider asks,
# while another agent could work.
RESULT_PATTERN = r'^\{"type": ?"(turn\.completed|turn\.failed|error".*status:? 429.*\n\Z)'


def launch(call: Call, place: Place) -> Launch:
    argv = [*command_line(call.agent), "exec", "--json", "--skip-git-repo-check", *settings(call, place)]
    if schema := strict(call.reply_schema):
        path = place.folder / "strict-schema.json"
        path.write_text(json.dumps(schema))
        argv.append(f"--output-schema={path}")
    if call.session:
        argv += ["resume", call.session.id]
    argv.append("-")
    prompt = call.prompt if schema else prompt_with_schema(call)
    return Launch(argv, prompt, sandbox.added_variables(call, place), result_pattern=RESULT_PATTERN)


def sandbox_mode(call: Call) -> str:
    """Codex enforces read-only mode with its sandbox, so `sandbox = false` lets a reviewer write too."""
    if not call.agent.sandbox:
        return "danger-full-access"
    return "workspace-write" if call.writes else "read-only"


def settings(call: Call, place: Place) -> list[str]:
    """As `-c` options, which `exec` and `app-server` both take."""
    users = _users_config(sandbox.environment(call, place))
    own_key = dig(users, "model_providers", str(users.get("model_provider")), "env_key")
    hidden = [*(dig(users, "shell_environment_policy", "exclude") or ()), *sandbox.model_keys(call, place), own_key]
    values: Json = {
        "model": call.agent.model,
        "model_reasoning_effort": call.agent.effort,
        "approval_policy": "never",
        "sandbox_mode": sandbox_mode(call),
        "shell_environment_policy.exclude": [name for name in hidden if name],
        # A login shell, or Codex's snapshot of one, reads the system's profile. The agent's PATH would then differ
        # from the one that the gates get.
        "allow_login_shell": False,
        "features.shell_snapshot": False,
        "features.multi_agent": False,
        "features.multi_agent_v2": False,
        "features.unbounded_connection_retries": False,
    }
    if call.writes and call.agent.sandbox:
        values["sandbox_workspace_write"] = {
            "writable_roots": [str(place.cache)],
            "exclude_slash_tmp": True,
            "network_access": True,
        }
        values["shell_environment_policy.set.BASH_ENV"] = sandbox.shell_profile(call, place)
        domains = dict.fromkeys(sandbox.allowed_hosts(call, place), "allow")
        values["features.network_proxy"] = {"enabled": True, "domains": domains}
    options = []
    for key, value in values.items():
        if value is not None:
            options += ["-c", f"{key}={_toml(value)}"]
    return options


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(key)}={_toml(inner)}" for key, inner in value.items()) + "}"
    return tomlkit.item(value).as_string()


def _users_config(env: Mapping[str, str]) -> Json:
    path = Path(env.get("CODEX_HOME") or home(env) / ".codex") / "config.toml"
    try:
        return tomllib.loads(read_text(path)) if path.exists() else {}
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path} is not valid TOML: {error}", "Correct it.") from None


def read(call: Call, place: Place, output: Output) -> Answer:
    report = CliReport()
    for line in events(output.stdout):
        match line:
            case {"type": "thread.started", "thread_id": str(session)}:
                report.session = session
                report.effort = line.get("effort")
                report.models = [line["model"]] if line.get("model") else []
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                report.message_parts = [text]
            case {"type": "item.completed", "item": {"type": "error", "message": str(warning)}}:
                report.models += re.findall(r"^model rerouted: \S+ -> (\S+)", warning)
            case {"type": "turn.failed", "error": {"message": str(error)}}:
                report.error = error
            case {"type": "error", "message": str(error)} if re.search(r"status:? 429", error):
                report.error = error
            case {"type": "turn.completed"}:
                report.finished = True
        if usage := line.get("usage"):
            report.total = Usage(input_tokens=usage.get("input_tokens"), output_tokens=usage.get("output_tokens"))
    return conclude(call, output, report)


def activity(line: Json) -> str | None:
    match line.get("type"), line.get("item"):
        case "item.started", {"command": str(command)}:
            return f"shell: {command}"
        case "item.completed", {"changes": list(changes)}:
            return "edit: " + ", ".join(str(dig(change, "path")) for change in changes)
        case "item.completed", {"type": "agent_message", "text": str(text)}:
            return text
    return str(line.get("message")) if line.get("type") == "error" else None


def check(agent: Agent, env: Mapping[str, str], writes: bool) -> list[Fault]:
    faults = []
    # `login status` knows nothing of keys in the environment, other providers or a profile given in `command`.
    by_login = _users_config(env).get("model_provider", "openai") == "openai" and len(agent.command) < 2
    if by_login and not env.keys() & {"CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "OPENAI_API_KEY"}:
        status = ask([*command_line(agent), "login", "status"], env)
        if "not logged in" in (status.stdout + status.stderr).lower():
            faults.append(not_logged_in(agent))
    if agent.sandbox:
        faults += sandbox.check_trial(agent, env, [*command_line(agent), "sandbox", "--", "true"])
    return faults
