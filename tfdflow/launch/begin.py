"""Putting a prepared run on record, and becoming its coordinator."""

import platform
import shlex
import sys
import time

from tfdflow import __version__
from tfdflow.launch.prepare import PreparedRun
from tfdflow.model import events
from tfdflow.model.errors import UserError
from tfdflow.sidecar import locks, runs
from tfdflow.sidecar.claims import Claims
from tfdflow.sidecar.database import Database
from tfdflow.sidecar.journal import Journal
from tfdflow.sidecar.layout import Sidecar
from tfdflow.sidecar.stored_run import write_settings


def begin(launch: PreparedRun) -> Database:
    """Put the run on record, all at once."""
    site, settings = launch.site, launch.settings
    database = Database(site.clone.sidecar, create=True)
    write_settings(database, launch.id, settings)
    versions = f"tfdflow {__version__}, Python {platform.python_version()}, {site.clone.git('version')}"
    command = shlex.join(["tfdflow", *sys.argv[1:]]).encode(errors="replace").decode()
    notes = [
        f"launched with: {command}",
        versions,
        f"lands on {site.target.name}, from {site.tip.commit[:10]}" if settings.lands else "lands nothing",
        *launch.notices,
    ]
    with database.transaction():
        runs.add(database, launch.id, target=site.target.name, start=site.tip.commit)
        Journal(database, launch.id).append(
            *(events.Noted(text=text) for text in notes),
            *([events.RoadmapFollowed(commit=site.tip.commit, ids=launch.names.ids)] if launch.names.ids else []),
            *(events.TaskAdded(task=task.id, spec=task) for task in launch.tasks),
            *launch.beginnings,
        )
        for task in {event.task for event in launch.beginnings if event.task and settings.uses_roadmap}:
            Claims(database, settings.scope, launch.id).take(task, site.read_at)
    return database


def take_over(sidecar: Sidecar, run: str) -> int:
    """Become the run's only coordinator, until the returned descriptor is closed or this process dies."""
    for _ in range(20):  # a report that asks whether the run is live holds the lock for an instant
        if (descriptor := locks.take(sidecar.lock(run))) is not None:
            return descriptor
        time.sleep(0.05)
    raise UserError(f"run {run} is running already", "Watch it with `tfdflow status`, or end it with `tfdflow stop`.")
