"""Runs one turn on `codex app-server`, and prints it in the format of `codex exec --json`."""

import json
import sys

from tfdflow.agents.reading import Json, dig
from tfdflow.agents.rpc import RpcClient, RpcError, emit


class CodexTurn:
    def __init__(self) -> None:
        self.thread: str | None = None
        self.over = False

    def run(self, server: RpcClient, request: Json) -> None:
        server.request("initialize", clientInfo={"name": "tfdflow", "version": "1"})
        server.send(method="initialized")
        if request["session"]:
            earlier = request["session"]
            started = server.request("thread/resume", threadId=earlier, excludeTurns=True, **request["thread"])
        else:
            started = server.request("thread/start", **request["thread"])
        self.thread = started["thread"]["id"]
        emit("thread.started", thread_id=self.thread, model=started.get("model"), effort=started.get("reasoningEffort"))
        if request["title"] and not request["session"]:
            server.request("thread/name/set", threadId=self.thread, name=request["title"])
        server.request("turn/start", threadId=self.thread, **request["turn"])
        while not self.over:
            server.receive()

    def handle(self, method: str, params: Json) -> None:
        if params.get("threadId") != self.thread:
            return  # it is about a sub-agent, which has a thread of its own
        match method, params:
            case "item/started", {"item": {"type": "commandExecution", "command": command}}:
                emit("item.started", item={"type": "command_execution", "command": command})
            case "item/completed", {"item": {"type": "agentMessage", "text": text}}:
                emit("item.completed", item={"type": "agent_message", "text": text})
            case "item/completed", {"item": item} if item.get("type") != "userMessage":
                emit("item.completed", item=item)
            case "model/rerouted", {"fromModel": asked, "toModel": other}:
                emit("item.completed", item={"type": "error", "message": f"model rerouted: {asked} -> {other}"})
            case "thread/tokenUsage/updated", {"tokenUsage": {"total": total}}:
                emit("usage", usage={"input_tokens": total["inputTokens"], "output_tokens": total["outputTokens"]})
            case "error", {"error": error}:
                emit("error", message=_described(error))
            case "turn/completed", {"turn": {"status": "completed"}}:
                emit("turn.completed")
                self.over = True
            case "turn/completed", {"turn": turn}:
                emit("turn.failed", error={"message": _described(turn.get("error")) or f"turn {turn.get('status')}"})
                self.over = True


def _described(error: object) -> str:
    parts = (dig(error, key) for key in ("message", "additionalDetails", "codexErrorInfo"))
    return " ".join(part for part in parts if isinstance(part, str) and part != "other")


def main() -> None:
    request = json.load(sys.stdin)
    turn = CodexTurn()
    server = RpcClient(request["argv"], turn.handle)
    try:
        turn.run(server, request)
    except RpcError as error:
        emit("turn.failed", error={"message": str(error)})
    server.close()


if __name__ == "__main__":
    main()
