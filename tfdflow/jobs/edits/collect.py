"""Turning what a builder left in its worktree into a commit, without what it may not write."""

import os
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from tfdflow.jobs.edits.leaks import ALLOW
from tfdflow.jobs.edits.screening import Screening
from tfdflow.jobs.secrets import Secrets
from tfdflow.jobs.workspace import JobWorkspace
from tfdflow.model.jobs import HeldBack, Job, Outcome
from tfdflow.model.replies import FIX
from tfdflow.model.text import one_line
from tfdflow.repo import elsewhere
from tfdflow.repo.clone import Clone
from tfdflow.repo.rescue import Patch, patch_options
from tfdflow.repo.worktree import Worktree

_LISTED = 20
_IF_IT_BELONGS = "If they are part of the work, make them in this worktree's own files. Only those are committed."
_WITHOUT_THE_SECRET = (
    "Take the secret out, and read it from the environment or use a placeholder. If the file lacks your edits, make "
    f"them again. A key that is made up may stay, with the comment `{ALLOW}` on its line."
)


def held_files(clone: Clone, held: HeldBack, onto: str) -> tuple[str, list[str]] | None:
    """The tree of `onto` with the files that were held back, and their paths. None if another machine has them."""
    if not clone.git.resolve(held.commit):
        return None
    before = f"{held.commit}^"
    return clone.replay(before, held.commit, onto).tree, list(clone.changes(before, held.commit))


def put_back(job: Job, worktree: Worktree) -> None:
    """Give a builder the files that were held back from the task's commits, so that it can mend them."""
    for held in job.held_back:
        if found := held_files(worktree.clone, held, job.commit):
            tree, paths = found
            worktree.git.on_paths(paths, "restore", "--worktree", f"--source={tree}")


def with_edits(
    outcome: Outcome, job: Job, workspace: JobWorkspace, secrets: Secrets, placeholders: Sequence[str]
) -> Outcome:
    if not workspace.is_the_jobs_own():
        return outcome.with_fault("crash", "its worktree was deleted, and its edits with it")
    worktree = workspace.worktree
    title = job.id.split("/", 1)[1]
    screening = Screening(job, workspace, secrets, placeholders)
    # An agent may be cut off between `git stash` and `git stash pop`, and the next attempt carries on from its edits.
    stashed = list(worktree.unstash(workspace.setup_files, restore=bool(outcome.answer.fault)))
    tips = elsewhere.tips(worktree)
    snapshot = worktree.snapshot(job.commit, title, workspace.setup_files, screening.unwanted)
    left_out = _LeftOut(worktree, title, secrets, list(snapshot.remarks))

    left_out.note("dropped its edits to", screening.forbidden)
    left_out.note("left out what a tool made, which belongs in .gitignore:", screening.tool_output)
    for path, why in (screening.refused | dict.fromkeys(snapshot.refused, "git refuses to commit it")).items():
        left_out.send_back(f"{one_line(path)} was not committed: {why}", "Do without it.")
    for patch in snapshot.left_over:
        left_out.remarks.append(left_out.rescue(patch, f"the submodule {one_line(patch.submodule)}"))
    for patch in stashed:
        left_out.send_back(left_out.rescue(patch, "the agent's stash"), _IF_IT_BELONGS)
    for place, (since, tip) in elsewhere.unmerged(worktree, tips, job.commit, snapshot.commit).items():
        patch = Patch(worktree.git.raw("diff-tree", *patch_options(""), since, tip))
        left_out.send_back(left_out.rescue(patch, place), f"See them with `git diff {since} {tip}`. {_IF_IT_BELONGS}")
    for path, why in screening.leaking.items():
        left_out.hold_back([path], f"{one_line(path)} was not committed: {why}", _WITHOUT_THE_SECRET)
    _hold_back_ignored(screening.ignored_source(), job, left_out)

    submodules = [patch.submodule for patch in snapshot.left_over]
    return outcome.model_copy(
        update={
            "commit": snapshot.commit,
            "changed": as_text(snapshot.changed),
            "dropped": as_text([*screening.forbidden, *screening.tool_output[:_LISTED], *submodules]),
            "remarks": (*outcome.remarks, *left_out.remarks),
            "objections": tuple(left_out.objections),
            "held_back": tuple(left_out.held_back),
        }
    )


def _hold_back_ignored(paths: list[str], job: Job, left_out: _LeftOut) -> None:
    """A builder is told once about ignored source files. If its fix leaves them ignored, we take that as intended."""
    told = set()
    if job.variables.get("TFDFLOW_ITEM") == FIX:
        told = {path for held in job.held_back for path in held.paths}
    left_out.note("left out, as git still ignores it:", [path for path in paths if path in told])
    if new := [path for path in paths if path not in told]:
        problem = f"an ignore rule keeps {one_line(', '.join(new), 2000)} out of the commit"
        left_out.hold_back(new, problem, "If that is part of the work, change .gitignore so that git takes it.")


@dataclass
class _LeftOut:
    """What was not committed. The operator is told of all of it, and the builder of what it can fix."""

    worktree: Worktree
    title: str
    secrets: Secrets
    remarks: list[str]
    objections: list[str] = field(default_factory=list)
    held_back: list[HeldBack] = field(default_factory=list)

    def note(self, what_happened: str, paths: list[str]) -> None:
        if paths:
            self.remarks.append(f"{what_happened} {one_line(', '.join(paths))}")

    def send_back(self, problem: str, advice: str) -> None:
        self.remarks.append(problem)
        self.objections.append(f"{problem}\n{advice}")

    def hold_back(self, paths: list[str], problem: str, advice: str) -> None:
        self.remarks.append(problem)
        commit = self.worktree.set_aside(paths)
        self.held_back.append(HeldBack(commit=commit, paths=as_text(paths), why=f"{problem}\n{advice}"))

    def rescue(self, patch: Patch, place: str) -> str:
        masked = replace(patch, text=self.secrets.mask_patch(patch.text))
        file = masked.save(self.worktree.clone.sidecar.rescued, self.title)
        return f"edits left in {place} cannot land. To have them in your checkout: git apply {shlex.quote(str(file))}"


def as_text(paths: Iterable[str]) -> tuple[str, ...]:
    """A file's name need not be UTF-8, and the journal must be."""
    return tuple(os.fsencode(path).decode(errors="replace") for path in paths)
