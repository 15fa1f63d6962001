"""Implement: one call per work item, or one fix call for all that was sent back. The host commits."""

from anyio.to_thread import run_sync

from tfdflow.model.errors import UserError
from tfdflow.model.events import HeadMoved
from tfdflow.model.globs import literal, matching
from tfdflow.model.jobs import HeldBack, Outcome
from tfdflow.model.replies import FIX, Built, Finding, WorkItem
from tfdflow.model.state import WHOLE_TASK
from tfdflow.phases.change import change_of
from tfdflow.phases.context import Step
from tfdflow.phases.instructions import Instructions
from tfdflow.phases.prompts import item_text, plan_text, refusals_text
from tfdflow.phases.protection import hosts_own_files
from tfdflow.phases.starting_point import base_to_build_on
from tfdflow.phases.work import finish, run_job
from tfdflow.repo.clone import RENAMED_FOLDER
from tfdflow.repo.git import Git
from tfdflow.sources.registry import source_at

ROADMAP = "$roadmap"
"""Stands for the configured roadmap in a node's `writes`."""


async def perform(step: Step) -> None:
    run, state = step.run, step.state
    async with run.turns[step.task]:
        if step.key not in state.open_jobs:
            await _move_to_the_tip(step)
    outcome = await run_job(step, _instructions(step))
    if outcome.failed and not outcome.answer.fault:
        outcome = outcome.with_fault("crash", f"{outcome.failed}:\n{outcome.excerpt}")
    if not outcome.answer.fault and (problem := await run_sync(_problem, step, outcome.commit)):
        outcome = outcome.with_fault("unreadable", problem)
    blocker = ((outcome.answer.reply or {}).get("blocker") or "").strip()
    blocked = {"verdict": "fail", "findings": [Finding(severity="blocker", text=blocker)]} if blocker else {}
    one_sided = await run_sync(_one_sided, step, outcome.commit) if state.conflicts and not outcome.answer.fault else ()
    async with run.turns[step.task]:
        head = await run_sync(_merged, step, outcome)
        collided = head is None and not outcome.answer.fault
        await finish(step, outcome, head=head, collided=collided, one_sided=one_sided, **blocked)
    if head and not blocked and not state.open_jobs and not state.passed(step.name) and not run.settings.forge_merges:
        run.queue.preview(change_of(step))


async def _move_to_the_tip(step: Step) -> None:
    """Work begins on the newest base, and so does each fix: with markers in the files, where they conflict."""
    state, clone = step.state, step.run.clone
    if state.head and (step.item != FIX or state.conflicts or state.fix_turn):
        return
    step.run.queue.unseat(step.task)
    tip = (await base_to_build_on(step)).commit
    if not state.head or not state.base:
        step.record(HeadMoved, base=tip, head=tip)
    elif tip != state.base:
        old = state.head
        merge = await run_sync(clone.replay, state.base, old, tip)
        head = await run_sync(lambda: clone.commit(merge.tree, old, tip, message="Take in the new base"))
        step.record(HeadMoved, base=tip, head=head, conflicts=merge.conflicts)


def _instructions(step: Step) -> Instructions:
    run, state = step.run, step.state
    data = {"plan": plan_text(state.plan)}
    directions = []
    if run.config.gates:
        directions.append(f"The host will gate your work with: {'; '.join(run.config.gates)}")
    if step.item == FIX:
        directions.append(
            "The work is built and was sent back. Mend every finding at its cause, and change nothing else."
        )
        data["findings"] = refusals_text(state, step.name)
        if not state.owners:  # what one owner may not write, another may
            data["earlier edits that were dropped, as off limits or in a submodule"] = "\n".join(sorted(state.dropped))
    elif isinstance(item := state.subjects(step.name).get(step.item), WorkItem) and item is not WHOLE_TASK:
        directions.append("Build only your work item. Other calls build the rest of the plan, perhaps at this moment.")
        data["your work item"] = item_text(item)
        data["gate output on the unfinished work"] = run.queue.state.early_failures.get(step.task, "")
    if conflicts := _own_conflicts(step):
        directions.append(
            "Other work has landed. Settle each conflict so that both sides' intent is kept, and remove the markers."
        )
        data["files in conflict"] = "\n".join(conflicts)
        if merge := state.conflicted_at:
            directions.append(
                "A file that is binary, or that one side deleted or renamed, has no markers and holds one side only. "
                f"Yours is in the commit {merge}^1, and what landed in {merge}^2."
            )
    off_limits = hosts_own_files(run.settings)
    if scope := _scope(step):
        directions.append(f"You may change only these paths, from the repository's root: {', '.join(scope)}")
    if ROADMAP in step.node.writes:
        off_limits = tuple(glob for glob in off_limits if glob != literal(run.config.roadmap))
    assert state.head
    held_back = _held_back_for(step, scope)
    return Instructions(state.head, Built, directions, data, off_limits=off_limits, scope=scope, held_back=held_back)


