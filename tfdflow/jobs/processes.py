"""The coordinator's side of the guardians: start a command or re-attach to it, and cancel it."""

import json
import math
import os
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import anyio

from tfdflow.jobs import guardian
from tfdflow.sidecar import locks


@dataclass(frozen=True)
class Command:
    argv: Sequence[str]
    cwd: Path
    env: Mapping[str, str]
    seconds: float
    stdin: str = ""
    merged: bool = True
    """Whether stderr goes to the same file as stdout."""
    idle_seconds: float | None = None
    result_pattern: str | None = None


@dataclass(frozen=True)
class ProcessExit:
    status: int
    cut: str
    """Why it was ended early: "deadline", "silence", "cancelled", or "lost" if its guardian died."""
    began: float = 0
    ended: float = 0


class Processes:
    def __init__(self) -> None:
        self._server: subprocess.Popen[bytes] | None = None
        self._idle: list[socket.socket] = []
        """A socket to each guardian that is free."""
        self._waiters = anyio.CapacityLimiter(math.inf)

    def warm_up(self) -> None:
        """Start the server that forks guardians, unless it is running."""
        if self._server and self._server.poll() is None:
            return
        self._requests, theirs = socket.socketpair()
        with theirs:
            self._server = subprocess.Popen(
                [sys.executable, "-P", "-m", guardian.__name__, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                start_new_session=True,
            )

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()
        if self._server:
            self._requests.close()
            self._server.wait()
            self._server = None

    async def run(self, prefix: Path, command: Command) -> ProcessExit:
        """Start the command unless it was ever started, and wait for its end."""
        lock = Path(f"{prefix}.lock")
        if lock.exists():
            await self._await_guardian(lock)
        elif prefix.with_name(guardian.CANCELLED).exists():
            return ProcessExit(-1, guardian.CANCELLED)
        else:
            connection = self._start(prefix, lock, command)
            if not await self._wait_until_free(connection):
                await self._await_guardian(lock)
        try:
            return ProcessExit(**json.loads(Path(f"{prefix}.exit").read_bytes()))
        except FileNotFoundError, ValueError:
            await anyio.to_thread.run_sync(guardian.end_all, str(prefix))
            return ProcessExit(-1, "lost")

    def _start(self, prefix: Path, lock: Path, command: Command) -> socket.socket:
        connection = self._free_guardian()
        if command.stdin:
            Path(f"{prefix}.in").write_text(command.stdin, encoding="utf-8", errors="replace")
        order = vars(command) | {"prefix": str(prefix), "cwd": str(command.cwd), "stdin": bool(command.stdin)}
        body = json.dumps(order).encode()
        # The lock is handed over already held, so at no instant does a live command look dead.
        descriptor = locks.take(lock, wait=True)
        assert descriptor is not None
        try:
            socket.send_fds(connection, [len(body).to_bytes(8)], [descriptor])
            connection.sendall(body)
        finally:
            os.close(descriptor)
        return connection

    def _free_guardian(self) -> socket.socket:
        while self._idle:
            connection = self._idle.pop()
            try:
                connection.recv(1, socket.MSG_DONTWAIT)
            except BlockingIOError:
                return connection
            connection.close()  # an idle guardian sends nothing, so this one was killed
        self.warm_up()
        connection, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(self._requests, [b"."], [theirs.fileno()])
        return connection

    async def _wait_until_free(self, connection: socket.socket) -> bool:
        """Wait for a guardian to finish. False if it went away instead."""
        with ExitStack() as stack, suppress(ConnectionError):
            stack.enter_context(connection)
            await anyio.wait_readable(connection)
            if connection.recv(1):
                stack.pop_all()
                self._idle.append(connection)
                return True
        return False

    async def _await_guardian(self, lock: Path) -> None:
        wait = partial(locks.is_free, lock, wait=True)
        await anyio.to_thread.run_sync(wait, abandon_on_cancel=True, limiter=self._waiters)

    async def cancel(self, folder: Path) -> None:
        """End the commands of this folder, start no more in it, and return when they are gone."""
        folder.mkdir(parents=True, exist_ok=True)
        (folder / guardian.CANCELLED).touch()
        for lock in folder.glob("*.lock"):
            with suppress(OSError):  # no guardian is listening: it has ended, or will see the file
                bell = os.open(lock.with_suffix(".bell"), os.O_WRONLY | os.O_NONBLOCK)
                os.write(bell, b"!")
                os.close(bell)
        await self.wait(folder)

    async def wait(self, folder: Path) -> None:
        for lock in folder.glob("*.lock"):
            await self._await_guardian(lock)
            if not lock.with_suffix(".exit").exists():
                await anyio.to_thread.run_sync(guardian.end_all, str(lock.with_suffix("")))


def started(folder: Path, name: str) -> bool:
    return (folder / f"{name}.lock").exists()
