"""A real Temporal server on loopback, and real workers that each have a folder of their own."""

import os
import random
import shutil
import socket
import subprocess
import uuid
from contextlib import suppress
from pathlib import Path

from tests.workshop import TFDFLOW, until

_INSTALLED = Path(__file__).parents[2] / ".tools/temporal"
HEARTBEAT_SECONDS = 4
BUILD_AND_LAND = """
    build: {phase: implement, role: engineer}
    gate: {phase: gate, needs: [build], revise: build}
    integrate: {phase: integrate, needs: [gate], revise: build}
"""


def temporal_program():
    """From PATH, or else from conda-forge."""
    if program := shutil.which("temporal") or shutil.which(_INSTALLED / "bin/temporal"):
        return program
    if shutil.which("micromamba"):
        subprocess.run(["micromamba", "create", "-qy", "-p", _INSTALLED, "-c", "conda-forge", "temporalio-cli"])
    if program := shutil.which(_INSTALLED / "bin/temporal"):
        return program
    raise SystemExit(
        "No Temporal server. Put the `temporal` CLI, 1.7 or later, on PATH "
        "(https://github.com/temporalio/cli/releases), or install micromamba so that it can be taken from conda-forge."
    )


def free_port():
    """Below the ports that the system hands out, one of which could be taken again before the server binds it."""
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", random.randrange(20_000, 32_000))) as listener:
            return listener.getsockname()[1]


class Server:
    def __init__(self, folder, *settings):
        """`settings` are dynamic config, as KEY=JSON."""
        folder.mkdir(exist_ok=True)
        self.folder, self.port = folder, free_port()
        self.address = f"127.0.0.1:{self.port}"
        self._settings = ["frontend.enableServerVersionCheck=false", *settings]

    def __enter__(self):
        try:
            self.start()
        except AssertionError:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        argv = [temporal_program(), "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", str(self.port)]
        argv += ["--db-filename", self.folder / "temporal.sqlite"]
        argv += [f"--dynamic-config-value={setting}" for setting in self._settings]
        env, log = {"PATH": os.environ["PATH"], "HOME": str(self.folder)}, self.folder / "server.txt"
        with log.open("wb") as file:
            self._process = subprocess.Popen(argv, env=env, stdin=subprocess.DEVNULL, stdout=file, stderr=file)
        until(lambda: f":{self.port}" in log.read_text() or self._process.poll() is not None, log.read_text)
        assert self._process.poll() is None, log.read_text()

    def kill(self):
        self._process.kill()
        self._process.wait()

    def join(self, shop, **settings):
        """Switch a workshop over to this server, in a queue of its own."""
        usual = {"temporal": self.address, "queue": uuid.uuid4().hex, "heartbeat_seconds": HEARTBEAT_SECONDS}
        shop.configure(executor=usual | settings)


def start_worker(shop, name, *options, slots=2, program=TFDFLOW, ready=True, **env):
    folder, output = shop.folder / name, shop.folder / f"{name}.txt"
    argv = [*program, "worker", "--repo", shop.origin.as_uri(), "--config", shop.config_file, "--slots", str(slots)]
    argv += ["--name", name, "--folder", folder, *options]
    with output.open("wb") as file:
        pipes = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file}
        worker = subprocess.Popen(argv, cwd=shop.folder, env=shop.env | env, **pipes)
    worker.name, worker.folder, worker.output = name, folder, output
    shop.children.append(worker)
    if ready:
        shop.wait_for_output(worker, "is ready")
    return worker


def start_workers(shop, *names, **options):
    workers = {name: start_worker(shop, name, ready=False, **options) for name in names}
    for worker in workers.values():
        shop.wait_for_output(worker, "is ready")
    return workers


def worker_of(shop, call):
    """The name of the worker in whose folder a scripted call ran."""
    return Path(call["cwd"]).relative_to(shop.folder).parts[0]


def job_refs(shop):
    return shop.git("for-each-ref", "refs/tfdflow", at=shop.origin)
