"""Turning what a builder left in its worktree into a commit, without what it may not write."""

import os
from collections.abc import Iterable, Sequence

from tfdflow.jobs.secrets import Secrets
from tfdflow.jobs.workspace import Site
from tfdflow.model.calls import Fault
from tfdflow.model.globs import matching
from tfdflow.model.jobs import Job, Outcome
from tfdflow.model.text import one_line


def with_edits(outcome: Outcome, job: Job, site: Site, secrets: Secrets, placeholders: Sequence[str]) -> Outcome:
    if not site.is_the_jobs_own():
        fault = Fault(kind="crash", text="its worktree was deleted, and its edits with it")
        return outcome.model_copy(update={"answer": outcome.answer.model_copy(update={"reply": None, "fault": fault})})
    worktree = site.worktree
    forbidden: list[str] = []
    leaking: list[str] = []

    def mask_new_secrets(path: str) -> bool:
        file = worktree.path / path
        return secrets.found_in(file) and secrets.mask_file(file, worktree.clone.git.read(job.commit, path) or b"")

    def unwanted(changes: dict[str, str]) -> set[str]:
        added = [path for path, change in changes.items() if change == "A"]
        empty = [path for path in set(added).intersection(placeholders) if not (worktree.path / path).lstat().st_size]
        litter = {*empty, *matching(site.furniture, added)}
        outside = changes.keys() - matching(job.scope, changes) - litter if job.scope else set()
        forbidden.extend(sorted({*matching(job.off_limits, changes), *outside}))
        leaking.extend(filter(mask_new_secrets, changes))
        if leaking:
            worktree.restage(leaking)
        return {*forbidden, *litter}

    snapshot = worktree.snapshot(job.commit, job.id.split("/", 1)[1], unwanted)
    deeds = {"dropped its edits to": forbidden, "masked a secret that it wrote to": leaking}
    remarks = [f"{deed} {one_line(', '.join(paths))}" for deed, paths in deeds.items() if paths]
    return outcome.model_copy(
        update={
            "commit": snapshot.commit,
            "changed": as_text(snapshot.changed),
            "dropped": as_text(forbidden),
            "remarks": (*outcome.remarks, *snapshot.remarks, *remarks),
        }
    )


def as_text(paths: Iterable[str]) -> tuple[str, ...]:
    """A file's name need not be UTF-8, and the journal must be."""
    return tuple(os.fsencode(path).decode(errors="replace") for path in paths)
