"""Runs one prompt on an Agent Client Protocol agent, and prints its updates as JSON lines."""

import json
import sys
from pathlib import Path

from tfdflow.agents.reading import Json, dig, last_object
from tfdflow.agents.rpc import Refused, Server, emit

_READING = ("read", "search", "think")
_EDITING = ("edit", "delete", "move")
_CARRY_ON = "That tool use is not allowed in this job. Carry on without it, and end with the JSON object."


class Client:
    def __init__(self, orders: Json) -> None:
        self.orders = orders
        self.prompted = self.refused = False
        self.words: list[str] = []
        self.kinds: dict[str, str] = {}
        self.server = Server(orders["argv"], self.hear)

    def run(self) -> None:
        agent = self.server.request("initialize", protocolVersion=1, clientCapabilities={})
        can_load = dig(agent, "agentCapabilities", "loadSession")
        where = {"cwd": self.orders["worktree"], "mcpServers": []}
        if earlier := self.orders["session"]:
            session = self.server.request("session/load", sessionId=earlier, **where) | {"sessionId": earlier}
        else:
            session = self.server.request("session/new", **where)
        model, effort = self.choose_model(session), self.choose(session, "thought_level", self.orders["effort"])
        emit("session", id=session["sessionId"] if can_load else None, model=model, effort=effort)
        self.prompted = True
        # Some agents end their turn when a tool is refused.
        for text in self.orders["prompt"], *[_CARRY_ON] * 3:
            self.refused, self.words = False, []
            prompt = [{"type": "text", "text": text}]
            result = self.server.request("session/prompt", sessionId=session["sessionId"], prompt=prompt)
            if not self.refused or last_object("".join(self.words)) is not None:
                break
        emit("result", stopReason=result.get("stopReason"), usage=result.get("usage"))

    def choose_model(self, session: Json) -> str | None:
        wanted: str | None = self.orders["model"]
        if chosen := self.choose(session, "model", wanted):
            return chosen
        if not wanted:
            current: str | None = dig(session, "models", "currentModelId")
            return current
        try:
            self.server.request("session/set_model", sessionId=session["sessionId"], modelId=wanted)
        except Refused as refusal:
            raise Refused(f"choosing a model is not supported, so name it in `command`: {refusal}") from None
        return None

    def choose(self, session: Json, category: str, wanted: str | None) -> str | None:
        """Set the session's option of this category, if it has one, and return the value that it then has."""
        option = _option(session, category)
        if option and wanted and wanted != option.get("currentValue"):
            session |= self.server.request(
                "session/set_config_option", sessionId=session["sessionId"], configId=option["id"], value=wanted
            )
        return _option(session, category).get("currentValue")

    def hear(self, method: str, params: Json) -> Json | None:
        match method, params:
            # Loading a session replays its history, which is not this call's.
            case "session/update", {"update": dict(update)} if self.prompted:
                if update.get("kind"):
                    self.kinds[update.get("toolCallId", "")] = update["kind"]
                if update["sessionUpdate"] == "agent_message_chunk":
                    self.words.append(dig(update, "content", "text") or "")
                emit(update.pop("sessionUpdate"), **update)
            case "session/request_permission", {"toolCall": tool, "options": options}:
                wanted = "allow_once" if self.may(tool) else "reject_once"
                self.refused |= wanted == "reject_once"
                chosen = next((option["optionId"] for option in options if option["kind"] == wanted), None)
                return {"outcome": {"outcome": "selected", "optionId": chosen} if chosen else {"outcome": "cancelled"}}
        return None

    def may(self, tool: Json) -> bool:
        kind = tool.get("kind") or self.kinds.get(tool.get("toolCallId", ""))
        if kind in _READING or not self.orders["writes"]:
            return kind in _READING
        worktree = Path(self.orders["worktree"]).resolve()
        paths = [(worktree / location["path"]).resolve() for location in tool.get("locations") or ()]
        return kind not in _EDITING or all(path.is_relative_to(worktree) for path in paths)


def _option(session: Json, category: str) -> Json:
    return next((option for option in session.get("configOptions") or () if option.get("category") == category), {})


def main() -> None:
    client = Client(json.load(sys.stdin))
    try:
        client.run()
    except Refused as refusal:
        emit("error", message=str(refusal))
    client.server.close()


if __name__ == "__main__":
    main()
