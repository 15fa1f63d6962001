"""The workers that answer, and the jobs that wait for their slots."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import anyio

from tfdflow import __version__
from tfdflow.jobs.temporal.cluster import Cluster
from tfdflow.jobs.temporal.messages import DEFAULT_LABEL, WorkerInfo
from tfdflow.model.errors import UserError
from tfdflow.model.jobs import Job
from tfdflow.model.text import count

LOOK_SECONDS = 1
QUIET_SECONDS = 3
"""How long a job goes without a worker before the operator is told."""


@dataclass(eq=False)
class _WaitingJob:
    job: Job
    prefers: str | None
    ended: anyio.Event = field(default_factory=anyio.Event)
    """Set when the job gets a worker or is withdrawn."""

    @property
    def label(self) -> str:
        return self.job.label or DEFAULT_LABEL


class WorkerPool:
    def __init__(self, cluster: Cluster, note: Callable[[str], None]) -> None:
        self._cluster = cluster
        self._note = note
        self._workers: dict[str, WorkerInfo] = {}
        self._waiting: dict[str, _WaitingJob] = {}
        self._assigned: dict[str, str] = {}
        """The worker of each job that holds a slot."""
        self._missed: set[str] = set()
        """The labels that the operator has been told have no worker."""
        self._error: UserError | None = None

    async def watch(self) -> None:
        """Keep the list of workers up to date, since they come and go at any time."""
        followed: set[str] = set()

        async def follow(name: str) -> None:
            try:
                while await self.answers(name):
                    await anyio.sleep(self._cluster.settings.heartbeat_seconds)
            except UserError as error:
                self._error = error
            followed.remove(name)

        async with anyio.create_task_group() as group:
            while True:
                try:
                    for name in await self._cluster.listed() - followed:
                        followed.add(name)
                        group.start_soon(follow, name)
                    self._error = None
                except UserError as error:
                    self._error = error
                await anyio.sleep(LOOK_SECONDS)

    async def answers(self, name: str) -> bool:
        if not (info := await self._cluster.hello(name)):
            self.remove(name)
        elif info != self._workers.get(name):
            self._workers[name] = info
            self._note(f"worker {_described(info)}")
            self._assign_free_slots()
        return info is not None

    def remove(self, name: str) -> None:
        if self._workers.pop(name, None):
            self._note(f"worker {name} has left, or does not answer")

    def is_usable(self, name: str) -> bool:
        return name in self._workers and self._workers[name].version == __version__

    async def assign(self, job: Job, prefers: str | None) -> str | None:
        """Wait for a slot, and name its worker. None if the job was withdrawn."""
        waiting = _WaitingJob(job, prefers)
        self._waiting[job.id] = waiting
        self._assign_free_slots()
        worker_last_seen = time.monotonic()
        try:
            while not waiting.ended.is_set():
                if self._error:
                    raise self._error
                if self._with_label(waiting.label):
                    worker_last_seen = time.monotonic()
                    self._missed.discard(waiting.label)
                else:
                    self._report_no_worker(waiting.label, time.monotonic() - worker_last_seen)
                with anyio.move_on_after(LOOK_SECONDS):
                    await waiting.ended.wait()
        finally:
            self._waiting.pop(job.id, None)
        return self._assigned.get(job.id)

    def withdraw(self, job: str) -> None:
        if waiting := self._waiting.pop(job, None):
            waiting.ended.set()

    def take_slot(self, job: str, worker: str) -> None:
        """Count a job against a worker even if that is full. After a resume the job is running there already."""
        self._assigned[job] = worker

    def free_slot(self, job: str) -> None:
        if self._assigned.pop(job, None):
            self._assign_free_slots()

    def _with_label(self, label: str) -> list[WorkerInfo]:
        return [info for info in self._workers.values() if label in info.labels and self.is_usable(info.name)]

    def _assign_free_slots(self) -> None:
        """Gates go first, since many tasks may wait for one."""
        taken = Counter(self._assigned.values())
        for waiting in sorted(self._waiting.values(), key=lambda waiting: waiting.job.access != "gate"):
            free = {info.name: info.slots - taken[info.name] for info in self._with_label(waiting.label)}
            # The preferred worker wins, and otherwise the one with the most free slots.
            ranked = [(name == waiting.prefers, slots, name) for name, slots in free.items() if slots > 0]
            if ranked:
                _, _, worker = max(ranked)
                self._assigned[waiting.job.id] = worker
                taken[worker] += 1
                self.withdraw(waiting.job.id)

    def _report_no_worker(self, label: str, seconds: float) -> None:
        settings = self._cluster.settings
        cause = f"no worker takes jobs with the label '{label}' in the queue '{self._cluster.project}'"
        if seconds > settings.wait_seconds:
            if self._workers:
                cause += "\nThese answer:" + "".join(f"\n  {_described(info)}" for info in self._workers.values())
            command = f"tfdflow worker --repo URL --temporal {settings.temporal}"
            if label != DEFAULT_LABEL:
                command += f" --label {label}"
            raise UserError(cause, f"Start one with `{command}`, then run `tfdflow resume`.")
        if seconds > QUIET_SECONDS and label not in self._missed:
            self._missed.add(label)
            self._note(f"{cause}; waiting up to {settings.wait_seconds:g} s for one")


def _described(info: WorkerInfo) -> str:
    if info.version != __version__:
        return f"{info.name} gets no jobs: it runs tfdflow {info.version}, and needs {__version__} like this machine"
    return f"{info.name} has {count(info.slots, 'slot')} for {', '.join(info.labels)}"
