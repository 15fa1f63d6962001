"""The workers that answer, and the line of jobs that wait for their slots."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import anyio

from tfdflow import __version__
from tfdflow.jobs.temporal.cluster import Cluster
from tfdflow.jobs.temporal.messages import DEFAULT_LABEL, Card
from tfdflow.model.errors import UserError
from tfdflow.model.jobs import Job
from tfdflow.model.text import count

LOOK_SECONDS = 1
QUIET_SECONDS = 3
"""How long a job goes without a worker before the operator is told."""


@dataclass(eq=False)
class _Waiting:
    job: Job
    prefers: str | None
    over: anyio.Event = field(default_factory=anyio.Event)

    @property
    def label(self) -> str:
        return self.job.label or DEFAULT_LABEL


class Roster:
    def __init__(self, cluster: Cluster, note: Callable[[str], None]) -> None:
        self._cluster, self._note = cluster, note
        self._cards: dict[str, Card] = {}
        self._line: dict[str, _Waiting] = {}
        self._seats: dict[str, str] = {}
        self._missed: set[str] = set()
        self._trouble: UserError | None = None

    async def watch(self) -> None:
        """Workers come and go at any time."""
        followed: set[str] = set()

        async def follow(name: str) -> None:
            try:
                while await self.answers(name):
                    await anyio.sleep(self._cluster.settings.heartbeat_seconds)
            except UserError as error:
                self._trouble = error
            followed.remove(name)

        async with anyio.create_task_group() as group:
            while True:
                try:
                    for name in await self._cluster.listed() - followed:
                        followed.add(name)
                        group.start_soon(follow, name)
                    self._trouble = None
                except UserError as error:
                    self._trouble = error
                await anyio.sleep(LOOK_SECONDS)

    async def answers(self, name: str) -> bool:
        if not (card := await self._cluster.hello(name)):
            self.strike_off(name)
        elif card != self._cards.get(name):
            self._cards[name] = card
            self._note(f"worker {_described(card)}")
            self._fill()
        return card is not None

    def strike_off(self, name: str) -> None:
        if self._cards.pop(name, None):
            self._note(f"worker {name} has left, or does not answer")

    def is_usable(self, name: str) -> bool:
        return name in self._cards and self._cards[name].version == __version__

    async def seat(self, job: Job, prefers: str | None) -> str | None:
        """Wait for a slot, and name its worker. None if the job was withdrawn."""
        waiting = self._line[job.id] = _Waiting(job, prefers)
        self._fill()
        last_hope = time.monotonic()
        try:
            while not waiting.over.is_set():
                if self._trouble:
                    raise self._trouble
                if self._takers(waiting.label):
                    last_hope = time.monotonic()
                    self._missed.discard(waiting.label)
                else:
                    self._miss(waiting.label, time.monotonic() - last_hope)
                with anyio.move_on_after(LOOK_SECONDS):
                    await waiting.over.wait()
        finally:
            self._line.pop(job.id, None)
        return self._seats.get(job.id)

    def withdraw(self, job: str) -> None:
        if waiting := self._line.pop(job, None):
            waiting.over.set()

    def occupy(self, job: str, worker: str) -> None:
        """For a job that is running whatever the slots say, as after a resume."""
        self._seats[job] = worker

    def vacate(self, job: str) -> None:
        if self._seats.pop(job, None):
            self._fill()

    def _takers(self, label: str) -> list[Card]:
        return [card for card in self._cards.values() if label in card.labels and self.is_usable(card.name)]

    def _fill(self) -> None:
        """Gates go first, since many tasks may wait for one."""
        taken = Counter(self._seats.values())
        for waiting in sorted(self._line.values(), key=lambda waiting: waiting.job.access != "gate"):
            free = {card.name: card.slots - taken[card.name] for card in self._takers(waiting.label)}
            ranked = [(name == waiting.prefers, slots, name) for name, slots in free.items() if slots > 0]
            if ranked:
                worker = self._seats[waiting.job.id] = max(ranked)[-1]
                taken[worker] += 1
                self.withdraw(waiting.job.id)

    def _miss(self, label: str, seconds: float) -> None:
        settings = self._cluster.settings
        cause = f"no worker takes jobs with the label '{label}' in the queue '{self._cluster.project}'"
        if seconds > settings.wait_seconds:
            seen = "".join(f"\n  {_described(card)}" for card in self._cards.values())
            start = f"tfdflow worker --repo URL --temporal {settings.temporal}" + f" --label {label}" * (
                label != DEFAULT_LABEL
            )
            fix = f"Start one with `{start}`, then run `tfdflow resume`."
            raise UserError(cause + f"\nThese answer:{seen}" * bool(seen), fix)
        if seconds > QUIET_SECONDS and label not in self._missed:
            self._missed.add(label)
            self._note(f"{cause}; waiting up to {settings.wait_seconds:g} s for one")


def _described(card: Card) -> str:
    if card.version != __version__:
        return f"{card.name} gets no jobs: it runs tfdflow {card.version}, and needs {__version__} like this machine"
    return f"{card.name} has {count(card.slots, 'slot')} for {', '.join(card.labels)}"
