"""A JSON-RPC client on a child's stdio, for the bridges.

A bridge is the job's process for an agent that needs a dialogue. It reads one request from stdin and prints JSON lines,
so the host can treat it like any other CLI, and read its output again after a restart.
"""

import json
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

from tfdflow.agents.reading import Json, event

_METHOD_NOT_FOUND = -32601


class RpcError(Exception):
    """The server answered a request with an error."""


def bridge_command(module: str) -> list[str]:
    # -P keeps the worktree's files from shadowing modules.
    return [sys.executable, "-P", "-m", f"tfdflow.agents.{module}"]


def emit(kind: str, /, **fields: object) -> None:
    print(json.dumps({"type": kind, **fields}), flush=True)


class RpcClient:
    def __init__(self, argv: list[str], handle: Callable[[str, Json], Json | None]) -> None:
        """Starts the server. `handle` gets its notifications and requests, and returns None for an unknown method."""
        self._handle = handle
        self._last_id = 0
        try:
            self._process = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        except OSError as error:
            print(error, file=sys.stderr)
            sys.exit(127)
        assert self._process.stdin and self._process.stdout
        self._input = self._process.stdin
        self._output = self._process.stdout

    def request(self, method: str, **params: object) -> Json:
        self._last_id += 1
        self.send(id=self._last_id, method=method, params=params)
        while True:
            message = self.receive()
            if "method" not in message and message.get("id") == self._last_id:
                break
        if error := message.get("error"):
            raise RpcError(f"{error.get('message')} (error {error.get('code')}) {error.get('data') or ''}".strip())
        return message.get("result") or {}

    def receive(self) -> Json:
        line = self._output.readline()
        if not line:
            self._exit_like_the_server()
        message = event(line)
        if "method" in message:
            result = self._handle(message["method"], message.get("params") or {})
            if "id" in message and result is None:
                self.send(id=message["id"], error={"code": _METHOD_NOT_FOUND, "message": "Method not found"})
            elif "id" in message:
                self.send(id=message["id"], result=result)
        return message

    def send(self, **message: Any) -> None:
        # If the server has died, the next read says so.
        with suppress(BrokenPipeError):
            self._input.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            self._input.flush()

    def close(self) -> None:
        """Give the server a moment to save the conversation. The guardian ends whatever remains."""
        with suppress(BrokenPipeError, subprocess.TimeoutExpired):
            self._input.close()
            self._process.wait(2)

    def _exit_like_the_server(self) -> NoReturn:
        status = self._process.wait()
        sys.exit(status if status >= 0 else 128 - status)  # as a shell reports a signal
