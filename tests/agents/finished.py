"""Calls, and the output of processes that never ran, for testing `read`."""

import json

from tfdflow.agents.adapter import Output, Place
from tfdflow.agents.registry import adapter_for
from tfdflow.model.calls import Call
from tfdflow.model.config import Agent

ENDED_AT = 1_800_000_000.0
SCHEMA = {"type": "object", "properties": {"summary": {"type": "string"}}, "required": ["summary"]}


def place_in(root, env=None):
    folders = {name: root / name for name in ("worktree", "folder", "inputs", "temp", "cache", "clone")}
    for folder in folders.values():
        folder.mkdir(exist_ok=True)
    return Place(**folders, env=env or {})


def call_to(kind, *, writes=False, session=None, schema=SCHEMA, **settings):
    command = {"command": ["my-agent"]} if kind in ("command", "acp") else {}
    agent = Agent(kind=kind, **command | settings)
    return Call(agent=agent, writes=writes, prompt="Do it.", reply_schema=schema, session=session)


def answer_to(call, root, stdout, status=0, stderr=""):
    """`stdout` is bytes, text, or a list of events."""
    if isinstance(stdout, list):
        stdout = "".join(json.dumps(event) + "\n" for event in stdout)
    (root / "stdout").write_bytes(stdout if isinstance(stdout, bytes) else stdout.encode())
    (root / "stderr").write_text(stderr)
    output = Output(root / "stdout", root / "stderr", status, ENDED_AT)
    return adapter_for(call.agent.kind).read(call, place_in(root), output)
