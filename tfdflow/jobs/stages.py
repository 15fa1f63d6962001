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
from tfdflow.jobs.processes import Command, Processes, ProcessExit, started
from tfdflow.jobs.secrets import job_environment
from tfdflow.jobs.tools import read_tool_review
from tfdflow.jobs.workspace import JobWorkspace
from tfdflow.model.calls import Answer, Call, Fault
from tfdflow.model.jobs import Job
from tfdflow.model.text import printable
from tfdflow.sidecar.files import tail

EXCERPT_BYTES = 6000
STOPPED = Fault(kind="interrupted", text="it was stopped before it finished")


@dataclass(frozen=True)
class StageResult:
    """How a stage went, in the fields of an `Outcome`."""

    answer: Answer
    failed: str | None = None
    excerpt: str = ""

    @property
    def ok(self) -> bool:
        return not self.answer.fault and not self.failed


class Stages:
    def __init__(self, processes: Processes, job: Job, folder: Path, workspace: JobWorkspace) -> None:
        self._processes = processes
        self._job = job
        self._folder = folder
        self._workspace = workspace
        self._env = job_environment(job.workspace.pass_env) | workspace.variables | job.variables
        self._env |= {"PWD": str(workspace.worktree.path), "TFDFLOW_PYTHON": sys.executable}
        self._reattached = any(name.endswith(".lock") for name in os.listdir(folder))  # noqa: PTH208
        self._exits: dict[str, ProcessExit] = {}
        self.placeholders: Sequence[str] = ()
        """Empty files that the agent's sandbox may have left."""

    @property
    def seconds(self) -> float:
        return sum(process.ended - process.began for process in self._exits.values())

    async def set_up(self) -> StageResult:
        """Put the worktree at the job's commit, and run `setup` if it is due."""
        job = self._job
        if not started(self._folder, "setup-1"):
            setup_is_due = await run_sync(self._prepare)
            if not setup_is_due:
                return StageResult(Answer())
        result = await self._shell("setup", job.workspace.setup, job.workspace.seconds)
        if result.ok:
            await run_sync(self._workspace.record_setup)
        elif job.access == "build" and job.variables.get("TFDFLOW_ITEM") == "fix":
            # The task's own edits may have broken `setup`, so the call that is to fix them still runs.
            return StageResult(Answer())
        elif job.access != "gate" and not result.answer.fault:
            fault = Fault(kind="crash", text=f"{result.failed}\n{result.excerpt}")
            return StageResult(Answer(fault=fault), result.failed, result.excerpt)
        return result

    async def work(self) -> StageResult:
        job = self._job
        if job.call:
            return StageResult(await self._call(job.call))
        result = await self._shell("command", job.commands, job.seconds, merged=job.output == "status")
        if job.output == "status" or result.answer.fault:
            return result
        return StageResult(read_tool_review(job.output, self._output("command-1")), excerpt=result.excerpt)

    async def format(self) -> StageResult:
        return await self._shell("format", self._job.workspace.format, self._job.workspace.seconds)

    def _prepare(self) -> bool:
        if self._job.diffs:
            (self._folder / "inputs").mkdir(exist_ok=True)
        for name, diff in self._job.diffs.items():
            output = f"--output={self._folder / 'inputs' / name}"
            paths = [f":(literal){path}" for path in diff.paths]
            self._workspace.worktree.clone.git(
                "diff-tree", "-p", "-M", "--stat", output, diff.old, diff.new, "--", *paths
            )
        return self._workspace.prepare()

    async def _shell(self, stage: str, lines: Sequence[str], seconds: float, *, merged: bool = True) -> StageResult:
        excerpt = ""
        folder = self._workspace.worktree.path / self._job.workspace.folder
        env = self._env | {"PWD": str(folder)}
        for number, line in enumerate(lines, 1):
            name = f"{stage}-{number}"
            command = Command(["/bin/sh", "-c", line], folder, env, seconds, merged=merged)
            fault = await self._run(name, command)
            excerpt = printable(tail(self._folder / f"{name}.out", EXCERPT_BYTES)).strip()
            if fault:
                failed = f"`{line}` was {fault.text}"
                if fault.kind == "timeout" and self._job.access == "gate":
                    # The work under test may be what hangs, so the gate is red rather than at fault.
                    return StageResult(Answer(), failed, excerpt)
                return StageResult(Answer(fault=fault), failed, excerpt)
            if status := self._exits[name].status:
                return StageResult(Answer(), f"`{line}` exited with {status}", excerpt)
        return StageResult(Answer(), excerpt=excerpt)

    async def _call(self, call: Call) -> Answer:
        job = self._job
        folder = self._folder
        worktree = self._workspace.worktree
        sidecar = worktree.clone.sidecar
        inputs = folder / "inputs"
        schema = folder / "schema.json"
        if not started(folder, "agent"):
            schema.write_text(json.dumps(call.reply_schema))
            (folder / "agent.kind").write_text(call.agent.kind)
            if call.agent.kind != "command":
                inputs.mkdir(exist_ok=True)
                sidecar.cache.mkdir(exist_ok=True)
        if files := "".join(f"- {inputs / name}\n" for name in job.diffs):
            call = call.model_copy(update={"prompt": f"{call.prompt}\n## Files to read\n\n{files}"})
        env = self._env | {"TFDFLOW_SCHEMA": str(schema), "TFDFLOW_INPUTS": str(inputs)} | call.agent.env
        place = Place(worktree.path, folder, inputs, self._workspace.temp, sidecar.cache, sidecar.clone, env)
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
        # A CLI that ran out of time while it waited for its provider has named the better cause itself.
        waited = answer.fault and answer.fault.kind in ("limit", "overload", "unusable")
        if not fault or (fault.kind == "timeout" and waited):
            return answer
        return answer.model_copy(update={"reply": None, "fault": fault})

    async def _run(self, name: str, command: Command) -> Fault | None:
        """Returns why the process was ended early, if it was."""
        process = await self._processes.run(self._folder / name, command)
        self._exits[name] = process
        if process.cut == "lost" and not self._reattached:
            return Fault(kind="crash", text="its guardian was killed, or could not write to the disk")
        if process.cut in ("lost", CANCELLED):
            return STOPPED
        if process.cut == "silence":
            return Fault(kind="timeout", text=f"silent for {command.idle_seconds:g} s")
        if process.cut:
            return Fault(kind="timeout", text=f"still running after {command.seconds:g} s")
        return None

    def _output(self, name: str) -> Output:
        process = self._exits[name]
        stdout = self._folder / f"{name}.out"
        stderr = self._folder / f"{name}.err"
        if process.cut:  # it may have been cancelled before its files were made
            stdout.touch()
            stderr.touch()
        return Output(stdout, stderr, process.status, process.ended)
