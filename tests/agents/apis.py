"""The four model APIs, as far as the agent CLIs need them: a scripted step becomes a streamed response."""

import json
import shlex
import time
import uuid
from dataclasses import dataclass, field

INPUT_TOKENS, OUTPUT_TOKENS = 100, 20
"""What every response claims to have used."""


@dataclass
class Say:
    text: str


@dataclass
class Reply:
    """The final object, through the CLI's structured output if it offers that."""

    value: dict


@dataclass
class Shell:
    command: str


@dataclass
class Write:
    path: str
    text: str


@dataclass
class Read:
    path: str


@dataclass
class Refuse:
    status: int
    message: str = "scripted failure"
    details: dict = field(default_factory=dict)
    headers: dict = field(default_factory=dict)

    @classmethod
    def limit(cls, seconds):
        """A usage limit that ends in `seconds`, said in every provider's way at once."""
        reset = int(time.time() + seconds)
        retry = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{seconds}s"}
        details = {"type": "usage_limit_reached", "resets_at": reset, "details": [retry]}
        return cls(429, f"Please try again in {seconds}s.", details, {"retry-after": seconds})


class Hang:
    """No response until the server closes."""


def _words(step):
    return step.text if isinstance(step, Say) else json.dumps(step.value)


def _new_id():
    return uuid.uuid4().hex


def anthropic(step, model):
    match step:
        case Shell(command):
            tool = "Bash", {"command": command}
        case Write(path, text):
            tool = "Write", {"file_path": path, "content": text}
        case Read(path):
            tool = "Read", {"file_path": path}
        case Reply(value):
            tool = "StructuredOutput", value
        case _:
            tool = None
    if tool:
        block = {"type": "tool_use", "id": f"toolu_{_new_id()}", "name": tool[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(tool[1])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step.text}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": 0}
    message = {"id": f"msg_{_new_id()}", "role": "assistant", "model": model, "content": [], "usage": usage}
    stop = {"stop_reason": "tool_use" if tool else "end_turn"}
    return [
        {"type": "message_start", "message": message | {"type": "message"}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": OUTPUT_TOKENS}},
        {"type": "message_stop"},
    ]


def responses(step, model):
    match step:
        case Read(path):
            return responses(Shell(f"cat {shlex.quote(path)}"), model)
        case Shell(command):
            arguments = json.dumps({"cmd": command, "yield_time_ms": 30_000})
            item = {"type": "function_call", "call_id": _new_id(), "name": "exec_command", "arguments": arguments}
        case Write(path, text):
            lines = "".join(f"+{line}\n" for line in text.splitlines())
            patch = f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n"
            item = {"type": "custom_tool_call", "call_id": _new_id(), "name": "apply_patch", "input": patch}
        case _:
            item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": _words(step)}]}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS}
    response = {"id": f"resp_{_new_id()}", "model": model}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response | {"usage": usage}},
    ]


def chat_completions(step, model):
    def tool(name, **arguments):
        function = {"name": name, "arguments": json.dumps(arguments)}
        return {"tool_calls": [{"index": 0, "id": f"call_{_new_id()}", "type": "function", "function": function}]}

    match step:
        case Shell(command):
            delta = tool("bash", command=command, description="Run it")
        case Write(path, text):
            delta = tool("create", path=path, file_text=text)
        case Read(path):
            delta = tool("view", path=path)
        case _:
            delta = {"content": _words(step)}
    chunk = {"id": _new_id(), "object": "chat.completion.chunk", "created": 1, "model": model}
    finish = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if "tool_calls" in delta else "stop"}
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    return [
        chunk | {"choices": [{"index": 0, "delta": delta | {"role": "assistant"}}]},
        chunk | {"choices": [finish], "usage": usage | {"total_tokens": INPUT_TOKENS + OUTPUT_TOKENS}},
        "[DONE]",
    ]


def gemini(step, model):
    match step:
        case Shell(command):
            part = {"functionCall": {"name": "run_shell_command", "args": {"command": command}}}
        case Write(path, text):
            part = {"functionCall": {"name": "write_file", "args": {"file_path": path, "content": text}}}
        case Read(path):
            part = {"functionCall": {"name": "read_file", "args": {"file_path": path}}}
        case _:
            part = {"text": _words(step)}
    usage = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    usage["totalTokenCount"] = INPUT_TOKENS + OUTPUT_TOKENS
    return [{"candidates": [candidate], "usageMetadata": usage, "modelVersion": model}]


BY_PATH = {
    "/v1/messages": anthropic,
    "/v1/responses": responses,
    "/v1/chat/completions": chat_completions,
    ":streamGenerateContent": gemini,
}
