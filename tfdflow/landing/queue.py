"""The queue through which every gate and every landing goes.

One loop reconciles: it stacks what waits, settles whatever the pass cache or git already answers, and spends the gate
slots on the rest. Nothing here needs to survive a crash, since each task asks again when its state is folded.
"""

import time
from collections import defaultdict
from collections.abc import Callable

import anyio
from anyio.abc import TaskGroup
from anyio.to_thread import run_sync

from tfdflow.gates.runner import GateResult, Gates
from tfdflow.landing.candidates import Change, Obstacle, Point
from tfdflow.landing.runs import GateRun, GateRuns
from tfdflow.landing.tip import Tip
from tfdflow.model.errors import RunFault
from tfdflow.model.events import Noted
from tfdflow.rules.batches import (
    QueueEntry,
    Ruling,
    batches,
    gives_way,
    infer,
    served_by,
    set_apart,
    spare_batches,
    split,
)

Stack = dict[QueueEntry, Point]
CONFIRMATIONS = 2
"""A tree must fail this often before anyone is blamed, so that a flaky gate costs no fix call."""
LOCK_POLL_SECONDS = 0.1


class Queue:
    def __init__(
        self,
        tip: Tip,
        gates: Gates,
        slots: int,
        record: Callable[..., None],
        changed: Callable[[], None],
        lands: bool = True,
    ):
        self.tip, self.gates, self._record, self._changed = tip, gates, record, changed
        self.base_is_green = False
        self.draining = False
        self.repairs: dict[str, set[str]] = {}
        """Oldest first: each task under repair, with the files in which others must let it land before them."""
        self.early_failures: dict[str, str] = {}
        self._entries: dict[str, QueueEntry] = {}
        self._running = GateRuns(gates, slots, self._gate_ended)
        self._failures: dict[str, list[str]] = defaultdict(list)
        self._base_in_doubt = lands
        self._stale = self._serving = self._reconciling = self._locked_out = False
        self._wake = anyio.Event()

    @property
    def busy(self) -> bool:
        return self._reconciling or any(not gate.result for gate in self._running)

    async def ask(self, change: Change, wants: str, priority: int) -> Ruling:
        """Have a change gated ("check") or landed ("land"). A landing is recorded, and its caller cancelled."""
        entry = self._entries.get(change.task)
        if not entry or entry.change != change or entry.wants != "seat":
            self._entries.pop(change.task, None)
            entry = self._entries[change.task] = QueueEntry(change, "check")
        entry.wants, entry.priority, entry.ruled = "land" if wants == "land" else "check", priority, anyio.Event()
        entry.due = time.monotonic() if wants == "land" else None  # most landings are cache hits
        if change.onto:
            set_apart([entry])
        self.early_failures.pop(change.task, None)
        self.wake()
        await entry.ruled.wait()
        assert entry.ruling
        return entry.ruling

    def due_within(self, seconds: float) -> list[str]:
        """The tasks whose ruling is expected that soon, or is no more overdue than that."""
        now = time.monotonic()
        return [task for task, entry in self._entries.items() if entry.due and abs(entry.due - now) < seconds]

    def preview(self, change: Change) -> None:
        self._entries[change.task] = QueueEntry(change, "preview")
        self.wake()

    def unseat(self, task: str) -> None:
        if self._entries.pop(task, None):
            self.wake()

    def withdraw(self, task: str) -> None:
        self.unseat(task)
        self.early_failures.pop(task, None)
        if self.repairs.pop(task, None):
            self.wake()

    def look_again(self) -> None:
        """Someone else may have moved the target."""
        self._stale = True
        self.wake()

    def wake(self) -> None:
        self._reconciling = self._serving
        self._wake.set()

    async def serve(self, group: TaskGroup) -> None:
        self._serving = True
        self._running.open(group)
        try:
            while True:
                self._wake, self._reconciling, self._locked_out = anyio.Event(), True, False
                await self._reconcile()
                if not any(gate.started.purpose == "land" for gate in self._running):
                    self.tip.unlock()
                self._reconciling = self._wake.is_set()
                self._changed()
                with anyio.move_on_after(LOCK_POLL_SECONDS if self._locked_out else None):
                    await self._wake.wait()
        finally:
            self._serving = self._reconciling = False
            self.tip.unlock()
            for gate in self._running:
                self._running.cancel(gate)

    async def cancel_gates(self) -> None:
        for gate in self._running:
            await self.gates.cancel(gate.started)

    def _gate_ended(self) -> None:
        self.wake()
        self._changed()

    async def _reconcile(self) -> None:
        for gate, result in self._running.collect():
            self._judge(gate, result)
        if self._stale:
            self._stale = False
            await self.tip.refresh()
        if self._base_in_doubt and not await self._check_base():
            return
        while (wanted := await self._settle()) is None:
            pass
        if not self._base_in_doubt:
            await self._spend_slots(wanted)

    def _judge(self, gate: GateRun, result: GateResult) -> None:
        key = gate.key
        if result.green and (failures := self._failures.pop(key, None)):
            self._record(Noted(text=f"flaky gate: it failed and then passed on the same tree\n{failures[0]}"))
        entries = [entry for entry in gate.entries if self._is_queued(entry)]
        if entries and not result.cancelled:
            infer(entries[0], green=result.green)
        for entry in entries:
            if entry.wants == "preview" and not result.cancelled:
                self.early_failures.pop(entry.change.task, None)
                if not result.green:
                    self.early_failures[entry.change.task] = result.output
                self.unseat(entry.change.task)
            elif entry.wants == "check" and result.green:
                self._pass(entry, key, gate.started.commit)
        if not result.green and not result.cancelled:
            self._failures[key].append(result.output)
            self._break_up(entries, result.output)

    def _break_up(self, entries: list[QueueEntry], output: str) -> None:
        for entry in split(entries, output):
            if entry.wants == "seat":  # it may be the culprit, and would then turn every later batch red
                self.unseat(entry.change.task)

    async def _check_base(self) -> bool:
        """Gate the tip itself: at launch, and before anyone is blamed on a tip that someone else made."""
        key = self.gates.key(self.tip.point.tree)
        if self._has_passed(self.tip.point):
            if not self._take_lock():
                return False
            await self.tip.land({})  # publishes what the launch took in from the base
            self._base_in_doubt, self.base_is_green = False, True
            return True
        if len(self._failures[key]) >= CONFIRMATIONS and not await self.tip.refresh():
            cause = (
                f"the gates fail on {self.tip.target.name} itself, so no task is to blame: {self._failures[key][-1]}"
            )
            raise RunFault(
                cause, "Mend the base or the gates, then run `tfdflow resume` (with --config FILE if it changed)."
            )
        self._start(self.tip.point, [], "base")
        return False

    async def _settle(self) -> list[Stack] | None:
        """Give every ruling that needs no gate. Returns the stacks that need one, or None if something changed."""
        wanted = []
        for batch in batches([entry for entry in self._entries.values() if not self._is_held(entry)]):
            onto = batch[0].change.onto or batch[0].failed_on or self.tip.point
            stack, obstacles = await self._stack(batch, onto)
            if not all(map(self._is_queued, batch)) or await self._clear(obstacles, onto) or await self._hit(stack):
                return None
            if not served_by(list(stack)):
                continue
            failures = self._failures.get(self._key(stack), [])
            if failures and len(stack) > 1:
                self._break_up(list(stack), failures[-1])
                return None
            if len(failures) < CONFIRMATIONS:
                wanted.append(stack)
                if failures and len(batch) == 1 and batch[0].wants == "check" and self._has_passed(onto):
                    set_apart(batch)
                    batch[0].failed_on = onto
            elif onto is self.tip.point and not self._has_passed(onto):
                self._base_in_doubt = True
                self.wake()
                return []
            else:
                del self._failures[self._key(stack)]
                self._rule(next(iter(stack)), Ruling("red", failures[-1], onto.commit))
                return None
        return wanted

    async def _stack(self, entries: list[QueueEntry], onto: Point) -> tuple[Stack, dict[QueueEntry, Obstacle]]:
        stack, obstacles = {}, {}
        for entry in entries:
            if onto.commit not in entry.candidates:
                if len(entry.candidates) > 8:
                    del entry.candidates[next(iter(entry.candidates))]
                entry.candidates[onto.commit] = await run_sync(self.tip.stacker.candidate, entry.change, onto)
            if isinstance(candidate := entry.candidates[onto.commit], Obstacle):
                obstacles[entry] = candidate
            else:
                stack[entry] = onto = candidate
        return stack, obstacles

    async def _clear(self, obstacles: dict[QueueEntry, Obstacle], onto: Point) -> bool:
        """Only a conflict with what has landed is a task's to repair. Says whether anything changed."""
        crowded_out = []
        for entry in [entry for entry in obstacles if entry.waits]:
            obstacle = (await self._stack([entry], onto))[1].get(entry)
            if not obstacle:
                crowded_out += [entry] if entry.wants == "check" else []
            elif obstacle.problem:
                self._rule(entry, Ruling("impossible", obstacle.problem, onto.commit))
                return True
            elif not self._reserved_before(entry).intersection(obstacle.conflicts):
                if not entry.change.onto and self._is_queued(entry):
                    self.repairs.setdefault(entry.change.task, set()).update(obstacle.conflicts)
                self._rule(entry, Ruling("conflict", "", onto.commit, obstacle.conflicts))
                return True
        set_apart(crowded_out)
        return bool(crowded_out)

    async def _hit(self, stack: Stack) -> bool:
        """Use the longest part of the stack that has passed already. Says whether anything changed."""
        entries = list(stack)
        for length in range(len(entries), 0, -1):
            part, top = entries[:length], stack[entries[length - 1]]
            if not self._has_passed(top):
                continue
            if checks := [entry for entry in part if entry.wants == "check"]:
                for entry in checks:
                    self._pass(entry, self.gates.key(top.tree), top.commit)
                return True
            if all(entry.wants == "land" for entry in part) and self._take_lock():
                await self.tip.land({entry.change.task: stack[entry] for entry in part})
                return True
        return False

    async def _spend_slots(self, wanted: list[Stack]) -> None:
        needed = {self._key(stack) for stack in wanted}
        for gate in self._running:
            spare = gate.started.purpose == "early" or not gate.entries
            in_use = any(entry.waits and self._is_queued(entry) for entry in gate.entries)
            overtaken = gate.started.purpose == "land" and not any(set(gate.entries) <= s.keys() for s in wanted)
            if gate.key not in needed and ((self.draining or not self._entries) if spare else not in_use or overtaken):
                self._running.cancel(gate)
        for stack in wanted:
            served, top = served_by(list(stack)), list(stack.values())[-1]
            taken = {entry for gate in self._running if not gate.cancelled for entry in gate.serves}
            if self._key(stack) in self._running or taken.issuperset(served) or self.gates.evidence(self._key(stack)):
                continue
            if not self._running.has_room:
                self._make_room(stack, needed)
                return
            purpose = served[0].wants
            if purpose == "land" and not self.tip.locked:
                if not self._take_lock():
                    continue
                if await self.tip.refresh():
                    self.wake()
                    return
            self._start(top, list(stack), purpose)
            for entry in self._entries.values():
                entry.passed_over += entry.waits and entry not in served
                if entry in served:
                    entry.due = time.monotonic() + self.gates.typical_seconds
        if self._running.has_room and not self._wake.is_set():
            await self._use_spare_slot()

    def _make_room(self, stack: Stack, needed: set[str]) -> None:
        if any(gate.cancelled for gate in self._running):
            return
        for gate in self._running:
            serves = gate.serves
            progress = (time.monotonic() - gate.began) / (self.gates.typical_seconds or 1e-9)
            if gives_way(serves, progress, list(stack)) if serves else gate.key not in needed:
                for entry in serves:
                    entry.restarts += 1
                self._running.cancel(gate)
                return

    async def _use_spare_slot(self) -> None:
        for batch in spare_batches([entry for entry in self._entries.values() if not self._is_held(entry)]):
            stack, _ = await self._stack(batch, self.tip.point)
            if self._wake.is_set():
                return
            if stack and (key := self._key(stack)) not in self._failures and self.gates.evidence(key) is None:
                self._start(list(stack.values())[-1], list(stack), "early")

    def _start(self, point: Point, entries: list[QueueEntry], purpose: str) -> None:
        if not self.draining:
            self._running.start(point, entries, purpose)

    def _take_lock(self) -> bool:
        self._locked_out = not self.tip.lock()
        return not self._locked_out

    def _pass(self, entry: QueueEntry, key: str, commit: str) -> None:
        self._rule(entry, Ruling("green", self.gates.evidence(key) or "", commit))

    def _rule(self, entry: QueueEntry, ruling: Ruling) -> None:
        if not self._is_queued(entry):
            return
        if ruling.result == "green" and not entry.change.onto:
            entry.seat()
        else:
            del self._entries[entry.change.task]
        entry.ruling = ruling
        entry.ruled.set()

    def _key(self, stack: Stack) -> str:
        return self.gates.key(list(stack.values())[-1].tree)

    def _has_passed(self, point: Point) -> bool:
        return self.gates.evidence(self.gates.key(point.tree)) is not None

    def _is_queued(self, entry: QueueEntry) -> bool:
        return self._entries.get(entry.change.task) is entry

    def _reserved_before(self, entry: QueueEntry) -> set[str]:
        reserved: set[str] = set()
        for task, paths in self.repairs.items():
            if task == entry.change.task:
                break
            reserved |= paths
        return reserved

    def _is_held(self, entry: QueueEntry) -> bool:
        """A repaired task keeps its place: whatever could conflict with it again stays behind it."""
        return entry.wants != "check" and not entry.change.paths.isdisjoint(self._reserved_before(entry))
