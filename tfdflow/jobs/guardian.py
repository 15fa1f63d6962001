"""The guardian: a small detached process that runs one command at a time and outlives the coordinator.

It enforces the deadline, ends everything that the command started and records the exit. Starting Python for each
would cost more than the rest of a job's overhead, so this module runs once, as a server that forks guardians, and
each takes further commands for as long as its coordinator lives.

For a command with the prefix P, the guardian holds the lock on `P.lock` until the command is over. It reads `P.in`,
writes `P.out` and `P.err`, listens on `P.bell` for a cancellation, and writes `P.exit` last.
"""

import ctypes
import json
import os
import re
import select
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import psutil

from tfdflow.sidecar.files import tail, write_atomically

TAG = "TFDFLOW_PROCESS"
CANCELLED = "cancelled"
GRACE_SECONDS = 2
LINGER_SECONDS = 5
_PR_SET_CHILD_SUBREAPER = 36
_LINUX = sys.platform == "linux"


def tagged(prefix: str) -> list[psutil.Process]:
    """The command's processes, found by the tag in their environment. This is for when we are not their subreaper."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.environ().get(TAG) == prefix:
                found += [process, *process.children(recursive=True)]
    return found


def _lives(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def end_all(prefix: str, *, as_parent: bool = False) -> None:
    """Ask the command's processes to end, then make them. psutil checks each start time before it signals."""
    deadline = time.monotonic() + GRACE_SECONDS
    asked: set[psutil.Process] = set()
    while time.monotonic() < deadline + 30:
        has_children = as_parent and _reap({})
        if as_parent and _LINUX:
            if not has_children:
                return
            alive = set(psutil.Process().children(recursive=True))
        elif not (alive := set(filter(_lives, {*tagged(prefix), *asked}))):
            return
        for process in alive:
            with suppress(psutil.Error):
                if time.monotonic() > deadline:
                    process.kill()
                elif process not in asked:
                    process.terminate()
        time.sleep(0.05 if asked else 0.003)
        asked.update(alive)


def _reap(statuses: dict[int, int]) -> bool:
    """Collect the children that have exited, and say whether any is left."""
    try:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            statuses[ended[0]] = os.waitstatus_to_exitcode(ended[1])
    except ChildProcessError:
        return False
    return True


def _watch(pid: int, prefix: str, order: dict[str, Any], bell: int, outputs: set[int]) -> tuple[int, str]:
    """Wait for the command. Returns its status and, if it has to be ended early, why."""
    began = last_output = time.monotonic()
    size = 0
    statuses: dict[int, int] = {}
    while not Path(prefix).with_name(CANCELLED).exists():
        _reap(statuses)
        if pid in statuses:
            return statuses[pid], ""
        now = time.monotonic()
        if (grown := sum(os.fstat(output).st_size for output in outputs)) != size:
            size = grown
            last_output = now
        silent_for = now - last_output
        late = now - began >= order["seconds"]
        idle = silent_for >= (order["idle_seconds"] or float("inf"))
        # Some CLIs print their result and then never exit. That counts as a success.
        lingers = order["result_pattern"] and (late or idle or silent_for >= LINGER_SECONDS)
        if lingers and re.search(order["result_pattern"], tail(Path(f"{prefix}.out"), 1 << 20), re.MULTILINE):
            return 0, ""
        if late or idle:
            return -signal.SIGTERM, "deadline" if late else "silence"
        if select.select([bell], [], [], min(1, began + order["seconds"] - now))[0]:
            os.read(bell, 4096)
    return -signal.SIGTERM, CANCELLED


def _guard(prefix: str, order: dict[str, Any]) -> None:
    with ExitStack() as stack:

        def opened(path: str, flags: int) -> int:
            stack.callback(os.close, descriptor := os.open(path, flags, 0o600))
            return descriptor

        os.mkfifo(f"{prefix}.bell")
        bell = opened(f"{prefix}.bell", os.O_RDWR | os.O_NONBLOCK)
        # Signals ring the bell too, so one `select` wakes for a cancellation and for a child's exit.
        stack.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(bell, warn_on_full_buffer=False))
        signal.signal(signal.SIGTERM, lambda *_: Path(prefix).with_name(CANCELLED).touch())
        stack.callback(signal.signal, signal.SIGTERM, signal.SIG_DFL)
        began = time.time()
        appending = os.O_WRONLY | os.O_CREAT | os.O_APPEND
        try:
            stdin = opened(f"{prefix}.in" if order["stdin"] else os.devnull, os.O_RDONLY)
            out = opened(f"{prefix}.out", appending)
            err = out if order["merged"] else opened(f"{prefix}.err", appending)
            try:
                env = order["env"] | {TAG: prefix}
                child = subprocess.Popen(
                    order["argv"], cwd=order["cwd"], env=env, stdin=stdin, stdout=out, stderr=err, process_group=0
                )
            except (OSError, ValueError) as error:
                os.write(err, f"cannot start {order['argv'][0]}: {error}\n".encode(errors="replace"))
                status, cut = 127, ""
            else:
                status, cut = _watch(child.pid, prefix, order, bell, {out, err})
        finally:
            end_all(prefix, as_parent=True)
        ending = {"status": status, "cut": cut, "began": began, "ended": time.time()}
        write_atomically(Path(f"{prefix}.exit"), json.dumps(ending))


def _take_orders(orders: socket.socket) -> None:
    """Each order comes with its lock. One byte in answer says that the guardian is free again."""
    os.setsid()
    if _LINUX:  # orphans become our children, even after their own setsid
        _libc.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    while True:
        header, locks, _, _ = socket.recv_fds(orders, 8, 1)
        length = int.from_bytes(header)
        body = orders.recv(length, socket.MSG_WAITALL) if header else b""
        if not header or len(body) < length:
            return
        order = json.loads(body)
        _guard(order["prefix"], order)
        if _reap({}):  # a process that cannot be killed must not hold up the next command
            return
        os.close(locks[0])
        orders.sendall(b".")


def serve(requests: socket.socket) -> None:
    """Fork a guardian for each socket that arrives, until the coordinator goes away."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while sockets := socket.recv_fds(requests, 1, 1)[1]:
        if os.fork() == 0:
            try:
                requests.close()
                _take_orders(socket.socket(fileno=sockets[0]))
            finally:
                os._exit(0)
        os.close(sockets[0])


if __name__ == "__main__":
    _libc = ctypes.CDLL(None)
    serve(socket.socket(fileno=int(sys.argv[1])))
