"""A call is one agent: the host counts, routes and confirms each, so none may start another."""

import json
import re

import pytest

from tests.agents.apis import Reply

pytestmark = pytest.mark.agents


@pytest.mark.parametrize("kind", ["claude", "codex", "codex-thread", "copilot", "gemini"])
@pytest.mark.parametrize("writes", [True, False])
def test_no_tool_starts_another_agent(bench, writes):
    assert bench.call(Reply({"summary": "Done"}), writes=writes).reply
    offered = json.dumps([request.body.get("tools") for request in bench.model.requests])
    tools = set(re.findall(r'"name": "([\w.-]+)"', offered))
    assert tools
    assert not [name for name in tools if re.fullmatch(r"(?i)task|agent|\w*(spawn|invoke|delegate)\w*", name)]
