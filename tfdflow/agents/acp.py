"""Any agent that speaks the Agent Client Protocol."""

import json

from tfdflow.agents import sandbox
from tfdflow.agents.adapter import Launch, Output, Place
from tfdflow.agents.cli_report import CliReport, conclude
from tfdflow.agents.reading import Json, dig, events
from tfdflow.agents.rpc import bridge_command
from tfdflow.agents.schemas import prompt_with_schema
from tfdflow.model.calls import Answer, Call, Usage


def launch(call: Call, place: Place) -> Launch:
    request = {
        "argv": call.agent.command,
        "worktree": str(place.worktree),
        "writes": call.writes,
        "session": call.session.id if call.session else None,
        "model": call.agent.model,
        "effort": call.agent.effort,
        "prompt": prompt_with_schema(call),
    }
    env = sandbox.added_variables(call, place)
    return Launch(bridge_command("acp_bridge"), json.dumps(request), env, result_pattern=r'^\{"type": "(result|error)"')


def read(call: Call, place: Place, output: Output) -> Answer:
    report = CliReport(echoes_model=True)
    for line in events(output.stdout):
        match line:
            case {"type": "session"}:
                report.session = line["id"]
                report.effort = line["effort"]
                report.models = [line["model"]] if line["model"] else []
            case {"type": "agent_message_chunk", "content": {"text": str(text)}}:
                report.message_parts.append(text)
            case {"type": "tool_call"}:
                report.message_parts = []
            case {"type": "usage_update", "cost": {"amount": int(cost) | float(cost), "currency": "USD"}}:
                report.total = Usage(cost=cost)
            case {"type": "error", "message": str(error)}:
                report.error = error
            case {"type": "result", "stopReason": reason}:
                # Some agents report a provider's error as their last message, and end the turn as usual.
                if report.message_parts and report.message_parts[-1].startswith("Error: "):
                    report.error = report.message_parts[-1]
                elif reason != "end_turn":
                    report.error = f"the turn stopped early: {reason}"
                report.finished = report.error is None
                usage = line.get("usage")
                report.spent = Usage(input_tokens=dig(usage, "inputTokens"), output_tokens=dig(usage, "outputTokens"))
    return conclude(call, output, report)


def activity(line: Json) -> str | None:
    """Messages come a few words at a time, so only tool calls and errors are shown."""
    match line:
        case {"type": "tool_call", "title": str(text)} | {"type": "error", "message": str(text)}:
            return text
    return None
