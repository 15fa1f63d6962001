"""Carrying out what the queue's rules decide, with git, the gates and the host lock. It decides nothing itself."""

import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

import anyio
import structlog
from anyio.to_thread import run_sync

from tfdflow.gates.runner import Gates
from tfdflow.landing.tip import Tip
from tfdflow.model.changes import Change, Point, Ruling
from tfdflow.model.errors import RunFault, UserError
from tfdflow.model.events import GateStarted, Landed, Landing, Noted
from tfdflow.rules.queue import actions, results
from tfdflow.rules.queue.state import GateRun, Queue

log = structlog.get_logger()


@dataclass
class _Answer:
    given: anyio.Event = field(default_factory=anyio.Event)
    ruling: Ruling | None = None


class LandingQueue:
    def __init__(
        self,
        state: Queue,
        tip: Tip,
        gates: Gates,
        *,
        record: Callable[..., None],
        in_the_background: Callable[[Callable[[], Awaitable[None]]], None],
        wake: Callable[[], None],
    ) -> None:
        """`wake` has the coordinator's loop ask the rules again, as it also does when background work ends."""
        self.state = state
        self.tip = tip
        self._gates = gates
        self._record = record
        self._in_the_background = in_the_background
        self._wake = wake
        self._answers: dict[str, _Answer] = {}
        self._started: dict[str, GateStarted] = {}
        self._look_up_pass(state.tip)

    # What steps ask for

    async def ask(self, change: Change, wants: Literal["check", "land"], priority: int) -> Ruling:
        """A landing that gets through has no ruling: it is recorded, and the step that asked for it is cancelled."""
        answer = self._answers.setdefault(change.task, _Answer())
        if change.onto:
            self._look_up_pass(change.onto)
        self.state.ask(change, wants, priority, time.time())
        self._wake()
        await answer.given.wait()
        await anyio.lowlevel.checkpoint_if_cancelled()  # the task may have been withdrawn since the ruling
        assert answer.ruling
        return answer.ruling

    def preview(self, change: Change) -> None:
        self.state.preview(change)
        self._wake()

    def unseat(self, task: str) -> None:
        self.state.unseat(task)
        self._wake()

    def look_at_the_tip(self) -> None:
        self.state.tip_may_have_moved = True
        self._wake()

    # What the coordinator asks for

    def reattach(self, open_gates: Iterable[GateStarted]) -> None:
        """Follow the gates that an earlier coordinator left running."""
        for started in open_gates:
            tree = self.tip.stacker.clone.tree(started.commit)
            if tree in self.state.gates:  # begun both before and after a `resume --config` changed the gates
                tree = started.key
            self.state.gates[tree] = GateRun(tree, started.commit, started.purpose, time.time())
            self._follow(tree, started)

    async def cancel_all_gates(self) -> None:
        for started in list(self._started.values()):
            await self._gates.cancel(started)

    def carry_out(self, action: actions.QueueAction) -> None:
        match action:
            case actions.BuildCandidate(change, onto):
                self._ask_git(partial(self._build, change, onto))
            case actions.FetchTip(why):
                log.info("fetch the tip", cause=why)
                self._ask_git(self._fetch)
            case actions.MoveRef(stack, why):
                log.info("move the ref", tasks=list(stack), cause=why)
                self._ask_git(partial(self._move_the_ref, stack))
            case actions.TakeLock(why):
                results.lock_tried(self.state, got_it=self.tip.lock())
                if self.state.lock == "held":
                    log.info("take the host lock", cause=why)
            case actions.ReleaseLock():
                self.tip.unlock()
            case actions.StartGate(gate, why):
                tasks = tuple(change.task for change in gate.changes)
                started = self._gates.announce(gate.commit, gate.tree, tasks=tasks, purpose=gate.purpose)
                log.info("start a gate", job=started.job, tasks=tasks, purpose=gate.purpose, cause=why)
                self._follow(gate.tree, started)
            case actions.CancelGate(gate, why):
                started = self._started[gate.tree]
                log.info("cancel a gate", job=started.job, tasks=started.tasks, cause=why)
                self._in_the_background(partial(self._cancel, started))
            case actions.GiveRuling(task, ruling, why):
                log.info("give a ruling", task=task, ruling=ruling.result, commit=ruling.commit, cause=why)
                answer = self._answers.pop(task)
                answer.ruling = ruling
                answer.given.set()
            case actions.Regrouped(tasks, why):
                log.info("regroup the queue", tasks=tasks, cause=why)
            case actions.ReportFlaky(output):
                self._record(Noted(text=f"flaky gate: it failed and then passed on the same tree\n{output}"))
            case actions.ReportRedBase(output):
                raise RunFault(
                    f"the gates fail on {self.tip.target.name} itself, so no task is to blame: {output}",
                    "Mend the base or the gates, then run `tfdflow resume` (with --config FILE if it changed).",
                )

    def _ask_git(self, work: Callable[[], Awaitable[None]]) -> None:
        async def or_fail() -> None:
            try:
                await work()
            except UserError:
                results.action_failed(self.state)
                raise

        self._in_the_background(or_fail)

    async def _build(self, change: Change, onto: Point) -> None:
        candidate = await run_sync(self.tip.stacker.candidate, change, onto)
        if isinstance(candidate, Point):
            self._look_up_pass(candidate)
        results.candidate_built(self.state, change, onto, candidate)

    async def _fetch(self) -> None:
        tip = await self.tip.fetch(self.state.tip)
        self._look_up_pass(tip)
        results.tip_seen(self.state, tip)

    async def _move_the_ref(self, stack: dict[str, Point]) -> None:
        points = await run_sync(self.tip.stacker.signed, list(stack.values()), self.state.tip)
        commits = {task: point.commit for task, point in zip(stack, points, strict=True)}
        # The journal names the commits first, so that after a crash git can say whether they landed.
        self._record(*(Landing(task=task, commit=commit) for task, commit in commits.items()))
        top = points[-1] if points else self.state.tip
        if await self.tip.move_to(top.commit):
            results.tip_seen(self.state, top, moved_by_us=True)
            self._record(*(Landed(task=task, commit=commit) for task, commit in commits.items()))
        else:
            log.info("land nothing", tasks=list(stack), cause="someone else moved the ref first")
            await self._fetch()
        self._record(*(Noted(text=remark) for remark in self.tip.new_remarks()))

    def _follow(self, tree: str, started: GateStarted) -> None:
        async def follow() -> None:
            try:
                result = await self._gates.run(started)
            except UserError:  # the gate stays open in the journal, for `resume`
                results.action_failed(self.state, tree=tree)
                raise
            finally:
                del self._started[tree]
            for action in results.gate_ended(self.state, tree, result):
                self.carry_out(action)

        self._started[tree] = started
        self._in_the_background(follow)

    async def _cancel(self, started: GateStarted) -> None:
        with suppress(UserError):  # whoever follows the gate meets the same trouble
            await self._gates.cancel(started)

    def _look_up_pass(self, point: Point) -> None:
        """The rules know only of the passes that they are told of, and any run may have gated this tree."""
        if (evidence := self._gates.evidence(point.tree)) is not None:
            self.state.passed[point.tree] = evidence