def _held_back_for(step: Step, scope: tuple[str, ...]) -> tuple[HeldBack, ...]:
    """What it may write, and no parallel item has been given."""
    jobs = step.state.open_jobs
    if step.key in jobs:
        return jobs[step.key].held_back
    given = {held for started in jobs.values() for held in started.held_back}
    free = [held for held in step.state.held_back if held not in given]
    return tuple(held for held in free if not scope or len(matching(scope, held.paths)) == len(held.paths))


def _scope(step: Step) -> tuple[str, ...]:
    """An owner has its work item's scope or, for a fix, those of all its items."""
    state = step.state
    if owner := state.owner_of(step.item):
        own = [item for item in state.work_items if state.owners[item.id] == owner and step.item in (FIX, item.id)]
        return tuple(glob for item in own for glob in item.writes)
    return tuple(literal(step.run.config.roadmap) if glob == ROADMAP else glob for glob in step.node.writes)


def _own_conflicts(step: Step) -> list[str]:
    scope, conflicts = _scope(step), step.state.conflicts
    return matching(scope, conflicts) if scope else list(conflicts)


def _problem(step: Step, commit: str) -> str | None:
    """What the host can see for itself is wrong with a builder's work."""
    git = step.run.clone.git
    given_back = [path for held in step.state.open_jobs[step.key].held_back for path in held.paths]
    if marked := _with_markers(git, commit, [*_own_conflicts(step), *given_back]):
        return f"conflict markers remain in {', '.join(marked)}"
    if missing := [path for path in step.node.produces if not git.read(commit, path)]:
        return f"missing or empty: {', '.join(missing)}"
    return _roadmap_problem(step, commit) if step.node.check == "roadmap" else None


def _with_markers(git: Git, commit: str, paths: list[str]) -> list[str]:
    if not paths:
        return []
    search = ("grep", "-z", "-lE", "^(<{7}|>{7}) [0-9a-f]{40}", commit)
    found = git.ask(*search, "--", *(f":(literal){path}" for path in paths)) or ""
    return [name.removeprefix(f"{commit}:") for name in found.split("\0")[:-1]]


def _one_sided(step: Step, commit: str) -> list[str]:
    """Where there were no markers to remove, a file that is untouched or is just the task's own has lost a side."""
    clone, merge, conflicts = step.run.clone, step.state.conflicted_at, _own_conflicts(step)
    if not merge:
        return []
    since_the_merge, since_its_own = clone.changes(merge, commit), clone.changes(f"{merge}^1", commit)
    marked = _with_markers(clone.git, merge, conflicts)

    def is_one_sided(path: str) -> bool:
        if path == RENAMED_FOLDER:
            return not since_the_merge
        return path not in since_the_merge or (path not in since_its_own and since_the_merge[path] != "D")

    return [path for path in conflicts if path not in marked and is_one_sided(path)]


def _roadmap_problem(step: Step, commit: str) -> str | None:
    """Only the host ticks, so an agent may add to a roadmap and reword it, and no more."""
    git, path = step.run.clone.git, step.run.config.roadmap
    try:
        old = source_at(path).read(lambda file: git.read(step.state.base or commit, file) or b"")
        new = source_at(path).read(lambda file: git.read(commit, file) or b"")
    except UserError as error:
        return error.cause
    problems = [f"{path}:{problem.line}: {problem.text}" for problem in new.problems]
    problems += [f"{path}: the task {task} is gone: put it back" for task in old.tasks if task not in new.tasks]
    for task in new.tasks.values():
        if task.done != (task.id in old.tasks and old.is_done(task.id)):
            problems.append(f"{path}:{task.line}: only the host changes a tick: put that of {task.id} back")
    return "\n".join(problems) or (None if new.ready else f"{path} has no task that is ready to build")


def _merged(step: Step, outcome: Outcome) -> str | None:
    """The task's head with this job's edits in it, or None if a parallel item's are in the way."""
    clone, head, began = step.run.clone, step.state.head, step.state.open_jobs[step.key].commit
    assert head
    if began in (head, outcome.commit):
        return outcome.commit if began == head else head
    merge = clone.merge(head, outcome.commit)
    return None if merge.conflicts else clone.commit(merge.tree, head, outcome.commit, message=f"Join {step.item}")
