"""The operator's commands on a task's branch: `adopt`, `open` and `discard`. None of them needs a journal."""

import posixpath
import shlex
from dataclasses import replace
from pathlib import Path

from tfdflow.engine.branches import TaskBranch, bring_in, put_on_a_branch
from tfdflow.jobs.edits.collect import held_files
from tfdflow.jobs.workspace import copy_files
from tfdflow.launch import preflight
from tfdflow.launch.begin import begin
from tfdflow.launch.prepare import RunRequest, prepare
from tfdflow.model import events
from tfdflow.model.backlog import Followed
from tfdflow.model.documents import did_you_mean
from tfdflow.model.errors import UserError
from tfdflow.model.text import one_line, printable
from tfdflow.recovery.orders import deciding
from tfdflow.recovery.survivors import Record, Survivors, record_of
from tfdflow.repo.checkout import TASK_BRANCHES
from tfdflow.repo.clone import NETWORK_SECONDS
from tfdflow.repo.git import Git
from tfdflow.sidecar.journal import Journal

_CARRY_ON = "Earlier work on this task is in the worktree. Keep what is sound, and finish it."


def adopt(
    repo: Path,
    task: str,
    *,
    branch: str | None = None,
    partial: bool = False,
    note: str = "",
    goal: str | None = None,
    config: Path | None = None,
    run: str | None = None,
) -> str:
    """The branch re-enters at the gate, or with `partial` before the builder. With no run to join, one is made."""
    survivors = Survivors(repo, config)
    record = record_of(survivors.database, task, run)
    chosen = _chosen(survivors, task, branch, record)
    notes = [_CARRY_ON] if partial else []
    if printable(note):
        notes.append(printable(note))
    if record and record.is_open:
        taken = survivors.taking_in(chosen, record, finished=not partial)
        with deciding(repo, task, record.stored.run) as command:
            command.require_at_rest()
            command.claim()
            command.record(*taken, *(events.Retried(task=task, note=text) for text in notes))
        remarks = [event.text for event in taken if isinstance(event, events.Noted)]
        return "\n".join([*remarks, f"Adopted {chosen.name} at {chosen.commit[:10]}. {command.next}"])
    if record and record.state.spec.origin == "goal":
        goal = goal or record.state.spec.text
    backlog = survivors.tip(survivors.config()).backlog
    # A task's own branch goes to that task, wherever it has moved. Any other goes where the operator says.
    now = survivors.task_now(chosen, None) if chosen in survivors.branches else Followed(task)
    if not goal and not (now and now.id in backlog.tasks and not backlog.is_done(now.id)):
        fix = f'Say what its work is for with --goal "…", or drop it with `tfdflow discard {task}`.'
        raise UserError(f"{task} is not an open task of the roadmap", fix)
    request = RunRequest(
        repo, config, tasks=(now.id,) if now and not goal else (), goal=goal, resolved=survivors.config()
    )
    with prepare(request) as prepared:
        if len(prepared.tasks) != 1:
            raise UserError(f"{task} cannot be taken by itself", "\n".join(prepared.notices))
        adopted = replace(chosen, task=prepared.tasks[0].id)
        prepared.beginnings = [
            *survivors.taking_in(adopted, None, finished=not partial, earlier=record),
            *(events.Retried(task=adopted.task, note=text) for text in notes),
            *([events.Reworded(task=adopted.task, difference=now.change)] if now and now.change and not goal else []),
            events.RunChanged(state="stopped", reason=f"made to adopt {chosen.name}"),
        ]
        prepared.notices = preflight.check_launch(prepared.site, prepared.settings)
        begin(prepared)
    return f"Adopted {chosen.name} at {chosen.commit[:10]}. Go on with: tfdflow resume --run {prepared.id}"


def open_task(repo: Path, task: str, *, branch: str | None = None, run: str | None = None) -> tuple[Path, list[str]]:
    """A worktree of the target, so the operator's own git settings apply. Returns it, with what to do there first."""
    survivors = Survivors(repo)
    checkout, record = survivors.checkout, record_of(survivors.database, task, run)
    if not record and not survivors.branches_of(task, record):
        raise _no_branch(survivors, task, None)
    config, sidecar = survivors.config(record), survivors.clone.sidecar
    is_unbuilt = record and record.is_open and record.state.head in (None, record.state.base)
    if is_unbuilt and not branch and not survivors.branches_of(task, record):
        name = f"{TASK_BRANCHES}{task}"  # nothing is built, so the operator begins at the tip
        checkout.move_branch(name, survivors.tip(config).commit, sidecar.clone)
    else:
        name = _chosen(survivors, task, branch, record).name
    worktrees = checkout.worktrees()
    if name in worktrees and worktrees[name].exists():
        return worktrees[name], []
    package = record.stored.settings.project if record else checkout.project_path
    folder = sidecar.opened / posixpath.join(package, task).replace("/", "-")
    if was_open := folder.exists():
        survivors.require_committed(folder)
        Git(folder)("switch", "--quiet", name)
    else:
        # Forced, as git may still list a worktree that went with a deleted sidecar.
        checkout.git("worktree", "add", "--quiet", "--force", str(folder), name)
    if (folder / ".gitmodules").exists():
        Git(folder).attempt("submodule", "update", "--init", "--recursive", seconds=NETWORK_SECONDS)
    if not was_open:  # last, since a submodule cannot be cloned into a folder that holds a file
        copy_files(checkout.root, config.copied, folder)
    commands = [f"cd {shlex.quote(config.folder)} && {line}" if config.folder else line for line in config.setup]
    advice = [f"Set it up with: {line}" for line in commands]
    if record and record.is_open:
        record.stored.record(events.Noted(task=task, text=f"opened {name} in {folder}", by="operator"))
        advice += _give_back(survivors, record, folder)
    return folder, advice


