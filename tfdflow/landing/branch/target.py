"""The branch as a landing target. Landings move a ref in the sidecar, and the user's branch follows when it can."""

import os
import shlex
from typing import NamedTuple

from tfdflow.landing.branch.base import Base, BaseReader, Start
from tfdflow.landing.branch.rebuild import Conflict, Rebuild, label
from tfdflow.model.config import Config
from tfdflow.model.errors import RunFault
from tfdflow.model.text import one_line
from tfdflow.repo.checkout import LANDED_REFS, OUR_BRANCHES, SHOWN_REFS, WAITING_REFS, Checkout
from tfdflow.repo.clone import Clone
from tfdflow.repo.git import GitError
from tfdflow.sidecar import locks

_START_REFS = "refs/tfdflow/start/"
"""In the sidecar: a blob with the `Start` of each base's branch. It moves together with the landings' own ref."""


class _Refs(NamedTuple):
    landed: str | None
    shown: str | None
    start: str | None
    theirs: str | None
    waiting: str | None


class BranchTarget:
    def __init__(self, clone: Clone, checkout: Checkout, config: Config) -> None:
        assert config.base
        self.name, self.remarks = OUR_BRANCHES + config.base, list[str]()
        self.rewordings: dict[str, str] = {}
        """For each task that is open again because its text changed after it landed: how."""
        self._clone, self._checkout, self._roadmap = clone, checkout, config.roadmap
        self._base_name, remote = config.base, config.remote or checkout.remote_of(config.base)
        self._reader = BaseReader(clone, checkout, config.base, remote, self.remarks)
        self._landed, self._shown, self._start = (kind + config.base for kind in (LANDED_REFS, SHOWN_REFS, _START_REFS))
        self._branch, self._waiting = f"refs/heads/{self.name}", WAITING_REFS + config.base
        self._base: Base | None = None
        self._earlier: Start | None = None
        self._seen, self._tip = _Refs(None, None, None, None, None), ""

    def _read_refs(self) -> _Refs:
        ours = self._clone.git.refs(self._landed, self._shown, self._start)
        return _Refs(*ours, *self._checkout.git.refs(self._branch, self._waiting))

    def start_over_if_deleted(self) -> None:
        """A user who deletes the branch without merging it wants the next run to begin from the base."""
        refs = self._read_refs()
        if refs.landed and refs.landed == refs.shown and not refs.theirs:
            if not self._checkout.git.is_ancestor(refs.landed, f"refs/heads/{self._base_name}"):
                was = refs.landed[:10]
                self._say(f"{self.name} was deleted (it was at {was}), so it starts again at {self._base_name}.")
            self._clone.git("update-ref", "--stdin", stdin=f"delete {self._landed}\ndelete {self._shown}\n".encode())

    def catch_up(self) -> None:
        """Show what landed while the branch was checked out, even if the launch finds nothing more to do."""
        if (lock := locks.take(self._clone.sidecar.lock("host"))) is None:
            return  # another run is landing, and will show it
        try:
            refs = self._read_refs()
            if not refs.landed or (refs.landed in (refs.shown, refs.theirs) and not refs.waiting):
                return
            if refs.theirs in (None, refs.shown) or self._is_behind(refs.theirs, refs.landed):
                self._show(refs.landed, refs)
            elif not self._checkout.git.is_ancestor(refs.landed, self._branch):
                self._keep_waiting(refs.landed)
        finally:
            os.close(lock)

    def fetch(self) -> str:
        """The user's base is read once, so that what they commit during a run cannot stop it."""
        refs = self._read_refs()
        if self._base and refs == self._seen:
            return self._tip
        self._clone.fetch_commits(self._checkout.root, filter(None, (refs.theirs, refs.waiting)))
        if not self._base or refs.start != self._seen.start:  # a later launch may have built on a newer base
            self._earlier = (
                Start.model_validate_json(self._clone.git("cat-file", "blob", refs.start)) if refs.start else None
            )
            self._base = self._reader.read(self._earlier, self._landed_paths(refs))
        self._tip, self._seen = self._rebuilt(refs, self._base), refs
        return self._tip

    def _landed_paths(self, refs: _Refs) -> set[str]:
        tip = refs.landed or refs.waiting or refs.theirs
        if tip and self._earlier:
            return set(self._clone.changes(self._earlier.commit, tip))
        return set()

    def _rebuilt(self, refs: _Refs, base: Base) -> str:
        landed, theirs = refs.landed or refs.waiting, refs.theirs
        rebuild = Rebuild(self._clone, self._checkout, base, self._earlier, self._roadmap)
        try:
            if landed and theirs in (None, refs.shown, landed):
                tip = rebuild.of(old := landed)
            elif not theirs:
                return base.start.commit
            elif not landed or landed == refs.shown or self._clone.git.is_ancestor(landed, theirs):
                tip = rebuild.of(old := theirs)
            else:
                tip = rebuild.of_both(landed, old := theirs, refs.shown)
        except Conflict as conflict:
            raise self._way_out(conflict, refs, base) from None
        if rebuild.taken:
            taken = one_line(", ".join(dict.fromkeys(rebuild.taken)))
            self._say(f"{base.name} has taken {taken}, so {self.name} is rebuilt on it (it was at {old[:10]}).")
        self._say(*rebuild.remarks)
        self.rewordings |= rebuild.rewordings
        return tip

    def _way_out(self, conflict: Conflict, refs: _Refs, base: Base) -> RunFault:
        start, git = base.start, self._checkout.git
        git.ask("fetch", "--quiet", "--no-write-fetch-head", str(self._clone.sidecar.clone), start.commit)
        steps = [f"git switch {shlex.quote(self.name)}"]
        steps += [f"git merge {shlex.quote(self._waiting)}"] if refs.waiting else []
        if not git.is_ancestor(start.commit, self._branch):
            steps.append(f"git merge {shlex.quote(base.name) if start.commit == start.local else start.commit[:12]}")
        paths = one_line(", ".join(conflict.paths))
        return RunFault(
            f"{self.name} conflicts with {base.name} in {paths}, which {label(conflict.commit)} changes",
            f"Run `{' && '.join(steps)}`, settle the conflicts, commit, switch back, and run tfdflow again.\n"
            f"Or give up all the work that waits there: git branch -D {shlex.quote(self.name)}",
        )

    def is_outdated(self) -> bool:
        """Whether the user's branch holds what it no longer should, or is on a base that they have left."""
        old = self._seen.theirs or self._seen.landed
        return bool(old) and not self._is_behind(old, self._tip)

    def has_landed(self, commit: str, tip: str) -> bool:
        """A landed commit may since have been replayed or dropped, so each tip that the ref has had is asked."""
        tips = (self._clone.git.ask("rev-list", "--walk-reflogs", self._landed) or "").split()
        return not self._clone.git.rev_list([commit], [tip, *tips])

    def advance(self, commit: str) -> bool:
        assert self._base
        git, seen, start = self._clone.git, self._seen, self._base.start
        record = seen.start
        if start != self._earlier:
            record = git("hash-object", "-w", "--stdin", stdin=start.model_dump_json().encode())
        # Until something lands there is nothing to show, so no branch is made.
        is_needed = bool(seen.landed or seen.theirs or seen.waiting) or commit != start.commit
        moves = [(self._start, record, seen.start)] if record != seen.start else []
        moves += [(self._landed, commit, seen.landed)] if is_needed else []
        moves += [(self._shown, seen.theirs, seen.shown)] if seen.theirs and seen.theirs != seen.shown else []
        script = "".join(f"update {ref} {new} {old or '0' * len(commit)}\n" for ref, new, old in moves)
        done = git.attempt("update-ref", "--create-reflog", "--stdin", stdin=script.encode()) if moves else None
        if done and done.status:
            if self._read_refs()[:3] == seen[:3]:
                raise GitError("update-ref", done.err)
            return False
        self._earlier, self._tip = start, commit
        self._seen = seen._replace(start=record)
        if is_needed:
            self._seen = self._show(commit, self._seen._replace(landed=commit, shown=seen.theirs or seen.shown))
        return True

    def _show(self, commit: str, refs: _Refs) -> _Refs:
        """Move the user's branch, if it is still where `refs` says. Returns the refs as they then stand."""
        checkout, source = self._checkout, self._clone.sidecar.clone
        refusal = None if refs.theirs == commit else checkout.set_ref(self._branch, commit, source, force=False)
        if refusal and refs.theirs and checkout.git.resolve(self._branch) == refs.theirs:  # it has been rebuilt
            refusal = checkout.set_ref(self._branch, commit, source, force=True)
        if refusal:
            self._keep_waiting(commit)
            catch_up = f"git merge --ff-only {shlex.quote(self._waiting)}"
            now = f" With it checked out, catch up now with: {catch_up}" if self._is_behind(refs.theirs, commit) else ""
            why = "it is checked out" if "checked out" in refusal else refusal
            self._say(
                f"{self.name} was left where it is ({why}). Landed work waits on {self._waiting}, and the branch "
                f"catches up at the first landing or launch after you leave it.{now}"
            )
            return refs._replace(waiting=commit)
        self._clone.git("update-ref", self._shown, commit)
        if refs.waiting:
            checkout.git("update-ref", "-d", self._waiting)
        return refs._replace(shown=commit, theirs=commit, waiting=None)

    def _keep_waiting(self, commit: str) -> None:
        if refusal := self._checkout.set_ref(self._waiting, commit, self._clone.sidecar.clone, force=True):
            fix = "No work is lost. Mend the cause, then run `tfdflow resume`."
            raise RunFault(f"landed work cannot be put in {self._checkout.root}:\n{refusal}", fix)

    def _is_behind(self, older: str | None, newer: str) -> bool:
        return bool(older and self._clone.git.is_ancestor(older, newer))

    def _say(self, *remarks: str) -> None:
        self.remarks += [remark for remark in dict.fromkeys(remarks) if remark not in self.remarks]
