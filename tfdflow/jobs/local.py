"""The executor for this machine, which a remote worker uses too.

Each stage of a job leaves files in the job's folder, so running a job again skips whatever has happened.
"""

import json
import os
import re
from collections.abc import Collection
from pathlib import Path

import anyio
from anyio.to_thread import run_sync

from tfdflow.jobs.edits.collect import put_back, with_edits
from tfdflow.jobs.processes import Processes, started
from tfdflow.jobs.secrets import Secrets, assignments
from tfdflow.jobs.stages import Stages
from tfdflow.jobs.workspace import JobWorkspace, copied_files
from tfdflow.model.base import Data
from tfdflow.model.errors import RunFault, TaskFault, fault_in_files
from tfdflow.model.jobs import Job, Outcome
from tfdflow.repo.clone import Clone
from tfdflow.repo.git import GitError
from tfdflow.repo.pool import Pool
from tfdflow.repo.worktree import Worktree
from tfdflow.sidecar.files import tail, write_atomically

OUTCOME = "outcome.json"
LOGS = (".in", ".out", ".err")
_STARTED_JOB = "job.json"
_VARIABLES = re.compile(r"env|secret|credential|\.(vars|tfvars|properties|ini)$|rc$")
"""The names of copied files that are read as `NAME=value` lines."""


class LocalExecutor:
    def __init__(self, clone: Clone, checkout: Path | None = None, processes: Processes | None = None) -> None:
        """`checkout` is where the files of the `copy` list come from."""
        self.clone = clone
        self.checkout = checkout
        self.pool = Pool(clone)
        self.processes = processes or Processes()

    async def run(self, job: Job) -> Outcome:
        folder = self.clone.sidecar.job(job.id)
        if outcome := stored(Outcome, folder / OUTCOME):
            return outcome
        folder.mkdir(parents=True, exist_ok=True)
        free_disk_gb = job.workspace.free_disk_gb
        while not (worktree := self.pool.lease(job.id, job.access, job.commit, job.affinity, free_disk_gb)):
            await anyio.sleep(0.2)
        # A conversation can continue only in the worktree where it began.
        if job.call and job.call.session and worktree.name != job.affinity:
            job = job.model_copy(update={"call": job.call.model_copy(update={"session": None})})
        try:
            outcome = await self._perform(job, folder, worktree)
        except TaskFault as fault:
            outcome = Outcome(commit=job.commit, worktree=worktree.name).with_fault("crash", fault.cause)
        write_atomically(folder / OUTCOME, outcome.model_dump_json())
        (folder / _STARTED_JOB).unlink(missing_ok=True)  # it holds the agent's `env`, which may be secret
        return outcome

    async def _perform(self, job: Job, folder: Path, worktree: Worktree) -> Outcome:
        begun = started(folder, "agent") or started(folder, "command-1")
        if begun:  # the config may have changed since, and only the adapter that started a call can read it
            job = stored(Job, folder / _STARTED_JOB) or job
        workspace = JobWorkspace(worktree, job, self.checkout)
        stages = Stages(self.processes, job, folder, workspace)
        if not begun:
            result = await stages.set_up()
            if result.ok:
                if job.held_back:
                    await run_sync(put_back, job, worktree)
                (folder / _STARTED_JOB).write_text(as_json(job))
                begun = True
        if begun:
            result = await stages.work()
        may_have_edits = begun and job.access == "build"
        remarks = []
        # The gates judge the result, so a formatter that fails is only worth a remark.
        if may_have_edits and result.ok and (failed := (await stages.format()).failed):
            remarks.append(f"format: {failed}")
        outcome = Outcome(
            **vars(result), commit=job.commit, remarks=tuple(remarks), worktree=worktree.name, seconds=stages.seconds
        )
        secrets = self.secrets(job)
        if may_have_edits:
            try:
                outcome = await run_sync(with_edits, outcome, job, workspace, secrets, stages.placeholders)
            except (GitError, OSError) as error:
                fault = fault_in_files("its edits cannot be committed", error)
                if isinstance(fault, RunFault):
                    raise fault from error  # the lease stays, so `resume` finds the edits where they are
                outcome = outcome.with_fault("crash", f"{fault.cause}\n{await run_sync(workspace.save_files)}")
        return await run_sync(_masked, outcome, folder, secrets) if secrets.values else outcome

    def secrets(self, job: Job) -> Secrets:
        """Those that the job could have seen."""
        copied = copied_files(self.checkout, job.workspace.copied).values()
        files = [assignments(tail(path, 100_000)) for path in copied if path.is_file() and _VARIABLES.search(path.name)]
        return Secrets(os.environ, job.call.agent.env if job.call else {}, private=files)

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


def stored[D: Data](kind: type[D], path: Path) -> D | None:
    """None if the file is missing, or if a power cut left it empty."""
    try:
        return kind.model_validate(json.loads(path.read_bytes()))
    except FileNotFoundError, ValueError:
        return None


def as_json(data: Data) -> str:
    """Unlike pydantic's own writer, this accepts file names that are not UTF-8."""
    return json.dumps(data.model_dump())


def _masked(outcome: Outcome, folder: Path, secrets: Secrets) -> Outcome:
    for log in folder.iterdir():
        if log.suffix in LOGS:
            secrets.mask_log(log)
    return Outcome.model_validate(secrets.mask_value(outcome.model_dump()))
