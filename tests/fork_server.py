"""`fork_server.py SOCKET`: imports tfdflow once, then forks a process for each command that `commands.py` asks for.

Importing the package and building its models takes far longer than most commands do.

A request is four descriptors: a socket for this command alone, then its stdin, stdout and stderr. On that socket the
child reads its arguments, folder and environment, and the server writes the child's pid and later its exit status.
"""

import atexit
import gc
import importlib
import json
import os
import pkgutil
import runpy
import select
import signal
import socket
import sys
import tempfile
import threading
import traceback
from contextlib import suppress
from functools import cache

import pydantic
import typer.main

import tfdflow.cli.app

NOT_PRELOADED = ("__main__", "temporal", "tfdflow.web", "tfdflow.launch.worker")
"""Parts of module names. These run on import, or are large and seldom used."""
LIBRARIES = """
    anyio._backends._asyncio anyio._core._signals git markdown_it networkx pathspec pydantic.type_adapter rich.console
    structlog tomlkit tomllib._re typer._adapters typer._click.decorators yaml
"""
"""What a run imports only once it is under way. One that is missing here costs time and nothing else."""


def preload():
    import_all(tfdflow)
    for name in LIBRARIES.split():
        with suppress(ModuleNotFoundError):
            importlib.import_module(name)
    build_models(pydantic.BaseModel)
    build_the_command_line()
    gc.collect()
    gc.freeze()  # or each child's collector would touch, and so copy, all of this memory


def import_all(package):
    for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        if not any(part in found.name for part in NOT_PRELOADED):
            module = importlib.import_module(found.name)
            if found.ispkg:
                import_all(module)


def build_models(base):
    for model in base.__subclasses__():
        if model.__module__.startswith("tfdflow."):
            model.model_rebuild(raise_errors=False)
        build_models(model)


def build_the_command_line():
    """Typer would inspect every command's signature again on each call."""
    typer.main.get_command = cache(typer.main.get_command)
    typer.main.get_command(tfdflow.cli.app.app)


def become_the_command(line, streams):
    """Do what `python -m tfdflow` does, from its start to its exit."""
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    status = 1
    try:
        with line.makefile("rb") as file:
            request = json.loads(file.readline())
        os.closerange(3, 1024)
        os.chdir(request["cwd"])
        os.environ.clear()
        os.environ.update(request["env"])
        tempfile.tempdir = None
        sys.argv = ["tfdflow", *request["args"]]
        runpy.run_module("tfdflow", run_name="__main__")
        status = 0
    except SystemExit as leaving:
        if isinstance(leaving.code, str):
            print(leaving.code, file=sys.stderr)
        else:
            status = leaving.code or 0
    except BaseException:
        traceback.print_exc()
    finally:
        # The interpreter's own exit would go on to free every object, which is most of the cost of a short command.
        try:
            threading._shutdown()
            atexit._run_exitfuncs()
            sys.stdout.flush()
            sys.stderr.flush()
        finally:
            os._exit(status)


def serve(requests):
    """Until the tests close their end."""
    lines = {}
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # after Ctrl-C the tests still need their children's statuses
    while True:
        ready = select.select([requests, woken], [], [])[0]
        if woken in ready:
            os.read(woken, 4096)
            report_exits(lines)
        if requests in ready:
            if not (descriptors := socket.recv_fds(requests, 1, 4)[1]):
                return
            line, streams = socket.socket(fileno=descriptors[0]), descriptors[1:]
            if not (pid := os.fork()):
                become_the_command(line, streams)
            lines[pid] = line
            tell(line, pid)
            for stream in streams:
                os.close(stream)


def report_exits(lines):
    while lines and (ended := os.waitpid(-1, os.WNOHANG))[0]:
        with lines.pop(ended[0]) as line:
            tell(line, os.waitstatus_to_exitcode(ended[1]))


def tell(line, number):
    with suppress(ConnectionError):
        line.sendall(number.to_bytes(4, signed=True))


if __name__ == "__main__":
    preload()
    serve(socket.socket(fileno=int(sys.argv[1])))
