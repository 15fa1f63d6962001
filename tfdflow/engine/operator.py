"""The operator's commands. Each is an event in the journal, so it works on a live run and on a stopped one."""

from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager
from pathlib import Path
from typing import Literal

import anyio

from tfdflow.engine.ledger import Ledger
from tfdflow.engine.site import open_executor
from tfdflow.jobs.processes import Processes
from tfdflow.model import events
from tfdflow.model.documents import did_you_mean
from tfdflow.model.errors import UserError
from tfdflow.model.state import TaskState
from tfdflow.repo.checkout import Checkout
from tfdflow.repo.clone import Clone
from tfdflow.sidecar import locks
from tfdflow.sidecar.database import OVER, Database
from tfdflow.sidecar.journal import Journal
from tfdflow.sidecar.layout import Sidecar


class Decision:
    """A command on one task of one run."""

    def __init__(self, ledger: Ledger, state: TaskState) -> None:
        self.ledger, self.state = ledger, state

    def record(self, event: events.Event) -> None:
        self.ledger.record(event)
        state, database = self.state, self.ledger.database
        if state.closed and not state.open_jobs:
            self.ledger.claims.release(state.id)
        if not database.is_live(self.ledger.run):
            status = state.closed.how if state.closed and not state.open_jobs else "ready"
            update = "UPDATE tasks SET status = ?, detail = ?, next = '' WHERE run = ? AND id = ?"
            database.rows(update, status, event.describe(), self.ledger.run, state.id)

    def require_at_rest(self) -> None:
        state = self.state
        live = self.ledger.database.is_live(self.ledger.run)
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
        run = self.ledger.run
        return (
            f"Run {run} takes it from here."
            if self.ledger.database.is_live(run)
            else f"Go on with: tfdflow resume --run {run}"
        )


@contextmanager
def deciding(repo: Path, task: str, run: str | None = None) -> Iterator[Decision]:
    """The task's state cannot change between the checks and the event, since both are in one transaction."""
    database = Database(Sidecar.beside(repo))
    query = """SELECT run, status FROM tasks JOIN runs ON run = runs.id
               WHERE tasks.id = ? AND run = coalesce(?, run) ORDER BY started DESC"""
    rows = database.rows(query, task, run)
    if not rows:
        known = [row[0] for row in database.rows("SELECT DISTINCT id FROM tasks")]
        raise UserError(
            f"no run has a task '{task}'{did_you_mean(task, known)}", "See the tasks with `tfdflow status`."
        )
    holder = database.value("SELECT run FROM claims WHERE task = ? AND landed IS NULL", task)
    row = min(rows, key=lambda row: (row["status"] in OVER, row["run"] != holder))
    with database.transaction():
        ledger = Ledger(database, row["run"])
        state = ledger.fold(task)
        assert state
        if state.landed or state.closed:
            over = f"was {state.closed.how}" if state.closed else "has landed"
            raise UserError(
                f"{task} {over} in run {ledger.run}", f"If it is still open, start it with `tfdflow run --task {task}`."
            )
        ledger.states[task] = state
        yield Decision(ledger, state)


def retry(repo: Path, task: str, *, node: str | None = None, note: str = "", run: str | None = None) -> str:
    with deciding(repo, task, run) as decision:
        decision.require_at_rest()
        decision.record(events.Retried(task=task, node=node and decision.node(node), note=note))
    return decision.next


