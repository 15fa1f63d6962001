"""Claude Code, through `claude -p`."""

import json
from collections.abc import Mapping

from tfdflow.agents import sandbox
from tfdflow.agents.adapter import Launch, Output, Place
from tfdflow.agents.cli_report import CliReport, conclude
from tfdflow.agents.faults import not_logged_in
from tfdflow.agents.programs import ask, command_line, option
from tfdflow.agents.reading import Json, dig, event, events, tool_use
from tfdflow.model.calls import Answer, Call, Fault, Usage
from tfdflow.model.config import Agent

_READ = "Read,Grep,Glob"
_GUIDES = ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md")
_PLACEHOLDERS = (
    *(".bash_profile", ".bashrc", ".gitconfig", ".gitmodules", ".idea", ".mcp.json"),
    *(".profile", ".ripgreprc", ".vscode", ".zprofile", ".zshrc"),
    *(
        f".claude/{name}"
        for name in ("agents", "commands", "hooks", "output-styles", "routines", "skills", "workflows")
    ),
    *(f".claude/{name}.json" for name in ("launch", "scheduled_tasks", "settings", "settings.local")),
    ".claude/loop.md",
)


def launch(call: Call, place: Place) -> Launch:
    agent = call.agent
    schema = {key: value for key, value in call.reply_schema.items() if key != "$schema"}
    argv = [
        *command_line(agent),
        "-p",
        "--output-format=stream-json",
        "--verbose",
        *option("--json-schema", json.dumps(schema)),
    ]
    argv += [*option("--model", agent.model), *option("--effort", agent.effort)]
    if call.session:
        argv += option("--resume", call.session.id)
    else:
        argv += option("--name", call.title)
    # Only the user's settings are read, because the repository's own would start its hooks and MCP servers.
    argv += ["--setting-sources=user", "--strict-mcp-config", f"--add-dir={place.inputs}"]
    # By default Claude Code retries even a bad login for three minutes.
    env = {"CLAUDE_CODE_MAX_RETRIES": "2"}
    if call.writes:
        argv += ["--permission-mode=acceptEdits", f"--tools=Bash,Edit,Write,{_READ}", "--allowedTools=Bash"]
        settings = _sandbox(call, place) if agent.sandbox else {"enabled": False}
        argv.append(f"--settings={json.dumps({'sandbox': settings})}")
    else:
        argv += ["--permission-mode=dontAsk", f"--tools={_READ}"]
    confined = call.writes and agent.sandbox
    if confined:
        # The sandbox puts its sockets in TMPDIR, and a socket's path must be short.
        env |= {"TMPDIR": "/tmp", "CLAUDE_CODE_TMPDIR": str(place.temp)}
        env["CLAUDE_ENV_FILE"] = sandbox.shell_profile(call, place)
    # Without the repository's settings, Claude Code does not load the repository's instructions either.
    if guide := next((name for name in _GUIDES if (place.worktree / name).is_file()), None):
        argv.append(f"--append-system-prompt=Read {guide} first: it holds this project's instructions.")
    return Launch(
        argv,
        call.prompt,
        sandbox.added_variables(call, place, **env),
        result_pattern=r'^(?!\{"type":"(assistant|user)").*"type":"result"',
        placeholders=_PLACEHOLDERS if confined else (),
    )


def _sandbox(call: Call, place: Place) -> Json:
    return {
        "enabled": True,
        "failIfUnavailable": True,
        "allowUnsandboxedCommands": False,
        "autoAllowBashIfSandboxed": True,
        "filesystem": {
            "allowWrite": [str(place.cache)],
            "denyWrite": [str(place.clone)],
            "denyRead": sandbox.push_credentials(call, place),
        },
        "network": {"allowedDomains": sandbox.allowed_hosts(call, place), "allowLocalBinding": True},
        "credentials": {"envVars": [{"name": name, "mode": "deny"} for name in sandbox.model_keys(call, place)]},
    }


def read(call: Call, place: Place, output: Output) -> Answer:
    report = CliReport()
    cause = ""
    for line in events(output.stdout):
        match line:
            case {"type": "system", "subtype": "init", "session_id": str(session)}:
                report.session = session
            case {"type": "assistant", "error": str(error)}:
                cause = error
            case {"type": "assistant", "message": {"model": str(model)}} if model != "<synthetic>":
                report.models.append(model)
            case {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": int(reset)}}:
                report.retry_at = reset
            case {"type": "user", "tool_use_result": str(text)} if text.startswith("Error: Sandbox is required but"):
                report.no_sandbox = text
            case {"type": "result"}:
                _read_result(report, line, cause)
    return conclude(call, output, report)


def _read_result(report: CliReport, result: Json, cause: str) -> None:
    text = result.get("result") or " ".join(result.get("errors") or ())
    # Claude Code gives up after five replies that do not fit the schema. That is an unreadable reply, not a crash.
    report.finished = not result.get("is_error") or result.get("subtype") == "error_max_structured_output_retries"
    report.message_parts = [text]
    report.structured = result.get("structured_output")
    report.error = f"{text} ({cause})" if cause else text
    report.status = result.get("api_error_status")
    if usage := result.get("usage"):
        inputs = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
        report.spent = Usage(
            input_tokens=sum(usage.get(name) or 0 for name in inputs), output_tokens=usage.get("output_tokens")
        )
    report.total = Usage(cost=result.get("total_cost_usd"))


def activity(line: Json) -> str | None:
    match line.get("type"), dig(line, "message", "content"):
        case "assistant", [*_, {"type": "tool_use", "name": str(name), "input": arguments}]:
            return tool_use(name, arguments)
        case "assistant", [*_, {"text": str(text)}]:
            return text
    return f"retrying: {line.get('error')}" if line.get("subtype") == "api_retry" else None


def check(agent: Agent, env: Mapping[str, str], writes: bool) -> list[Fault]:
    status = event(ask([*command_line(agent), "auth", "status"], env).stdout)
    faults = []
    if status.get("loggedIn") is False:
        faults.append(not_logged_in(agent))
    if writes and agent.sandbox:
        faults += sandbox.check_bubblewrap(agent, env, {"socat": "socat"})
    return faults
