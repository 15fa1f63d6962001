"""The executor for this machine, which a remote worker uses too.

Each stage of a job leaves files in the job's folder, so running a job again skips whatever has happened.
"""

import json
import os
import sys
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path

import anyio
from anyio.to_thread import run_sync

from tfdflow.agents.adapter import Output, Place
from tfdflow.agents.registry import adapter_for
from tfdflow.jobs.guardian import CANCELLED
from tfdflow.jobs.processes import Command, Ending, Processes, started
from tfdflow.jobs.secrets import Secrets, assignments, job_environment
from tfdflow.jobs.tools import read_tool_review
from tfdflow.jobs.workspace import Site, files_to_copy
from tfdflow.model.calls import Answer, Call, Fault
from tfdflow.model.globs import matching
from tfdflow.model.jobs import Job, Outcome
from tfdflow.model.text import one_line, printable
from tfdflow.repo.clone import Clone
from tfdflow.repo.pool import Pool
from tfdflow.sidecar.files import tail, write_atomically

EXCERPT_BYTES = 6000
SETUP = "setup"


class LocalExecutor:
    def __init__(self, clone: Clone, checkout: Path | None = None, processes: Processes | None = None) -> None:
        """`checkout` is where the files of the `copy` list come from."""
        self.clone, self.checkout = clone, checkout
        self.pool = Pool(clone)
        self.processes = processes or Processes()

    async def run(self, job: Job) -> Outcome:
        folder = self.clone.sidecar.job(job.id)
        try:
            return Outcome.model_validate_json((folder / "outcome.json").read_bytes())
        except (FileNotFoundError, ValueError):
            folder.mkdir(parents=True, exist_ok=True)
        while not (worktree := self.pool.lease(job.id, job.access, job.affinity, job.workspace.free_disk_gb)):
            await anyio.sleep(0.2)
        if job.call and job.call.session and worktree.name != job.affinity:
            job = job.model_copy(update={"call": job.call.model_copy(update={"session": None})})
        outcome = await _Execution(self, job, folder, Site(worktree, job, self.checkout)).run()
        write_atomically(folder / "outcome.json", outcome.model_dump_json())
        return outcome

    async def cancel(self, job_id: str) -> None:
        await self.processes.cancel(self.clone.sidecar.job(job_id))

    async def wait(self, job_id: str) -> None:
        await self.processes.wait(self.clone.sidecar.job(job_id))

    async def release(self, job_id: str) -> None:
        self.pool.release(job_id)

    async def release_all(self, run: str, but: Collection[str]) -> None:
        for job_id in self.pool.leases():
            if job_id.startswith(f"{run}/") and job_id not in but:
                await self.cancel(job_id)
                self.pool.release(job_id)