def answer(
    repo: Path,
    task: str,
    *,
    approved: bool,
    node: str | None = None,
    note: str = "",
    fingerprint: str = "",
    run: str | None = None,
) -> str:
    with deciding(repo, task, run) as decision:
        holds = [hold for hold in decision.state.holds.values() if node in (None, hold.node)]
        if len(holds) != 1:
            waiting = ", ".join(decision.state.holds)
            fix = f"Name one of {waiting}." if waiting else "See what waits with `tfdflow notes`."
            raise UserError(f"{task} has {'several approvals' if holds else 'no such approval'} waiting", fix)
        hold = holds[0]
        if (fingerprint or (hold.exact and approved)) and (
            len(fingerprint) < 12 or not hold.fingerprint.startswith(fingerprint)
        ):
            cause = (
                f"{fingerprint} is not the fingerprint of what waits now"
                if fingerprint
                else "this approval needs a fingerprint"
            )
            raise UserError(cause, "Read what waits with `tfdflow notes`, and give the fingerprint shown there.")
        decision.record(
            events.Answered(task=task, node=hold.node, fingerprint=hold.fingerprint, approved=approved, note=note)
        )
    return decision.next


def override(repo: Path, task: str, node: str, why: str, *, run: str | None = None) -> str:
    with deciding(repo, task, run) as decision:
        state = decision.state
        if state.workflow.nodes[decision.node(node)].phase != "review":
            raise UserError(
                f"{node} is no review, and only a review can be overridden", f"Mend the work: `tfdflow open {task}`"
            )
        if node in state.holds or not (state.refusals(node) or (state.parked and state.parked.node == node)):
            raise UserError(f"{node} does not stand in the way of {task}", "See what does with `tfdflow notes`.")
        if not why.strip():
            raise UserError("an override needs a reason", 'Add --why "…".')
        decision.require_at_rest()
        decision.record(events.Overridden(task=task, node=node, why=why))
    return decision.next


def skip(repo: Path, task: str, *, run: str | None = None) -> str:
    """Leave the task, and what needs it, out of the run. Its work stays on its branch."""
    with deciding(repo, task, run) as decision:
        decision.record(events.Closed(task=task, how="skipped", reason="by the operator"))
    return decision.next


def live_runs(database: Database, run: str | None = None) -> list[str]:
    runs = [database.find_run(run)] if run else database.rows("SELECT id FROM runs WHERE state != 'finished'")
    return [row["id"] for row in runs if row and database.is_live(row["id"])]


def tell(repo: Path, order: Literal["pause", "continue", "stop", "stop now"], run: str | None = None) -> list[str]:
    """Give an order to the named run, or to every live one. Returns the runs that were told."""
    database = Database(Sidecar.beside(repo))
    told = live_runs(database, run)
    for name in told:
        Journal(database, name).append(events.OperatorAsked(to=order))
    return told


def stop(repo: Path, *, now: bool, run: str | None = None) -> list[str]:
    """Returns when the runs' coordinators and jobs are gone."""
    database = Database(Sidecar.beside(repo))
    stopped = tell(repo, "stop now" if now else "stop", run)
    for name in stopped:
        locks.is_free(database.sidecar.lock(name), wait=True)
    for row in database.rows("SELECT id FROM runs WHERE state IN ('running', 'paused') AND id = coalesce(?, id)", run):
        if not database.is_live(row["id"]):
            anyio.run(_stop_orphans, Ledger(database, row["id"]), now)
            stopped.append(row["id"])
    return list(dict.fromkeys(stopped))


async def _stop_orphans(ledger: Ledger, now: bool) -> None:
    """A dead coordinator's jobs go on under their guardians. `resume` collects their outcomes and edits."""
    ledger.load()
    jobs = [started.job for state in ledger.states.values() for started in state.open_jobs.values()]
    jobs += [row[0] for row in ledger.database.rows("SELECT job FROM open_gates WHERE run = ?", ledger.run)]
    async with AsyncExitStack() as stack:
        checkout = Checkout(ledger.database.sidecar.repo)
        executor = await open_executor(stack, ledger.charter.config, checkout, Clone.of(checkout), Processes())
        async with anyio.create_task_group() as group:
            for job in jobs:
                group.start_soon(executor.cancel if now else executor.wait, job)
    ledger.record(events.RunChanged(state="stopped", reason="stopped by the operator"))
