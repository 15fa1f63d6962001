"""Seeing a task's pull request through: look at it, take the one step that it calls for, wait, and look again.

Each look starts from the journal, the forge and git, so a crash or a fix round needs no special path.
"""

import shlex
import time
from collections.abc import Awaitable
from enum import Enum, auto
from itertools import count

import anyio
from anyio.to_thread import run_sync

from tfdflow.forges.forge import Forge, ForgeUnavailable, Pull, PullDetails, RateLimited
from tfdflow.landing.targets import RequestTarget
from tfdflow.landing.tip import PATIENCE_SECONDS
from tfdflow.model.backoff import backoff
from tfdflow.model.changes import Point, Ruling
from tfdflow.model.errors import RunFault, Unreachable
from tfdflow.model.events import Event, Landed, Noted, Parked, Requested, Ruled
from tfdflow.model.replies import Finding
from tfdflow.phases import gate, integrate
from tfdflow.phases.change import title_of
from tfdflow.phases.context import Step
from tfdflow.phases.starting_point import base_to_build_on, on_unlanded_work
from tfdflow.pull_requests import wording
from tfdflow.pull_requests.branch import Branch, branch_name
from tfdflow.rules.rulings import verdict_for
from tfdflow.rules.unlanded import tasks_beneath

GRACE_POLLS = 4
"""How many polls CI gets to notice a new head before the repository is taken to have no checks."""


class Wait(Enum):
    OVER = auto()
    FOR_THE_FORGE = auto()
    FOR_A_PERSON = auto()


