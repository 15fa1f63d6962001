"""One task in full: where it is in its workflow, its plan, its diff, and what reviewers and gates said."""

from functools import lru_cache
from pathlib import Path

from tfdflow.model.errors import UserError
from tfdflow.model.state import TaskState
from tfdflow.model.text import printable
from tfdflow.repo.git import Git, GitError
from tfdflow.rules.next_steps import next_steps
from tfdflow.sidecar import event_rows
from tfdflow.sidecar.files import tail
from tfdflow.sidecar.stored_run import StoredRun
from tfdflow.views.facts import Facts
from tfdflow.views.history import NOT_ENDED
from tfdflow.views.logs import output_files, recent_activity
from tfdflow.views.run_view import RunView
from tfdflow.views.runs import worker_of

MAX_DIFF_LINES = 3000
MAX_DIFF_FILES = 100
MAX_LINE_LENGTH = 1000
OUTPUT_BYTES = 200_000
_LINE_KINDS = {"+": "added", "-": "removed", "@": "hunk"}


class TaskView:
    def __init__(self, run: RunView, stored: StoredRun, task: str) -> None:
        if task not in run.tasks or not (state := stored.fold(task)):
            raise UserError(f"run {run.id} has no task '{task}'", "See its tasks with `tfdflow status`.")
        self._run = run
        self._sidecar = run.database.sidecar
        self.id = task
        self.state = state
        self.facts = run.tasks[task]
        self.history = run.history.tasks[task]

    @property
    def needed_by(self) -> list[str]:
        return [name for name, other in self._run.tasks.items() if self.id in other["needs"]]

    @property
    def nodes(self) -> list[Facts]:
        return node_facts(self.state)

    @property
    def diff(self) -> list[Facts]:
        return diff_facts(self._sidecar.clone, self.state)

    @property
    def activity(self) -> list[Facts]:
        """What each job that is under way said last."""
        return [
            {"job": job, "worker": worker_of(self._sidecar, job.id), "lines": recent_activity(self._sidecar, job.id)}
            for job in (*self.history.jobs, *self.history.gates)
            if job.end == NOT_ENDED
        ]

    @property
    def gate_output(self) -> str:
        """What the gates last said of this task. The journal has it even if they ran elsewhere, or were cached."""
        gates = {name for name, node in self.state.workflow.nodes.items() if node.phase in ("gate", "integrate")}
        for row in reversed(event_rows.of_task(self._run.database, self._run.id, self.id, "Ruled")):
            ruled = row.fields()
            said: str = ruled.get("evidence") or "\n".join(finding["text"] for finding in ruled.get("findings", ()))
            if ruled["node"] in gates and said:
                return said
        return ""


def job_facts(run: RunView, name: str) -> Facts:
    """A job of the run, with the end of each of its outputs."""
    if not (job := next((job for job in run.history.jobs() if job.id == name), None)):
        raise UserError(f"there is no job '{name}'", "A task's page lists its jobs.")
    files = [
        {"name": file.name, "text": text, "cut": file.stat().st_size > OUTPUT_BYTES}
        for file in output_files(run.database.sidecar, name)
        if (text := tail(file, OUTPUT_BYTES))
    ]
    return {"span": run.timeline.of_job(job), "files": files}


def node_facts(state: TaskState) -> list[Facts]:
    """Each node of the task's workflow, with one of the statuses that a task can have."""
    due = {name for name, _ in next_steps(state)}

    def status(name: str) -> str:
        if state.parked and state.parked.node == name:
            return "parked"
        if name in state.holds:
            return "approval"
        if any(node == name for node, _ in state.open_jobs):
            return "working"
        if not state.applies(name):
            return "skipped"
        if state.refusals(name):
            return "refused"
        if name in due:
            return {"gate": "gating", "integrate": "landing"}.get(state.workflow.nodes[name].phase, "waiting")
        return "passed" if state.results[name] and state.passed(name) else "waiting"

    return [{"name": name, "status": status(name), "rounds": state.rounds[name]} for name in state.workflow.order]


def diff_facts(clone: Path, state: TaskState) -> list[Facts]:
    """The commit that landed, or else the work so far. A file past the page's limits has no `lines`."""
    old = f"{state.landed}^" if state.landed else state.base
    new = state.landed or state.head
    if not (old and new and clone.exists()):
        return []
    try:
        return _diff(clone, old, new)
    except GitError:  # `tfdflow gc` has removed the commits
        return []


@lru_cache(maxsize=16)
def _diff(clone: Path, old: str, new: str) -> list[Facts]:
    git = Git(clone, [("core.bigFileThreshold", "1m")], GIT_DIR=str(clone), GIT_LITERAL_PATHSPECS="1")
    files: list[Facts] = []
    room = MAX_DIFF_LINES
    for entry in git.fields("diff-tree", "-r", "-z", "--numstat", old, new):
        added, removed, path = entry.split("\t", 2)
        file: Facts = {"path": path, "added": added, "removed": removed, "lines": []}
        is_text = added != "-"  # git counts no lines in a binary or very large file
        if is_text and (size := int(added) + int(removed)) <= room and len(files) < MAX_DIFF_FILES:
            room -= size
            patch = git.raw("diff-tree", "-p", old, new, "--", path).decode(errors="replace")
            file["lines"] = diff_lines(patch[patch.find("\n@@") :])
        files.append(file)
    return files


def diff_lines(patch: str) -> list[tuple[str, str]]:
    """Each line with its kind. Whoever approves reads this, so nothing is dropped from a line without a sign."""
    lines = []
    for line in patch.replace("\r\n", "\n").split("\n"):
        if not line:
            continue
        shown = _spelt_out(line[:MAX_LINE_LENGTH])
        if len(line) > MAX_LINE_LENGTH:
            shown += " … (cut)"
        lines.append((_LINE_KINDS.get(line[0], ""), shown))
    return lines


def _spelt_out(line: str) -> str:
    """With the code of each character that cannot be shown, such as one that reverses the text after it."""
    if printable(line) == line:
        return line
    return "".join(printable(each) or f"<U+{ord(each):04X}>" for each in line)
