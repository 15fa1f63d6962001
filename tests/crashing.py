"""`crashing.py SEED POWER_CUTS CONFIG`: take a run to its end, killing the coordinator at every point that matters.

A point is the instant before, or after, a journal write or a ref update. Each point kills once, and the run is resumed.
With the chance POWER_CUTS, the jobs die too. Coordinators are forked, since importing takes longer than each lives.
Prints the points as JSON.
"""

import json
import os
import random
import re
import signal
import sys
from contextlib import suppress
from pathlib import Path

import psutil

import tfdflow.engine.coordinator
import tfdflow.launch.prepare
import tfdflow.views.launch
import tfdflow.views.progress  # noqa: F401
from tfdflow.cli.app import main
from tfdflow.repo.git import Git
from tfdflow.sidecar import runs
from tfdflow.sidecar.database import Database
from tfdflow.sidecar.journal import Journal
from tfdflow.sidecar.layout import Sidecar

POINTS = Path.home() / "points.txt"


def dying_around(function, name_of):
    def point(name):
        if name not in POINTS.read_text().splitlines():
            with POINTS.open("a") as file:
                file.write(f"{name}\n")
            os.kill(os.getpid(), signal.SIGKILL)

    def wrapped(*args, **kwargs):
        if not (name := name_of(*args)):
            return function(*args, **kwargs)
        point(f"before {name}")
        result = function(*args, **kwargs)
        point(f"after {name}")
        return result

    return wrapped


def journal_write(_, event, *more):
    """Named so that a write which a resume repeats is the same point."""
    job = re.sub(r"^[^/]+/|\.\d+$", "", getattr(event, "job", ""))
    return f"{type(event).__name__} {event.task} {job or getattr(event, 'node', '')}"


def ref_update(git, command, *args):
    if command in ("push", "update-ref", "fetch"):
        landings = POINTS.read_text().count("after Landing")
        return f"git {command} {re.sub('[0-9a-f]{40}', '', ' '.join(args[-3:]))} {landings}"
    return None


def live_and_die(args):
    if not (pid := os.fork()):
        Journal.append = dying_around(Journal.append, journal_write)
        Git.attempt = dying_around(Git.attempt, ref_update)
        os.dup2(2, 1)
        sys.argv = ["tfdflow", *args]
        main()
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def cut_the_power():
    doomed = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.pid != os.getpid() and process.environ().get("HOME") == str(Path.home()):
                process.suspend()
                doomed.append(process)
    for process in doomed:
        with suppress(psutil.Error):
            process.kill()


def has_a_run():
    database = Database(Sidecar.beside(Path()))
    found = runs.find(database)
    database.close()
    return bool(found)


chance = random.Random(sys.argv[1])
POINTS.touch()
while (status := live_and_die(["resume"] if has_a_run() else ["run", "--config", sys.argv[3]])) == -signal.SIGKILL:
    if chance.random() < float(sys.argv[2]):
        cut_the_power()
print(json.dumps(POINTS.read_text().splitlines()))
sys.exit(status)
