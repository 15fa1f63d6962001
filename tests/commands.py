"""Starts `tfdflow` commands, each as a process with its own folder, environment, streams, signals and exit status.

They are forked from `fork_server.py`, which has imported the package already. That hides a fault in the order of
imports, so some tests ask for a `fresh` interpreter, and `FRESH_PYTHON=1 make test` gives one to every command.
"""

import atexit
import json
import os
import select
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile

TFDFLOW = [sys.executable, "-m", "tfdflow"]
PATIENCE = 90
"""Seconds after which a test gives up waiting. Nothing that works comes near it."""


def start(args, *, cwd, env, stdin, stdout, stderr, fresh=False):
    """The streams are open files."""
    args = [os.fspath(arg) for arg in args]
    if fresh or os.getenv("FRESH_PYTHON"):
        return subprocess.Popen([*TFDFLOW, *args], cwd=cwd, env=env, stdin=stdin, stdout=stdout, stderr=stderr)
    return Forked(args, cwd, env, (stdin, stdout, stderr))


def run(*args, cwd=".", env=os.environ, stdin="", fresh=False):
    """Run a command to its end, keeping stdout and stderr apart."""
    with TemporaryFile() as given, TemporaryFile() as out, TemporaryFile() as err:
        given.write(stdin.encode())
        given.seek(0)
        process = start(args, cwd=cwd, env=env, stdin=given, stdout=out, stderr=err, fresh=fresh)
        try:
            status = process.wait(PATIENCE)
        finally:
            process.kill()
        out.seek(0)
        err.seek(0)
        return subprocess.CompletedProcess(args, status, out.read().decode(), err.read().decode())


class Forked:
    """The part of `subprocess.Popen` that tests use."""

    def __init__(self, args, cwd, env, streams):
        self.args, self.returncode = args, None
        self._line, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(_server(), [b"."], [theirs.fileno(), *(stream.fileno() for stream in streams)])
        request = {"args": args, "cwd": str(Path(cwd).absolute()), "env": dict(env)}
        self._line.sendall(json.dumps(request, default=os.fspath).encode() + b"\n")
        self.pid = self._read_number()

    def _read_number(self):
        data = self._line.recv(4, socket.MSG_WAITALL)
        assert data, "the fork server has died: see its stderr"
        return int.from_bytes(data, signed=True)

    def wait(self, timeout=None):
        if self.returncode is None:
            if not select.select([self._line], [], [], timeout)[0]:
                raise subprocess.TimeoutExpired(self.args, timeout)
            with self._line:
                self.returncode = self._read_number()
        return self.returncode

    def poll(self):
        with suppress(subprocess.TimeoutExpired):
            self.wait(0)
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


@cache
def _server():
    """One for each process that runs tests. It has no HOME, so no workshop takes it for its own."""
    requests, theirs = socket.socketpair()
    with theirs:
        server = subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("fork_server.py"), str(theirs.fileno())],
            cwd="/",
            env={"PATH": os.environ["PATH"], "LANG": "C.UTF-8"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            pass_fds=[theirs.fileno()],
        )
    atexit.register(server.wait)
    atexit.register(requests.close)
    return requests
