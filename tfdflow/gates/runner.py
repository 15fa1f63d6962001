"""Running the gates on a commit, and remembering the trees that passed. Failures are not remembered."""

import hashlib
import json
import os
import shlex
from collections import Counter
from collections.abc import Callable, Coroutine, Iterable
from functools import partial
from typing import Literal

import anyio

from tfdflow.jobs.executor import Executor
from tfdflow.jobs.secrets import Secrets, job_environment
from tfdflow.jobs.stages import STOPPED
from tfdflow.model.calls import Answer
from tfdflow.model.changes import GateResult
from tfdflow.model.config import Config
from tfdflow.model.events import Event, GateFinished, GateStarted
from tfdflow.model.jobs import Job, Outcome, Workspace, job_id
from tfdflow.sidecar import passes
from tfdflow.sidecar.database import Database
from tfdflow.sidecar.journal import Journal

GATES = "_gates"
"""Stands for the task in a gate's job id, since one gate serves many."""


def _commands(config: Config) -> tuple[str, ...]:
    if not (layers := [layer.model_dump() for layer in config.layers]):
        return config.gates
    lint = f'"${{TFDFLOW_PYTHON}}" -P -m tfdflow layers --layers-json {shlex.quote(json.dumps(layers))}'
    return (lint, *config.gates)


def jobs_of_gate(config: Config, gate: str) -> dict[str, tuple[str, ...]]:
    """The commands of each of a gate's jobs. Parallel ones are called `<gate>`, `<gate>+2` and so on."""
    commands = _commands(config)
    if not config.parallel_gates or not commands:
        return {gate: commands}
    return {gate if number == 1 else f"{gate}+{number}": (command,) for number, command in enumerate(commands, 1)}


class Gates:
    def __init__(
        self, run: str, config: Config, database: Database, executor: Executor, record: Callable[[Event], None]
    ):
        self._run = run
        self._config = config
        self._database = database
        self._executor = executor
        self._record = record
        self.commands = _commands(config)
        self.at_once = max(1, config.limits.gates // len(jobs_of_gate(config, "")))
        """How many trees may be gated at a time."""
        self._room = anyio.Semaphore(config.limits.gates)
        self._warm: dict[tuple[str, ...], str | None] = {}
        """The worktree in which these commands last left their caches."""
        environment = {name: os.environ.get(name) for name in config.gate_env}
        recipe = [self.commands, config.parallel_gates, config.setup, config.copied, environment]
        self._recipe = json.dumps([*recipe, config.folder] if config.folder else recipe)
        self._recipe_mark = hashlib.sha256(self._recipe.encode()).hexdigest()[:8]
        # A worker must gate with the values under which its pass is cached. Secrets are its own, though.
        given = {name: value for name, value in job_environment(config.pass_env).items() if name in environment}
        self._variables = {name: value for name, value in given.items() if not Secrets({name: value}).values}
        self._attempts = Counter(Journal(database, run).gate_keys())

    def key(self, tree: str) -> str:
        return hashlib.sha256(f"{tree} {self._recipe}".encode()).hexdigest()[:24] + self._recipe_mark

    def evidence(self, tree: str) -> str | None:
        """What the gates said when they passed on this tree, or None if they never did."""
        return passes.excerpt(self._database, self.key(tree))

    def announce(self, commit: str, tree: str, **details: object) -> GateStarted:
        key = self.key(tree)
        self._attempts[key] += 1
        job = job_id(self._run, GATES, key[:12], "", self._attempts[key])
        started = GateStarted.model_validate({"job": job, "commit": commit, "key": key} | details)
        self._record(started)
        return started

    async def run(self, started: GateStarted) -> GateResult:
        config, jobs = self._config, self._jobs(started)
        if not started.key.endswith(self._recipe_mark):  # begun before a `resume --config` changed the gates
            await self.cancel(started)
            outcomes = [Outcome(commit=started.commit, answer=Answer(fault=STOPPED))]
        else:
            outcomes = await self._outcomes(started, jobs)
        # A failure says more than the cancellations that it caused, and those more than a pass.
        outcome = min(reversed(outcomes), key=lambda each: ("red", "cancelled", "green").index(_result(each)))
        result, seconds = _result(outcome), max(each.seconds for each in outcomes)
        workers = ", ".join(sorted({each.worker for each in outcomes if each.worker})) or None
        if result == "green":
            output = ("".join(f"passed: {command}\n" for command in config.gates) + outcome.excerpt[-1000:]).strip()
        else:
            output = f"{outcome.failed or (outcome.answer.fault and outcome.answer.fault.text)}:\n{outcome.excerpt}"
        with self._database.transaction():
            if result == "green":
                passes.add(self._database, started.key, job=started.job, seconds=seconds, excerpt=output)
            self._record(GateFinished(job=started.job, result=result, seconds=seconds, worker=workers))
        for job in jobs:
            await self._executor.release(job.id)
        return GateResult(result == "green", output, cancelled=result == "cancelled", seconds=seconds)

    def _jobs(self, started: GateStarted) -> list[Job]:
        config = self._config
        return [
            Job(
                id=job,
                access="gate",
                commit=started.commit,
                commands=commands,
                seconds=config.limits.gate_seconds,
                variables=self._variables,
                workspace=Workspace.of(config),
                affinity=self._warm.get(commands),
                label=config.executor.labels.get("gates"),
            )
            for job, commands in jobs_of_gate(config, started.job).items()
        ]

    async def _outcomes(self, started: GateStarted, jobs: list[Job]) -> list[Outcome]:
        outcomes: dict[str, Outcome] = {}

        async def run(job: Job) -> None:
            async with self._room:
                outcome = outcomes[job.id] = await self._executor.run(job)
                self._warm[job.commands] = outcome.worktree
                if _result(outcome) == "red" and len(outcomes) < len(jobs):
                    await self.cancel(started)

        await _together(partial(run, job) for job in jobs)
        return [outcomes[job.id] for job in jobs]

    async def cancel(self, started: GateStarted) -> None:
        await _together(partial(self._executor.cancel, job) for job in jobs_of_gate(self._config, started.job))


def _result(outcome: Outcome) -> Literal["green", "red", "cancelled"]:
    if fault := outcome.answer.fault:
        return "cancelled" if fault.kind == "interrupted" else "red"
    return "red" if outcome.failed else "green"


async def _together(calls: Iterable[Callable[[], Coroutine[None, None, None]]]) -> None:
    """The first error is raised bare, as if there were one call."""
    try:
        async with anyio.create_task_group() as group:
            for call in calls:
                group.start_soon(call)
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