class _Execution:
    def __init__(self, executor: LocalExecutor, job: Job, folder: Path, site: Site) -> None:
        self.executor, self.job, self.folder, self.site = executor, job, folder, site
        self.env = job_environment(job.workspace.pass_env) | site.variables | job.variables
        self.env |= {"PWD": str(site.worktree.path), "TFDFLOW_PYTHON": sys.executable}
        self.outcome = Outcome(commit=job.commit, worktree=site.worktree.name)
        self.placeholders: Sequence[str] = ()
        self.reattached = any(name.endswith(".lock") for name in os.listdir(folder))  # noqa: PTH208

    def _set(self, **fields: object) -> None:
        self.outcome = self.outcome.model_copy(update=fields)

    async def run(self) -> Outcome:
        job = self.job
        if await self._set_up():
            await (self._call(job.call) if job.call else self._run_commands())
            if job.access == "build":
                await self._format()
                await run_sync(self._commit)
        if self.secrets.values:
            await run_sync(self._mask)
        return self.outcome

    async def _set_up(self) -> bool:
        if started(self.folder, "agent") or started(self.folder, "command-1"):
            return True
        if started(self.folder, f"{SETUP}-1") or await run_sync(self._prepare):
            if not await self._shell(SETUP, self.job.workspace.setup, self.job.workspace.seconds):
                if self.job.access != "gate" and not self.outcome.answer.fault:
                    text = f"{self.outcome.failed}\n{self.outcome.excerpt}"
                    self._set(answer=Answer(fault=Fault(kind="crash", text=text)))
                # A builder is let in all the same, since the fault may be its own to mend.
                if self.job.access != "build" or self.job.variables.get("TFDFLOW_ITEM") != "fix":
                    return False
                self._set(answer=Answer(), failed=None)
            else:
                await run_sync(self.site.record_setup)
        return True

    def _prepare(self) -> bool:
        if self.job.diffs:
            (self.folder / "inputs").mkdir(exist_ok=True)
        for name, diff in self.job.diffs.items():
            output = f"--output={self.folder / 'inputs' / name}"
            paths = [f":(literal){path}" for path in diff.paths]
            self.executor.clone.git("diff-tree", "-p", "-M", "--stat", output, diff.old, diff.new, "--", *paths)
        return self.site.prepare()

    async def _process(self, name: str, command: Command) -> Ending:
        ending = await self.executor.processes.run(self.folder / name, command)
        self._set(seconds=self.outcome.seconds + ending.ended - ending.began)
        return ending

    def _early_end(self, ending: Ending, seconds: float) -> Fault | None:
        if ending.cut == "lost" and not self.reattached:
            return Fault(kind="crash", text="its guardian was killed, or could not write to the disk")
        if ending.cut in ("lost", CANCELLED):
            return Fault(kind="interrupted", text="it was stopped before it finished")
        if ending.cut == "silence":
            return Fault(kind="timeout", text=f"silent for {self.job.workspace.idle_seconds:g} s")
        return Fault(kind="timeout", text=f"still running after {seconds:g} s") if ending.cut else None

    async def _shell(self, stage: str, commands: Sequence[str], seconds: float) -> bool:
        merged = stage != "command" or self.job.output == "status"
        for number, line in enumerate(commands, 1):
            name = f"{stage}-{number}"
            command = Command(["/bin/sh", "-c", line], self.site.worktree.path, self.env, seconds, merged=merged)
            self.ending = ending = await self._process(name, command)
            self._set(excerpt=printable(tail(self.folder / f"{name}.out", EXCERPT_BYTES)).strip())
            fault = self._early_end(ending, seconds)
            if fault and (fault.kind != "timeout" or self.job.access != "gate"):
                self._set(answer=Answer(fault=fault))
            if fault or ending.status:
                self._set(failed=f"`{line}` {f'was {fault.text}' if fault else f'exited with {ending.status}'}")
                return False
        return True

    async def _run_commands(self) -> None:
        await self._shell("command", self.job.commands, self.job.seconds)
        if self.job.output != "status" and not self.outcome.answer.fault:
            self._set(answer=read_tool_review(self.job.output, self._output("command-1", self.ending)), failed=None)

    def _output(self, name: str, ending: Ending) -> Output:
        files = self.folder / f"{name}.out", self.folder / f"{name}.err"
        for file in files if ending.cut else ():
            file.touch()
        return Output(*files, ending.status, ending.ended)

    async def _call(self, call: Call) -> None:
        sidecar, inputs, schema = self.executor.clone.sidecar, self.folder / "inputs", self.folder / "schema.json"
        kind = self.folder / "agent.kind"
        if not started(self.folder, "agent"):
            schema.write_text(json.dumps(call.reply_schema))
            kind.write_text(call.agent.kind)
            if call.agent.kind != "command":
                inputs.mkdir(exist_ok=True)
                sidecar.cache.mkdir(exist_ok=True)
        files = "".join(f"- {inputs / name}\n" for name in self.job.diffs)
        call = call.model_copy(update={"prompt": call.prompt + (f"\n## Files to read\n\n{files}" if files else "")})
        env = self.env | {"TFDFLOW_SCHEMA": str(schema), "TFDFLOW_INPUTS": str(inputs)} | call.agent.env
        place = Place(self.site.worktree.path, self.folder, inputs, self.site.temp, sidecar.cache, sidecar.clone, env)
        adapter = adapter_for(call.agent.kind)
        launch = adapter.launch(call, place)
        self.placeholders = launch.placeholders
        idle = self.job.workspace.idle_seconds if launch.streams else None
        command = Command(
            launch.argv,
            place.worktree,
            env | launch.env,
            self.job.seconds,
            launch.stdin,
            False,
            idle,
            launch.last_words,
        )
        ending = await self._process("agent", command)
        answer = await run_sync(adapter.read, call, place, self._output("agent", ending))
        if fault := self._early_end(ending, self.job.seconds):
            waiting = (
                fault.kind == "timeout" and answer.fault and answer.fault.kind in ("limit", "overload", "unusable")
            )
            answer = answer if waiting else answer.model_copy(update={"reply": None, "fault": fault})
        self._set(answer=answer)

    async def _format(self) -> None:
        built, workspace = self.outcome, self.job.workspace
        if (
            not built.answer.fault
            and not built.failed
            and not await self._shell("format", workspace.format, workspace.seconds)
        ):
            # The gates judge the result, so a formatter that chokes is only worth a remark.
            self.outcome = built.model_copy(update={"remarks": (f"format: {self.outcome.failed}",)})

    def _commit(self) -> None:
        job, worktree = self.job, self.site.worktree
        remarks = list(self.outcome.remarks)

        def unwanted(changes: dict[str, str]) -> set[str]:
            added = [path for path, change in changes.items() if change == "A"]
            empty = [p for p in set(added).intersection(self.placeholders) if not (worktree.path / p).lstat().st_size]
            litter = {*empty, *matching(self.site.furniture, added)}
            outside = changes.keys() - matching(job.scope, changes) - litter if job.scope else set()
            if forbidden := sorted({*matching(job.off_limits, changes), *outside}):
                remarks.append(f"dropped its edits to {one_line(', '.join(forbidden))}")
                self._set(dropped=_as_text(forbidden))
            if leaking := [path for path in changes if self._mask_new_secrets(path)]:
                worktree.restage(leaking)
                remarks.append(f"masked a secret that it wrote to {one_line(', '.join(leaking))}")
            return {*forbidden, *litter}

        snapshot = worktree.snapshot(job.commit, job.id.split("/", 1)[1], unwanted)
        self._set(commit=snapshot.commit, changed=_as_text(snapshot.changed), remarks=tuple(remarks))

    def _mask_new_secrets(self, path: str) -> bool:
        file = self.site.worktree.path / path
        if not self.secrets.found_in(file):
            return False
        return self.secrets.mask_file(file, public=self.executor.clone.git.read(self.job.commit, path) or b"")

    @cached_property
    def secrets(self) -> Secrets:
        checkout = self.executor.checkout
        copied = [checkout / path for path in files_to_copy(checkout, self.job.workspace.copied) if checkout]
        files = [assignments(tail(path, 100_000)) for path in copied if path.is_file() and "env" in path.name]
        return Secrets(os.environ, self.job.call.agent.env if self.job.call else {}, *files)

    def _mask(self) -> None:
        for log in self.folder.iterdir():
            if log.suffix in (".in", ".out", ".err"):
                self.secrets.mask_file(log)
        self.outcome = Outcome.model_validate(self.secrets.mask_value(self.outcome.model_dump()))


def _as_text(paths: Sequence[str]) -> tuple[str, ...]:
    return tuple(os.fsencode(path).decode(errors="replace") for path in paths)
