"""The operator's commands. Each is an event in the journal, so it works on a live run and on a stopped one."""

import time
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, contextmanager
from pathlib import Path
from typing import Literal

import anyio

from tfdflow.engine.branches import put_on_a_branch
from tfdflow.engine.open_jobs import open_jobs
from tfdflow.engine.site import open_executor
from tfdflow.jobs.processes import Processes
from tfdflow.model import events
from tfdflow.model.documents import did_you_mean
from tfdflow.model.errors import UserError
from tfdflow.model.state import TaskState
from tfdflow.model.text import one_line, printable
from tfdflow.recovery.survivors import Survivors, record_of
from tfdflow.repo.checkout import Checkout
from tfdflow.repo.clone import Clone
from tfdflow.sidecar import journal, locks, runs, tasks
from tfdflow.sidecar.database import Database
from tfdflow.sidecar.journal import Journal
from tfdflow.sidecar.stored_run import StoredRun


class TaskCommand:
    """A command on one task of one run."""

    def __init__(self, stored: StoredRun, state: TaskState) -> None:
        self.stored, self.state = stored, state

    def record(self, *news: events.Event) -> None:
        self.stored.record(*news)
        state, database = self.state, self.stored.database
        if state.closed and not state.open_jobs:
            self.stored.claims.release(state.id)
        if not database.is_live(self.stored.run):
            waits = "approval" if state.holds else "ready"
            status = state.closed.how if state.closed and not state.open_jobs else waits
            tasks.set_status(database, self.stored.run, state.id, status=status, detail=one_line(news[-1].describe()))

    def claim(self) -> None:
        if self.state.spec.is_listed and not self.stored.claims.take(self.state.id, time.time()):
            other = self.stored.claims.of_others().get(self.state.id)
            raise UserError(f"run {other} has {self.state.id}", f"Add --run {other}")

    def require_at_rest(self) -> None:
        state = self.state
        live = self.stored.database.is_live(self.stored.run)
        if state.open_jobs or (live and not state.parked and not state.holds and state.started):
            fix = "Wait for it, or `tfdflow stop` first." if live else "Let `tfdflow resume` collect its jobs first."
            raise UserError(f"{state.id} is at work", fix)

    def node(self, name: str) -> str:
        nodes = list(self.state.workflow.nodes)
        if name not in nodes:
            raise UserError(
                f"there is no node '{name}'{did_you_mean(name, nodes)}", f"The nodes are {', '.join(nodes)}."
            )
        return name

    @property
    def next(self) -> str:
        """What the operator should know about what happens now."""
        run = self.stored.run
        return (
            f"Run {run} takes it from here."
            if self.stored.database.is_live(run)
            else f"Go on with: tfdflow resume --run {run}"
        )


@contextmanager
def deciding(repo: Path, task: str, run: str | None = None) -> Iterator[TaskCommand]:
    """The task's state cannot change between the checks and the event, since both are in one transaction."""
    database = Database.of(repo)
    with database.transaction():
        if not (record := record_of(database, task, run)):
            known = tasks.all_ids(database)
            raise UserError(
                f"no run has a task '{task}'{did_you_mean(task, known)}", "See the tasks with `tfdflow status`."
            )
        if not record.is_open:
            over = f"was {record.state.closed.how}" if record.state.closed else "has landed"
            fix = f"If it is still open, start it with `tfdflow run --task {task}`."
            raise UserError(f"{task} {over} in run {record.stored.run}", fix)
        yield TaskCommand(record.stored, record.state)


def _commits_by_hand(repo: Path, task: str, run: str | None) -> list[events.Event]:
    """The events that take in what the operator has committed on the task's branch. It may fetch, so it comes first."""
    survivors = Survivors(repo)
    record = record_of(survivors.database, task, run)
    branch = survivors.added_by_hand(record) if record and record.is_open else None
    return survivors.taking_in(branch, record, finished=False) if branch else []


def _refuse_to_pass_over_commits(repo: Path, task: str, run: str | None) -> None:
    if _commits_by_hand(repo, task, run):
        fix = f"Take them in with `tfdflow adopt {task}`, which has the work gated and reviewed again."
        raise UserError(f"the branch of {task} has commits that its run has not seen", fix)


def retry(repo: Path, task: str, *, node: str | None = None, note: str = "", run: str | None = None) -> str:
    taken = _commits_by_hand(repo, task, run)
    with deciding(repo, task, run) as command:
        command.require_at_rest()
        command.record(*taken, events.Retried(task=task, node=node and command.node(node), note=printable(note)))
    return f"Your commits on its branch are taken in. {command.next}" if taken else command.next


