"""The processes of one job: shell commands and the agent. One that was ever started is waited for, not repeated."""

import json
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from anyio.to_thread import run_sync

from tfdflow.agents.adapter import Output, Place
from tfdflow.agents.registry import adapter_for
from tfdflow.jobs.guardian import CANCELLED
from tfdflow.jobs.processes import Command, Ending, Processes, started
from tfdflow.jobs.secrets import job_environment
from tfdflow.jobs.tools import read_tool_review
from tfdflow.jobs.workspace import Site
from tfdflow.model.calls import Answer, Call, Fault
from tfdflow.model.jobs import Job
from tfdflow.model.text import printable
from tfdflow.sidecar.files import tail

EXCERPT_BYTES = 6000
STOPPED = Fault(kind="interrupted", text="it was stopped before it finished")


@dataclass(frozen=True)
class Result:
    """How a stage went, in the fields of an `Outcome`."""

    answer: Answer
    failed: str | None = None
    excerpt: str = ""

    @property
    def ok(self) -> bool:
        return not self.answer.fault and not self.failed


class Stages:
    def __init__(self, processes: Processes, job: Job, folder: Path, site: Site) -> None:
        self._processes, self._job, self._folder, self._site = processes, job, folder, site
        self._env = job_environment(job.workspace.pass_env) | site.variables | job.variables
        self._env |= {"PWD": str(site.worktree.path), "TFDFLOW_PYTHON": sys.executable}
        self._reattached = any(name.endswith(".lock") for name in os.listdir(folder))  # noqa: PTH208
        self._endings: dict[str, Ending] = {}
        self.placeholders: Sequence[str] = ()
        """Empty files that the agent's sandbox may have left."""

    @property
    def seconds(self) -> float:
        return sum(ending.ended - ending.began for ending in self._endings.values())

    async def set_up(self) -> Result:
        """Put the worktree at the job's commit, and run `setup` if it is due."""
        job = self._job
        if not started(self._folder, "setup-1") and not await run_sync(self._prepare):
            return Result(Answer())
        result = await self._shell("setup", job.workspace.setup, job.workspace.seconds)
        if result.ok:
            await run_sync(self._site.record_setup)
        elif job.access == "build" and job.variables.get("TFDFLOW_ITEM") == "fix":
            return Result(Answer())  # the builder is let in all the same, since the fault may be its own to mend
        elif job.access != "gate" and not result.answer.fault:
            fault = Fault(kind="crash", text=f"{result.failed}\n{result.excerpt}")
            return Result(Answer(fault=fault), result.failed, result.excerpt)
        return result

    async def work(self) -> Result:
        job = self._job
        if job.call:
            return Result(await self._call(job.call))
        result = await self._shell("command", job.commands, job.seconds, merged=job.output == "status")
        if job.output == "status" or result.answer.fault:
            return result
        return Result(read_tool_review(job.output, self._output("command-1")), excerpt=result.excerpt)

    async def format(self) -> Result:
        return await self._shell("format", self._job.workspace.format, self._job.workspace.seconds)

    def _prepare(self) -> bool:
        if self._job.diffs:
            (self._folder / "inputs").mkdir(exist_ok=True)
        for name, diff in self._job.diffs.items():
            output = f"--output={self._folder / 'inputs' / name}"
            paths = [f":(literal){path}" for path in diff.paths]
            self._site.worktree.clone.git("diff-tree", "-p", "-M", "--stat", output, diff.old, diff.new, "--", *paths)
        return self._site.prepare()

    async def _shell(self, stage: str, lines: Sequence[str], seconds: float, *, merged: bool = True) -> Result:
        excerpt, folder = "", self._site.worktree.path / self._job.workspace.folder
        env = self._env | {"PWD": str(folder)}
        for number, line in enumerate(lines, 1):
            name = f"{stage}-{number}"
            command = Command(["/bin/sh", "-c", line], folder, env, seconds, merged=merged)
            fault = await self._run(name, command)
            excerpt = printable(tail(self._folder / f"{name}.out", EXCERPT_BYTES)).strip()
            if fault:
                red = fault.kind == "timeout" and self._job.access == "gate"  # the work under test may be what hangs
                return Result(Answer(fault=None if red else fault), f"`{line}` was {fault.text}", excerpt)
            if status := self._endings[name].status:
                return Result(Answer(), f"`{line}` exited with {status}", excerpt)
        return Result(Answer(), excerpt=excerpt)

    async def _call(self, call: Call) -> Answer:
        job, folder, worktree = self._job, self._folder, self._site.worktree
        sidecar, inputs, schema = worktree.clone.sidecar, folder / "inputs", folder / "schema.json"
        if not started(folder, "agent"):
            schema.write_text(json.dumps(call.reply_schema))
            (folder / "agent.kind").write_text(call.agent.kind)
            if call.agent.kind != "command":
                inputs.mkdir(exist_ok=True)
                sidecar.cache.mkdir(exist_ok=True)
        if files := "".join(f"- {inputs / name}\n" for name in job.diffs):
            call = call.model_copy(update={"prompt": f"{call.prompt}\n## Files to read\n\n{files}"})
        env = self._env | {"TFDFLOW_SCHEMA": str(schema), "TFDFLOW_INPUTS": str(inputs)} | call.agent.env
        place = Place(worktree.path, folder, inputs, self._site.temp, sidecar.cache, sidecar.clone, env)
        adapter = adapter_for(call.agent.kind)
        launch = await run_sync(adapter.launch, call, place)  # it may probe the CLI
        self.placeholders = launch.placeholders
        command = Command(
            launch.argv,
            worktree.path,
            env | launch.env,
            job.seconds,
            launch.stdin,
            merged=False,
            idle_seconds=job.workspace.idle_seconds if launch.streams else None,
            result_pattern=launch.result_pattern,
        )
        fault = await self._run("agent", command)
        answer = await run_sync(adapter.read, call, place, self._output("agent"))
        # A CLI that ran out of time while it waited for its provider is better described by its own words.
        waited = answer.fault and answer.fault.kind in ("limit", "overload", "unusable")
        if not fault or (fault.kind == "timeout" and waited):
            return answer
        return answer.model_copy(update={"reply": None, "fault": fault})

    async def _run(self, name: str, command: Command) -> Fault | None:
        """Returns why the process was ended early, if it was."""
        ending = self._endings[name] = await self._processes.run(self._folder / name, command)
        if ending.cut == "lost" and not self._reattached:
            return Fault(kind="crash", text="its guardian was killed, or could not write to the disk")
        if ending.cut in ("lost", CANCELLED):
            return STOPPED
        if ending.cut == "silence":
            return Fault(kind="timeout", text=f"silent for {command.idle_seconds:g} s")
        return Fault(kind="timeout", text=f"still running after {command.seconds:g} s") if ending.cut else None

    def _output(self, name: str) -> Output:
        ending, files = self._endings[name], (self._folder / f"{name}.out", self._folder / f"{name}.err")
        for file in files if ending.cut else ():
            file.touch()
        return Output(*files, ending.status, ending.ended)