class Watch:
    def __init__(self, step: Step, target: RequestTarget, forge: Forge, merging: anyio.Lock) -> None:
        """`merging` is held from a request's last gate to its merge, so two that break each other cannot both pass."""
        assert step.run.config.base
        self._step = step
        self._run = step.run
        self._state = step.state
        self._target = target
        self._forge = forge
        self._merging = merging
        self._branch = Branch(step, target)
        self._base = step.run.config.base
        self._settings = step.run.config.pull_requests
        self._since = time.monotonic()
        """The last push, or else when the watch began."""
        self._pushed = False
        self._said = ""

    async def follow(self) -> None:
        """Returns when the task has landed, parked or been sent back."""
        try:
            while True:
                seen = self._situation()
                if (wait := await self._look_patiently()) is Wait.OVER:
                    return
                due = time.monotonic() + self._settings.poll_seconds
                while self._situation() == seen and time.monotonic() < due:
                    roused = anyio.Event()
                    if wait is Wait.FOR_A_PERSON:
                        self._run.resting[self._step.task] = roused
                    with anyio.move_on_after(due - time.monotonic()):
                        await roused.wait()
        finally:
            self._run.resting.pop(self._step.task, None)

    def _situation(self) -> object:
        return self._run.tip.commit, self._requests_beneath()

    def _requests_beneath(self) -> list[Requested | None]:
        """One for each unlanded task that this one needs, however indirectly, lowest first. None where it has none."""
        beneath = tasks_beneath(self._run.graph, self._step.task)
        return [other.request if other else None for other in beneath]

    def _announce(self, *events: Event) -> None:
        """Other requests may have to be rebuilt now, and the run must not end before they have looked."""
        while self._run.resting:
            self._run.resting.popitem()[1].set()
        self._run.record(*events)

    def _note(self, text: str) -> None:
        if text != self._said:
            self._said = text
            self._step.record(Noted, text=text)

    async def _look_patiently(self) -> Wait:
        began, failures = time.monotonic(), count(1)
        while True:
            delay = backoff(next(failures), first=min(1, self._settings.poll_seconds), longest=60)
            try:
                return await self._look()
            except RateLimited as limit:
                self._note(f"{limit}; waiting until {time.strftime('%H:%M', time.localtime(limit.retry_at))}")
                await anyio.sleep(max(delay, limit.retry_at - time.time()))
                began = time.monotonic()
            except (ForgeUnavailable, Unreachable) as outage:
                words = outage.cause if isinstance(outage, Unreachable) else str(outage)
                if time.monotonic() - began > PATIENCE_SECONDS:
                    raise RunFault(words, "No work is lost. When it answers again, run `tfdflow resume`.") from None
                self._note(f"waiting for the forge: {words}")
                await anyio.sleep(delay)

    async def _look(self) -> Wait:
        if not self._state.request and not await self._recover():
            return await self._publish(None)
        pull = await self._forge.look(self._request.number)
        self._run.resting.pop(self._step.task, None)
        if pull.state != "open":
            return await self._conclude(pull)
        remote = pull.head if pull.head == self._request.commit else await self._branch.head()
        if not await self._take_in(remote):
            return Wait.OVER
        if (self._request.commit, self._request.head) != (remote, self._state.head or ""):
            return await self._publish(pull)
        if pull.head != remote:  # the forge has not noticed the last push
            return self._wait_a_while()
        if self._send_back(pull):
            return Wait.OVER
        if await self._is_stale(pull):
            return await self._publish(pull)
        return await self._await_the_merge(pull)

    @property
    def _request(self) -> Requested:
        assert self._state.request
        return self._state.request

    async def _recover(self) -> bool:
        """After a crash between the first push and its record: is there a request, or can there be?"""
        if not self._state.landings:
            return False
        pull = await self._forge.find(self._branch.name)
        if not pull and await self._branch.head():
            pull = await self._open("")
        if pull:
            commit = self._state.landings[-1]
            onto = await run_sync(self._run.clone.git, "rev-parse", f"{commit}^")
            # No task has this head, so the next look gates the work again and writes the description.
            self._step.record(Requested, number=pull.number, url=pull.url, commit=commit, head=commit, onto=onto)
        return bool(pull)

    # Keeping the request up to date

    def _base_branch(self) -> str:
        beneath = list(filter(None, self._requests_beneath()))
        return branch_name(self._run.id, beneath[-1].task) if beneath else self._base

    async def _is_stale(self, pull: Pull) -> bool:
        request, clone = self._request, self._run.clone

        def contains(commit: str) -> Awaitable[bool]:
            return run_sync(clone.git.is_ancestor, commit, request.commit)

        if pull.base != self._base_branch():
            return True
        if beneath := self._requests_beneath():
            return not all([await contains(other.commit) for other in beneath if other])
        # A rebuild restarts CI and may dismiss approvals, so merely being behind is left to whoever merges.
        must = pull.mergeability == "dirty" or (pull.mergeability == "behind" and self._settings.merge != "never")
        if must:
            await self._catch_up()
        tip = self._run.tip.commit
        if not await run_sync(clone.git.is_ancestor, request.onto, tip):
            return True  # the forge has retargeted it, with its dependency's old commit still in it
        return not await contains(tip) and (must or bool((await run_sync(clone.merge, tip, request.commit)).conflicts))

    async def _catch_up(self) -> None:
        """Have the queue, which alone moves the run's tip, see the base as it is now."""
        now = await run_sync(self._target.fetch_branch, self._base)
        with anyio.move_on_after(60):  # the base may be rewritten meanwhile
            while now and not await run_sync(self._run.clone.git.is_ancestor, now, self._run.tip.commit):
                self._run.queue.look_at_the_tip()
                await anyio.sleep(0.1)

    async def _take_in(self, remote: str | None) -> bool:
        """Make what others have pushed part of the work. False if that takes a fix call."""
        request = self._state.request
        if not request or not remote or remote in (request.commit, *self._state.landings):
            return True
        await self._catch_up()
        onto = await on_unlanded_work(self._step, published=True) or self._run.tip
        moved, request = await run_sync(self._branch.taken_in, request, remote, onto)
        text = f"The work conflicts with what was pushed to its pull request, in {', '.join(moved.conflicts)}"
        findings = (Finding(severity="major", text=text),)
        conflict = Ruled(task=moved.task, node=self._step.name, verdict="revise", findings=findings, forced=True)
        noted = Noted(task=moved.task, text=f"took in {remote[:10]}, which was pushed to its pull request")
        self._announce(request, moved, noted, *([conflict] if moved.conflicts else []))
        return not moved.conflicts

    async def _gate(self, onto: Point) -> Ruling | None:
        if not await integrate.is_approved(self._step):
            return None
        if (ruling := await gate.check(self._step, onto)).result == "green":
            return ruling
        self._run.record(verdict_for(self._state, self._step.name, ruling))
        return None

    async def _publish(self, pull: Pull | None) -> Wait:
        await self._catch_up()
        if not await self._take_in(remote := await self._branch.head()):
            return Wait.OVER
        base = self._base_branch()
        if self._state.request:
            onto = await on_unlanded_work(self._step, published=True)
        else:
            onto = await base_to_build_on(self._step)
        if not onto:
            self._note("its request cannot be rebuilt until one of its dependencies lands")
            return Wait.FOR_A_PERSON
        if not (ruling := await self._gate(onto)):
            return Wait.OVER
        if pull and pull.base != base:  # before the push, since only a push starts the base's checks
            await self._forge.update(pull.number, base=base)
        if not (commit := await self._branch.push(ruling.commit, onto, remote)):
            return Wait.FOR_THE_FORGE
        if commit != remote:
            self._since, self._pushed = time.monotonic(), True
        evidence = ruling.words
        pull = await (self._forge.update(pull.number, body=self._body(evidence)) if pull else self._open(evidence))
        facts = {"commit": commit, "head": self._state.head or "", "onto": onto.commit}
        self._announce(Requested(task=self._step.task, number=pull.number, url=pull.url, **facts))
        return Wait.FOR_THE_FORGE

    def _body(self, evidence: str) -> str:
        return wording.body(self._state, evidence, list(filter(None, self._requests_beneath())))

    async def _open(self, evidence: str) -> Pull:
        title = wording.inert(title_of(self._step) or self._step.task)
        return await self._forge.open(self._branch.name, self._base_branch(), title, self._body(evidence))

    # Checks, comments and the merge

    def _send_back(self, pull: PullDetails) -> bool:
        checks = wording.failed_checks(pull)
        new = {id_: f for id_, f in (checks | wording.comments(pull)).items() if id_ not in self._state.answered}
        if new:
            # What a person asks for cannot loop by itself, so only failed checks use up the rounds.
            fields = {"findings": list(new.values()), "answered": list(new), "forced": checks.keys().isdisjoint(new)}
            self._step.record(Ruled, node=self._step.name, verdict="revise", **fields)
        return bool(new)

    def _wait_a_while(self) -> Wait:
        in_time = time.monotonic() - self._since < self._run.config.limits.gate_seconds
        return Wait.FOR_THE_FORGE if in_time else Wait.FOR_A_PERSON

    async def _await_the_merge(self, pull: PullDetails) -> Wait:
        method, grace = self._settings.merge, GRACE_POLLS * self._settings.poll_seconds
        early = (self._pushed or method != "never") and time.monotonic() - self._since < grace
        if pull.checks == "pending" or (pull.checks == "none" and early):
            return self._wait_a_while()
        if pull.checks == "failed":
            self._note("a check is still red, and its fix round changed nothing: run it again, or comment")
            return Wait.FOR_A_PERSON
        if method == "never" or pull.base != self._base or any(said.kind == "change-request" for said in pull.feedback):
            return Wait.FOR_A_PERSON
        if not pull.may_merge:
            return self._wait_a_while() if pull.mergeability == "unknown" else Wait.FOR_A_PERSON
        async with self._merging:
            await self._catch_up()
            if await self._is_stale(pull):
                return Wait.FOR_THE_FORGE
            if not await self._gate(self._run.tip):
                return Wait.OVER
            if not (refusal := await self._forge.merge(pull.number, pull.head, method)):
                await self._catch_up()
                return Wait.FOR_THE_FORGE
        again = self._said == (text := f"its request was not merged: {refusal}")
        self._note(text)
        return Wait.FOR_A_PERSON if again else Wait.FOR_THE_FORGE

    async def _conclude(self, pull: Pull) -> Wait:
        await self._catch_up()
        if pull.merge_commit and pull.base == self._base:
            if not await run_sync(self._run.clone.git.is_ancestor, pull.merge_commit, self._run.tip.commit):
                return self._wait_a_while()
            return await self._land(pull.merge_commit)
        # The forge closes a stacked request when the branch beneath it is deleted.
        beneath = await run_sync(self._target.fetch_branch, pull.base)
        if pull.state == "closed" and beneath:
            reason = f"its pull request was closed: reopen {pull.url} and retry, or skip the task"
            self._step.record(Parked, node=self._step.name, reason=reason)
            return Wait.OVER
        self._note(f"its request was {pull.state} on {pull.base}, which does not land it")
        if self._requests_beneath():
            return Wait.FOR_A_PERSON
        if carrier := await run_sync(self._commit_that_ticked_it):
            return await self._land(carrier)
        return await self._publish(None)

    def _commit_that_ticked_it(self) -> str | None:
        tip, path = self._run.tip, self._run.config.roadmap
        if not (task := self._run.graph.entry(self._step.task)) or not task.done:
            return None
        line = task.text.splitlines()[0]
        return self._run.clone.git(
            "log", "-1", "--first-parent", "-s", "--format=%H", f"-S{line}", tip.commit, "--", path
        )

    async def _land(self, commit: str) -> Wait:
        state, clone = self._state, self._run.clone
        if state.base and state.head and state.head != self._request.head:
            with_fix = await run_sync(clone.replay, state.base, state.head, commit)
            if with_fix.tree != await run_sync(clone.tree, commit):
                fetch = shlex.join(["git", "fetch", str(clone.sidecar.clone), state.head])
                self._note(f"its request was merged before the last fix reached it. To get that fix: {fetch}")
        self._announce(Landed(task=state.id, commit=commit))
        return Wait.OVER