def _give_back(survivors: Survivors, record: Record, folder: Path) -> list[str]:
    """Files that were held back are on no branch. They are written as uncommitted edits, for the operator to mend."""
    clone, advice = survivors.clone, []
    head = bring_in(survivors.checkout, clone, Git(folder)("rev-parse", "HEAD"))
    for held in record.state.held_back:
        if not (found := held_files(clone, held, head)):
            continue
        tree, paths = found
        for path in paths:
            if (folder / path).resolve().is_relative_to(folder.resolve()):
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(clone.git.read(tree, path) or b"")
        advice.append(f"Put there for you to mend and add: {held.why.partition('\n')[0]}")
    return advice


def discard(repo: Path, task: str, *, branch: str | None = None, run: str | None = None) -> str:
    """Delete the task's branches and take it out of its run. The commits stay in the sidecar."""
    survivors = Survivors(repo)
    checkout, record = survivors.checkout, record_of(survivors.database, task, run)
    state = record.state if record and record.is_open else None
    doomed = [each for each in survivors.branches_of(task, record) if branch in (None, each.name)]
    if not doomed and (branch or not state):
        raise _no_branch(survivors, task, branch)
    worktrees = checkout.worktrees()
    for each in doomed:
        if (folder := worktrees.get(each.name)) and not survivors.is_opened(folder):
            fix = "Switch to another branch there, or remove that worktree."
            raise UserError(f"{each.name} is checked out in {folder}", fix)
        survivors.require_committed(folder)
    lines = []
    for each in doomed:
        bring_in(checkout, survivors.clone, each.commit)
        if each.name in worktrees:
            checkout.git("worktree", "remove", "--force", str(worktrees[each.name]))
        if not checkout.delete_branch(each.name, each.commit):
            raise UserError(f"{each.name} has just moved, or git still has it checked out", "See `git worktree list`.")
        undo = ["git", "fetch", str(survivors.clone.sidecar.clone), f"{each.commit}:refs/heads/{each.name}"]
        lines.append(f"Deleted {each.name}. To get it back: {shlex.join(undo)}")
    if record:
        Journal(survivors.database, record.stored.run).append(
            *(events.Noted(task=task, text=line, by="operator") for line in lines)
        )
    others = [each for each in survivors.branches_of(task, record) if each not in doomed]
    if record and state and not others:
        with deciding(repo, task, record.stored.run) as command:
            if command.state.started:
                command.record(events.Closed(task=task, how="discarded", reason="by the operator"))
                lines.append(f"{task} is still open in the roadmap, for a later `tfdflow run` to start afresh.")
            else:  # it only waited for a decision on the branch
                command.record(events.Retried(task=task))
        lines.append(command.next)
    return "\n".join(lines)


def _chosen(survivors: Survivors, task: str, name: str | None, record: Record | None) -> TaskBranch:
    """The named branch, else the one that holds all of the task's work."""
    checkout = survivors.checkout
    if name:
        if not (commit := checkout.git.resolve(name)):
            raise _no_branch(survivors, task, name)
        return TaskBranch(task, name, commit)
    found = survivors.branches_of(task, record)
    if record and record.is_open and (kept := put_on_a_branch(checkout, survivors.clone, record.state)):
        record.stored.record(kept)
        found = [TaskBranch(task, kept.branch, kept.commit), *(each for each in found if each.name != kept.branch)]
    if not found:
        raise _no_branch(survivors, task, None)
    for each in found:
        if all(checkout.git.is_ancestor(other.commit, each.commit) for other in found):
            return each
    names = ", ".join(each.name for each in found)
    raise UserError(
        f"{task} has several branches: {names}", "Compare them with `tfdflow assess`, and add --branch NAME."
    )


def _no_branch(survivors: Survivors, task: str, name: str | None) -> UserError:
    fix = "See the task branches with `tfdflow assess`."
    if name:
        return UserError(f"{task} has no branch '{one_line(name)}'", fix)
    return UserError(f"{task} has no branch{did_you_mean(task, [each.task for each in survivors.branches])}", fix)
