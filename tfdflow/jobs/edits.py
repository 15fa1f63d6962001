"""Turning what a builder left in its worktree into a commit, without what it may not write."""

import os
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace

from tfdflow.jobs.secrets import Secrets
from tfdflow.jobs.workspace import Site
from tfdflow.model.calls import Fault
from tfdflow.model.globs import literal, matching
from tfdflow.model.jobs import Job, Outcome
from tfdflow.model.text import one_line
from tfdflow.repo.rescue import Patch
from tfdflow.repo.worktree import Worktree


def with_edits(outcome: Outcome, job: Job, site: Site, secrets: Secrets, placeholders: Sequence[str]) -> Outcome:
    if not site.is_the_jobs_own():
        fault = Fault(kind="crash", text="its worktree was deleted, and its edits with it")
        return outcome.model_copy(update={"answer": outcome.answer.model_copy(update={"reply": None, "fault": fault})})
    worktree, furniture = site.worktree, site.furniture
    forbidden: list[str] = []
    leaking: list[str] = []

    def mask_new_secrets(path: str) -> bool:
        file = worktree.path / path
        return secrets.found_in(file) and secrets.mask_file(file, worktree.clone.git.read(job.commit, path) or b"")

    def unwanted(changes: dict[str, str]) -> set[str]:
        added = [path for path, change in changes.items() if change == "A"]
        empty = [path for path in set(added).intersection(placeholders) if not (worktree.path / path).lstat().st_size]
        litter = {*empty, *matching([*map(literal, furniture)], added)}
        outside = changes.keys() - matching(job.scope, changes) - litter if job.scope else set()
        forbidden.extend(sorted({*matching(job.off_limits, changes), *outside}))
        leaking.extend(filter(mask_new_secrets, sorted(changes.keys() - litter)))
        if leaking:
            worktree.restage(leaking)
        return {*forbidden, *litter}

    # An agent may be cut off between `git stash` and `git stash pop`, and the next attempt carries on from its edits.
    stashed = list(worktree.unstash(furniture, restore=bool(outcome.answer.fault)))
    title = job.id.split("/", 1)[1]
    snapshot = worktree.snapshot(job.commit, title, furniture, unwanted)
    deeds = {"dropped its edits to": forbidden, "masked a secret that it wrote to": leaking}
    remarks = [f"{deed} {one_line(', '.join(paths))}" for deed, paths in deeds.items() if paths]
    remarks += [_rescue(patch, worktree, title, secrets) for patch in (*stashed, *snapshot.left_over)]
    return outcome.model_copy(
        update={
            "commit": snapshot.commit,
            "changed": as_text(snapshot.changed),
            "dropped": as_text([*forbidden, *(patch.submodule for patch in snapshot.left_over)]),
            "remarks": (*outcome.remarks, *snapshot.remarks, *remarks),
        }
    )


def _rescue(patch: Patch, worktree: Worktree, title: str, secrets: Secrets) -> str:
    file = replace(patch, text=secrets.mask_patch(patch.text)).save(worktree.clone.sidecar.rescued, title)
    place = f"the submodule {one_line(patch.submodule)}" if patch.submodule else "the agent's stash"
    return f"edits left in {place} cannot land. To have them in your checkout: git apply {shlex.quote(str(file))}"


def as_text(paths: Iterable[str]) -> tuple[str, ...]:
    """A file's name need not be UTF-8, and the journal must be."""
    return tuple(os.fsencode(path).decode(errors="replace") for path in paths)
