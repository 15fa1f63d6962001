"""The remote branch behind a task's pull request.

While it holds only the host's own commit, each push replaces that commit, which keeps the request at one. Once anyone
else has pushed to it, their edits become part of the task's work, and the host only adds commits on top.
"""

from anyio.to_thread import run_sync

from tfdflow.landing.targets import RequestTarget, remote_error
from tfdflow.model.changes import Point
from tfdflow.model.events import HeadMoved, Landing, Requested
from tfdflow.phases.context import Step


def branch_name(run: str, task: str) -> str:
    """With the run in it, since task ids recur between roadmaps and whatever is found there must be this task's."""
    return f"tfdflow/pr/{run}/{task}"


class Branch:
    def __init__(self, step: Step, target: RequestTarget) -> None:
        self._step, self._target, self._clone = step, target, step.run.clone
        self.name = branch_name(step.run.id, step.task)

    async def head(self) -> str | None:
        return await run_sync(self._target.fetch_branch, self.name)

    async def push(self, gated: str, onto: Point, remote: str | None) -> str | None:
        """Put the tree of `gated` on the branch. Returns the new head, or None if the branch has left `remote`."""
        step, state, clone = self._step, self._step.state, self._clone
        if state.base and state.head and state.base != onto.commit:
            # The work stands where its request does, so that what others push to the request applies to it.
            merge, parents = (
                await run_sync(clone.replay, state.base, state.head, onto.commit),
                (state.head, onto.commit),
            )
            head = await run_sync(lambda: clone.commit(merge.tree, *parents, message="Take in the new base"))
            step.record(HeadMoved, base=onto.commit, head=head)
        is_ours = remote is None or remote in state.landings
        commit = await run_sync(self._next_commit, gated, onto.commit, remote, is_ours)
        if commit == remote:
            return commit
        if is_ours:
            step.record(Landing, commit=commit)  # first, so that it is known for the host's after a crash
        if not (refusal := await run_sync(self._target.push, commit, self.name, remote or "")):
            return commit
        if await self.head() == remote:
            raise remote_error(f"the push to {self._target.remote}/{self.name} was refused", refusal)
        return None

    def _next_commit(self, gated: str, onto: str, remote: str | None, replaces: bool) -> str:
        clone = self._clone
        on_top = remote and clone.git.is_ancestor(onto, remote)
        if remote and on_top and clone.tree(remote) == clone.tree(gated):
            return remote
        if not remote or replaces:
            return clone.sign(gated, onto)
        parents = (remote,) if on_top else (remote, onto)
        message = clone.git("log", "-1", "--no-show-signature", "--format=%B", gated)
        return clone.sign(clone.commit(clone.tree(gated), *parents, message=message), *parents)

    def taken_in(self, request: Requested, remote: str, onto: Point) -> tuple[HeadMoved, Requested]:
        """The task's work and its request, with what others have pushed since the host did."""
        state, clone = self._step.state, self._clone
        is_ancestor = clone.git.is_ancestor
        base, head = state.base or request.onto, state.head or request.onto
        beneath = clone.git.ask("merge-base", remote, onto.commit) or request.onto
        if is_ancestor(beneath, request.onto) and is_ancestor(request.onto, remote):
            beneath = request.onto
        elif not is_ancestor(beneath, base):  # they brought the request up to date with its base
            base = beneath
        # They may have rebased, so their edits are told by the trees alone.
        theirs = clone.commit(clone.tree(remote), request.commit, message="Stand-in")
        merge = clone.replay(request.commit, theirs, head)
        hosts = {path: clone.git.read(base, path) or b"" for path in onto.backlog.files}
        tree = clone.tree(clone.write(head, merge.tree, hosts, "Stand-in"))
        new = clone.commit(tree, head, base, message=f"Take in what was pushed to {self.name}")
        conflicts = tuple(path for path in merge.conflicts if path not in hosts)
        holds = new if request.head == (state.head or "") else request.head
        return (
            HeadMoved(task=state.id, base=base, head=new, conflicts=conflicts),
            request.model_copy(update={"commit": remote, "head": holds, "onto": beneath}),
        )
