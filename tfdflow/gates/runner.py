"""Running the gates on a commit, and remembering the trees that passed. Failures are not remembered."""

import hashlib
import json
import os
import shlex
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from tfdflow.jobs.executor import Executor
from tfdflow.model.config import Config
from tfdflow.model.events import Event, GateFinished, GateStarted
from tfdflow.model.jobs import Job, Workspace, job_id
from tfdflow.sidecar.database import Database

GATES = "_gates"
"""Stands for the task in a gate's job id, since one gate serves many."""


@dataclass(frozen=True)
class GateResult:
    green: bool
    output: str
    cancelled: bool = False


class Gates:
    def __init__(
        self, run: str, config: Config, database: Database, executor: Executor, record: Callable[[Event], None]
    ):
        self._run, self._config, self._database, self._executor, self._record = run, config, database, executor, record
        self.commands = config.gates
        layers = [layer.model_dump() for layer in config.layers]
        if layers:
            lint = f'"${{TFDFLOW_PYTHON}}" -P -m tfdflow layers --layers-json {shlex.quote(json.dumps(layers))}'
            self.commands = (lint, *config.gates)
        environment = {name: os.environ.get(name) for name in config.gate_env}
        self._recipe = json.dumps([self.commands, config.setup, config.copied, environment])
        query = "SELECT json_extract(body, '$.key') FROM events WHERE kind = 'GateStarted' AND run = ?"
        self._attempts = Counter(row[0] for row in database.rows(query, run))
        self.typical_seconds: float = database.value("SELECT seconds FROM passes ORDER BY rowid DESC LIMIT 1") or 0

    def key(self, tree: str) -> str:
        return hashlib.sha256(f"{tree} {self._recipe}".encode()).hexdigest()[:24]

    def evidence(self, key: str) -> str | None:
        """What the gates said when they passed, or None if they never did."""
        excerpt: str | None = self._database.value("SELECT excerpt FROM passes WHERE key = ?", key)
        return excerpt

    def unfinished(self) -> list[GateStarted]:
        rows = self._database.rows("SELECT body FROM open_gates WHERE run = ?", self._run)
        return [GateStarted.model_validate_json(row[0]) for row in rows]

    def announce(self, commit: str, key: str, **details: object) -> GateStarted:
        self._attempts[key] += 1
        job = job_id(self._run, GATES, key[:12], "", self._attempts[key])
        started = GateStarted.model_validate({"job": job, "commit": commit, "key": key} | details)
        self._record(started)
        return started

    async def run(self, started: GateStarted) -> GateResult:
        config = self._config
        job = Job(
            id=started.job,
            access="gate",
            commit=started.commit,
            commands=self.commands,
            seconds=config.limits.gate_seconds,
            workspace=Workspace.of(config),
            label=config.executor.labels.get("gates"),
        )
        outcome = await self._executor.run(job)
        fault = outcome.answer.fault
        cancelled, green = bool(fault and fault.kind == "interrupted"), not fault and not outcome.failed
        with self._database.transaction():
            if green:
                passed = "".join(f"passed: {command}\n" for command in config.gates) + outcome.excerpt[-1000:]
                row = (started.key, job.id, outcome.seconds, passed.strip())
                self._database.rows("INSERT OR REPLACE INTO passes VALUES (?, ?, ?, ?)", *row)
                self.typical_seconds = outcome.seconds
            result = "cancelled" if cancelled else "green" if green else "red"
            self._record(GateFinished(job=job.id, result=result, seconds=outcome.seconds, worker=outcome.worker))
        await self._executor.release(job.id)
        return GateResult(green, f"{outcome.failed or (fault and fault.text)}:\n{outcome.excerpt}", cancelled)

    async def cancel(self, started: GateStarted) -> None:
        await self._executor.cancel(started.job)
