"""Codex as a named thread that shows in its own thread list, through `codex app-server`."""

import json

from tfdflow.agents import codex, sandbox
from tfdflow.agents.adapter import Launch, Place
from tfdflow.agents.codex import activity, check, read
from tfdflow.agents.programs import command_line
from tfdflow.agents.rpc import bridge_command
from tfdflow.agents.schemas import prompt_with_schema, strict
from tfdflow.model.calls import Call

__all__ = ["activity", "check", "launch", "read"]


def launch(call: Call, place: Place) -> Launch:
    schema = strict(call.reply_schema)
    # No `cwd` is sent: the server would save that folder as trusted, and run the repository's MCP servers.
    thread = {"sandbox": codex.sandbox_mode(call), "approvalPolicy": "never"}
    prompt = call.prompt if schema else prompt_with_schema(call)
    request = {
        "argv": [*command_line(call.agent), "app-server", *codex.settings(call, place)],
        "session": call.session.id if call.session else None,
        "title": call.title,
        "thread": thread | {"model": call.agent.model},
        "turn": {"input": [{"type": "text", "text": prompt}], "effort": call.agent.effort, "outputSchema": schema},
    }
    env = sandbox.added_variables(call, place)
    return Launch(bridge_command("codex_bridge"), json.dumps(request), env, result_pattern=codex.RESULT_PATTERN)