def answer(
    repo: Path,
    task: str,
    *,
    approved: bool,
    node: str | None = None,
    note: str = "",
    fingerprint: str | None = None,
    run: str | None = None,
) -> str:
    _refuse_to_pass_over_commits(repo, task, run)
    with deciding(repo, task, run) as command:
        holds = [hold for hold in command.state.holds.values() if node in (None, hold.node)]
        if len(holds) != 1:
            waiting = ", ".join(command.state.holds)
            fix = f"Name one of {waiting}." if waiting else "See what waits with `tfdflow notes`."
            raise UserError(f"{task} has {'several approvals' if holds else 'no such approval'} waiting", fix)
        hold = holds[0]
        if fingerprint is None:
            is_refused, cause = hold.exact and approved, "this approval needs a fingerprint"
        else:
            is_too_short = len(fingerprint) < min(12, len(hold.fingerprint))
            is_refused = is_too_short or not hold.fingerprint.startswith(fingerprint)
            cause = f"'{one_line(fingerprint)}' is not the fingerprint of what waits now"
        if is_refused:
            raise UserError(cause, "Read what waits with `tfdflow notes`, and give the fingerprint shown there.")
        command.record(
            events.Answered(
                task=task, node=hold.node, fingerprint=hold.fingerprint, approved=approved, note=printable(note)
            )
        )
    return command.next


def override(repo: Path, task: str, node: str, why: str, *, run: str | None = None) -> str:
    _refuse_to_pass_over_commits(repo, task, run)
    with deciding(repo, task, run) as command:
        state = command.state
        if state.workflow.nodes[command.node(node)].phase != "review":
            raise UserError(
                f"{node} is no review, and only a review can be overridden", f"Mend the work: `tfdflow open {task}`"
            )
        if node in state.holds or not (state.refusals(node) or (state.parked and state.parked.node == node)):
            raise UserError(f"{node} does not stand in the way of {task}", "See what does with `tfdflow notes`.")
        if not why.strip():
            raise UserError("an override needs a reason", 'Add --why "…".')
        command.require_at_rest()
        command.record(events.Overridden(task=task, node=node, why=printable(why)))
    return command.next


def skip(repo: Path, task: str, *, run: str | None = None) -> str:
    """Leave the task, and what needs it, out of the run. Its work stays on its branch."""
    with deciding(repo, task, run) as command:
        command.record(events.Closed(task=task, how="skipped", reason="by the operator"))
    checkout = Checkout(repo)
    # A job under way has edits still to come, so then its coordinator makes the branch.
    if not command.state.open_jobs and (kept := put_on_a_branch(checkout, Clone.of(checkout), command.state)):
        command.stored.record(kept)
    return command.next


def live_runs(database: Database, run: str | None = None) -> list[str]:
    return [each.id for each in _runs_meant(database, run) if database.is_live(each.id)]


def _runs_meant(database: Database, run: str | None) -> list[runs.RunRow]:
    """The named run, else every unfinished one of the package in hand."""
    if run:
        return [runs.named(database, run)]
    return [each for each in runs.unfinished(database) if database.is_in_view(each.id)]


def tell(repo: Path, order: Literal["pause", "continue", "stop", "stop now"], run: str | None = None) -> list[str]:
    """Give an order to the named run, or to every live one. Returns the runs that were told."""
    database = Database.of(repo)
    told = live_runs(database, run)
    for name in told:
        Journal(database, name).append(events.OperatorAsked(to=order))
    return told


def stop(repo: Path, *, now: bool, warn: Callable[[str], None], run: str | None = None) -> list[str]:
    """Returns when the runs' coordinators are gone, and their jobs, except those that it warns of."""
    database = Database.of(repo)
    before = journal.end(database)
    stopped = tell(repo, "stop now" if now else "stop", run)
    for name in stopped:
        locks.is_free(database.sidecar.lock(name), wait=True)
    for row in _runs_meant(database, run):
        if row.state in ("running", "paused") and not database.is_live(row.id):
            anyio.run(_stop_orphans, StoredRun(database, row.id), now)
            stopped.append(row.id)
    for note in journal.run_notes_since(database, before):
        warn(note)
    return list(dict.fromkeys(stopped))


async def _stop_orphans(stored: StoredRun, now: bool) -> None:
    """A dead coordinator's jobs go on under their guardians. `resume` collects their outcomes and edits."""
    stored.load()

    def note(text: str) -> None:
        stored.record(events.Noted(text=text))

    async with AsyncExitStack() as stack:
        checkout = Checkout(stored.database.sidecar.repo)
        config, clone = stored.settings.config, Clone.of(checkout)
        executor = await open_executor(stack, config, checkout, clone, Processes(), note)
        async with anyio.create_task_group() as group:
            for job in open_jobs(stored):
                group.start_soon(executor.cancel if now else executor.wait, job)
    stored.record(events.RunChanged(state="stopped", reason="stopped by the operator"))
