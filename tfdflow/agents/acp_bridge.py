"""Runs one prompt on an Agent Client Protocol agent, and prints its updates as JSON lines.

The agent-client-protocol library is not used. Its client has no `session/set_model`, which is the only way to choose
Gemini CLI's model, and importing it takes ten times as long as starting this bridge.
"""

import json
import sys
from pathlib import Path

from tfdflow.agents.reading import Json, dig, last_object
from tfdflow.agents.rpc import RpcClient, RpcError, emit

_READING = ("read", "search", "think")
_EDITING = ("edit", "delete", "move")
_CARRY_ON = "That tool use is not allowed in this job. Carry on without it, and end with the JSON object."
_MAX_REMINDERS = 3


class AcpClient:
    def __init__(self, request: Json) -> None:
        self._request = request
        self._prompted = False
        self._refused_a_tool = False
        self._message_parts: list[str] = []
        self._tool_kinds: dict[str, str] = {}
        """By the id of the tool call, since a request for permission need not repeat the kind."""
        self.rpc = RpcClient(request["argv"], self._handle)

    def run(self) -> None:
        agent = self.rpc.request("initialize", protocolVersion=1, clientCapabilities={})
        can_load = dig(agent, "agentCapabilities", "loadSession")
        session = self._open_session()
        model = self._choose_model(session)
        effort = self._set_option(session, "thought_level", self._request["effort"])
        emit("session", id=session["sessionId"] if can_load else None, model=model, effort=effort)

        result = self._prompt(session, self._request["prompt"])
        # Some agents end their turn as soon as a tool is refused, without having given a reply.
        for _ in range(_MAX_REMINDERS):
            if not self._refused_a_tool or last_object("".join(self._message_parts)) is not None:
                break
            result = self._prompt(session, _CARRY_ON)
        emit("result", stopReason=result.get("stopReason"), usage=result.get("usage"))

    def _open_session(self) -> Json:
        where = {"cwd": self._request["worktree"], "mcpServers": []}
        if earlier := self._request["session"]:
            return self.rpc.request("session/load", sessionId=earlier, **where) | {"sessionId": earlier}
        return self.rpc.request("session/new", **where)

    def _prompt(self, session: Json, text: str) -> Json:
        self._prompted = True
        self._refused_a_tool = False
        self._message_parts = []
        prompt = [{"type": "text", "text": text}]
        return self.rpc.request("session/prompt", sessionId=session["sessionId"], prompt=prompt)

    def _choose_model(self, session: Json) -> str | None:
        """Returns the session's model, if the agent says which it is."""
        wanted: str | None = self._request["model"]
        if chosen := self._set_option(session, "model", wanted):
            return chosen
        if not wanted:
            current: str | None = dig(session, "models", "currentModelId")
            return current
        try:
            self.rpc.request("session/set_model", sessionId=session["sessionId"], modelId=wanted)
        except RpcError as error:
            raise RpcError(f"choosing a model is not supported, so name it in `command`: {error}") from None
        return None

    def _set_option(self, session: Json, category: str, wanted: str | None) -> str | None:
        """Set the session's option of this category, if it has one, and return the value that it then has."""
        option = _option(session, category)
        if option and wanted and wanted != option.get("currentValue"):
            session |= self.rpc.request(
                "session/set_config_option", sessionId=session["sessionId"], configId=option["id"], value=wanted
            )
        return _option(session, category).get("currentValue")

    def _handle(self, method: str, params: Json) -> Json | None:
        match method, params:
            # Loading a session replays its history as updates, so those before the prompt belong to earlier calls.
            case "session/update", {"update": dict(update)} if self._prompted:
                self._record(update)
            case "session/request_permission", {"toolCall": tool, "options": options}:
                return {"outcome": self._decide(tool, options)}
        return None

    def _record(self, update: Json) -> None:
        if update.get("kind"):
            self._tool_kinds[update.get("toolCallId", "")] = update["kind"]
        if update["sessionUpdate"] == "agent_message_chunk":
            self._message_parts.append(dig(update, "content", "text") or "")
        emit(update.pop("sessionUpdate"), **update)

    def _decide(self, tool: Json, options: list[Json]) -> Json:
        if self._is_allowed(tool):
            wanted = "allow_once"
        else:
            wanted = "reject_once"
            self._refused_a_tool = True
        for option in options:
            if option["kind"] == wanted:
                return {"outcome": "selected", "optionId": option["optionId"]}
        return {"outcome": "cancelled"}

    def _is_allowed(self, tool: Json) -> bool:
        kind = tool.get("kind") or self._tool_kinds.get(tool.get("toolCallId", ""))
        if kind in _READING:
            return True
        if not self._request["writes"]:
            return False
        if kind not in _EDITING:
            return True
        worktree = Path(self._request["worktree"]).resolve()
        paths = [(worktree / location["path"]).resolve() for location in tool.get("locations") or ()]
        return all(path.is_relative_to(worktree) for path in paths)


def _option(session: Json, category: str) -> Json:
    return next((option for option in session.get("configOptions") or () if option.get("category") == category), {})


def main() -> None:
    client = AcpClient(json.load(sys.stdin))
    try:
        client.run()
    except RpcError as error:
        emit("error", message=str(error))
    client.rpc.close()


if __name__ == "__main__":
    main()
