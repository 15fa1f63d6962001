"""What the buttons do: the operations of the command line."""

import subprocess
import sys
from typing import Literal

from tfdflow.model.base import Declared
from tfdflow.model.errors import UserError
from tfdflow.model.text import printable
from tfdflow.recovery import orders
from tfdflow.sidecar.database import Database
from tfdflow.views.notes import add_note

_CONFIRMATIONS = {
    "pause": "Pausing. Jobs under way finish, and no new call starts.",
    "stop": "Stopping once the jobs under way have finished.",
    "stop now": "Ending the jobs now. Their edits are kept.",
}


class Action(Declared):
    verb: Literal["approve", "reject", "retry", "skip", "pause", "stop", "stop now", "resume", "note"]
    task: str = ""
    node: str | None = None
    fingerprint: str = ""
    """The fingerprint of what the page showed, so that a stale page cannot approve something newer."""
    note: str = ""


def perform(database: Database, run: str, action: Action) -> str:
    """Returns what to tell the operator."""
    repo = database.sidecar.repo
    task = action.task
    note = printable(action.note).strip()
    match action.verb:
        case "approve" | "reject":
            if not action.fingerprint:
                raise UserError("an answer needs the fingerprint of what waits", "Reload the page.")
            approved = action.verb == "approve"
            advice = orders.answer(
                repo, task, approved=approved, node=action.node, note=note, fingerprint=action.fingerprint, run=run
            )
            return f"{'Approved' if approved else 'Rejected'} {task}. {advice}"
        case "retry":
            return f"Retrying {task}. {orders.retry(repo, task, note=note, run=run)}"
        case "skip":
            return f"Skipped {task}. {orders.skip(repo, task, run=run)}"
        case "note":
            add_note(database, run, note)
            return "Noted."
        case "resume":
            return _resume(database, run)
        case order:
            if not orders.tell(repo, order, run):
                raise UserError(f"run {run} is not going", "Reload the page.")
            return _CONFIRMATIONS[order]


def _resume(database: Database, run: str) -> str:
    """In a process of its own, since a run must outlive the dashboard."""
    argv = [sys.executable, "-P", "-m", "tfdflow", "resume", str(database.sidecar.repo), "--run", run, "--detach"]
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise UserError(done.stderr.strip().removeprefix("error: "))
    return done.stdout.strip()
