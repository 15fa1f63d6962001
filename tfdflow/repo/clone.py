"""The sidecar's bare clone. Merges and commits happen in its object store, with no checkout."""

import os
import re
import shutil
import tempfile
import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from tfdflow.model.errors import UserError
from tfdflow.model.text import printable
from tfdflow.repo import lfs
from tfdflow.repo.checkout import QUIET_FETCH, Checkout
from tfdflow.repo.git import Git, GitError, Settings
from tfdflow.repo.history import Author
from tfdflow.repo.isolation import KEYS
from tfdflow.sidecar import locks
from tfdflow.sidecar.files import write_atomically
from tfdflow.sidecar.layout import Sidecar

NETWORK_SECONDS = 600
RENAMED_FOLDER = "(a renamed folder)"
"""Stands for the path of a conflict for which git names none."""
_ORIGIN = "remote.origin.url"
_OBJECT_ID = re.compile(r"[0-9a-f]{40,}")
_CLONE_SETTINGS = {
    # Work in progress is known to the journal, not to any ref, so git must never prune.
    "gc.auto": "0",
    "gc.pruneExpire": "never",
    "maintenance.auto": "false",
    # The journal is synced, so the commits that it names must be too.
    "core.fsync": "committed",
    "core.fsyncMethod": "batch",
    "uploadpack.allowAnySHA1InWant": "true",
    "checkout.workers": "0",  # one for each core, when many files are written
}
# An agent can write to files that git obeys, so the host's own commands ignore them.
_HOST_SETTINGS = [
    ("core.hooksPath", os.devnull),
    ("core.fsmonitor", "false"),
    ("core.sparseCheckout", "false"),
    ("core.ignoreStat", "false"),
]


@dataclass(frozen=True)
class Merge:
    tree: str
    """With markers in the files that conflict."""
    conflicts: tuple[str, ...] = ()


class Clone:
    def __init__(self, sidecar: Sidecar, source: str, settings: Settings = (), *, borrow: bool = False) -> None:
        """A clone that may `borrow` reads the source's objects in place, so it must not outlive the command."""
        self.sidecar = sidecar
        self.git = Git(sidecar.clone, [*settings, *_HOST_SETTINGS], GIT_DIR=str(sidecar.clone))
        self.settings_without_origin = [pair for pair in self.git.settings if not pair[0].startswith("remote.")]
        self.lfs_source: Path | None = None
        self._trees: dict[str, str] = {}
        self.changes = lru_cache(maxsize=256)(self.git.changes)
        self._modes: dict[str, str] = {}
        sidecar.create()
        with locks.held(sidecar.lock("git")):
            if not sidecar.clone.exists():
                self._create(source, borrow=borrow)

    @classmethod
    def of(cls, checkout: Checkout, scratch: Sidecar | None = None) -> Clone:
        # Submodules and LFS need the origin's URL. It is given to the host's commands and not saved in the clone's
        # config, so that a job has no remote to push to.
        remotes = [(_ORIGIN, checkout.url_of(checkout.main_remote) or str(checkout.root))]
        if url := checkout.promisor_url:  # the clone lacks the same objects, and gets them in the same way
            partial = {"url": url, "promisor": "true", "partialclonefilter": "blob:none"}
            remotes += [(f"remote.promisor.{key}", value) for key, value in partial.items()]
        sidecar = scratch or Sidecar.beside(checkout.root)
        clone = cls(sidecar, str(checkout.git_folder), [*checkout.settings, *remotes], borrow=bool(scratch))
        clone.lfs_source = None if scratch else checkout.git_folder  # most scratch clones check nothing out
        if (excluded := checkout.git_folder / "info/exclude").exists():
            (clone.sidecar.clone / "info").mkdir(exist_ok=True)
            write_atomically(clone.sidecar.clone / "info/exclude", excluded.read_text("utf-8", "replace"))
        keys = next((folder / KEYS for folder in checkout.git_folders if (folder / KEYS).is_dir()), None)
        if keys and not (link := clone.sidecar.clone / KEYS).exists():
            link.unlink(missing_ok=True)
            with suppress(FileExistsError):  # another launch was first
                link.symlink_to(keys)
        return clone

    def _create(self, source: str, *, borrow: bool) -> None:
        draft = self.sidecar.root / "clone.draft"
        shutil.rmtree(draft, ignore_errors=True)
        options = [f"--config={key}={value}" for key, value in _CLONE_SETTINGS.items()]
        options.append("--shared" if borrow else "--dissociate")
        settings = [*self.settings_without_origin, ("clone.defaultRemoteName", "origin")]
        outside = Git(self.sidecar.root, settings, GIT_DEFAULT_REF_FORMAT="files")  # worktrees' refs are read as files
        outside("clone", "--quiet", "--bare", "--template=", *options, "--", source, str(draft))
        outside("config", "--file", str(draft / "config"), "--remove-section", "remote.origin")
        draft.rename(self.sidecar.clone)

    @classmethod
    def scratch(cls, checkout: Checkout, folder: Path) -> Clone:
        """A stand-in under `folder` that borrows its objects, for commands that must write nothing."""
        sidecar = Sidecar(folder / "scratch.workshop")
        real = Sidecar.beside(checkout.root).clone
        clone = cls.of(checkout, sidecar)
        if real.exists():
            with (sidecar.clone / "objects/info/alternates").open("a") as alternates:
                alternates.write(f"{real / 'objects'}\n")
            clone.git(*QUIET_FETCH, str(real), "refs/tfdflow/*:refs/tfdflow/*")
        return clone

    def clear_stale_locks(self) -> None:
        """Remove git's lock files after a power cut. No other process may be using the clone."""
        for path in (*self.sidecar.clone.glob("*.lock"), *self.sidecar.clone.glob("refs/**/*.lock")):
            path.unlink(missing_ok=True)

    def fetch(self, source: str | Path, ref: str) -> str:
        """Bring in a branch or a commit from another repository. For a commit, no ref moves."""
        by_id = _OBJECT_ID.fullmatch(ref)
        with locks.held(self.sidecar.lock("git")):  # concurrent fetches fail
            refspec = ref if by_id else f"+{ref}:refs/tfdflow/fetched"
            self._fetch("--", str(source), refspec)
            if self.lfs_source:
                lfs.share_objects(self.lfs_source, self.sidecar.clone)
            return ref if by_id else self.git("rev-parse", "refs/tfdflow/fetched")

    def fetch_branch(self, url: str, branch: str) -> str | None:
        """None if the remote has no such branch."""
        try:
            return self.fetch(url, f"refs/heads/{branch}")
        except GitError as error:
            if "couldn't find remote ref" in error.words:
                return None
            raise

    def fetch_commits(self, source: Path, commits: Iterable[str]) -> None:
        """Bring in whichever of them are not here yet. No ref moves."""
        asked = "".join(f"{commit}\n" for commit in dict.fromkeys(commits)).encode()
        here = self.git.with_env(GIT_NO_LAZY_FETCH="1")
        answers = here("cat-file", "--batch-check", stdin=asked).splitlines() if asked else []
        if missing := [line.split()[0] for line in answers if line.endswith(" missing")]:
            with locks.held(self.sidecar.lock("git")):
                self._fetch("--stdin", "--", str(source), stdin="\n".join(missing).encode())
        if self.lfs_source:
            lfs.share_objects(self.lfs_source, self.sidecar.clone)

    def _fetch(self, *args: str, stdin: bytes = b"") -> None:
        # When the source is a partial clone, git does not let it download the objects that it lacks, as a stranger's
        # repository could run commands that way. Our source is the user's own, so that is allowed.
        git = self.git.with_env(GIT_NO_LAZY_FETCH="0")
        git(*QUIET_FETCH, "--update-shallow", *args, stdin=stdin, seconds=NETWORK_SECONDS)

    def push_lfs(self, url: str, commit: str, ref: str, since: str) -> str | None:
        """Upload the LFS objects of `since..commit`, as the pre-push hook would. Returns git's words on failure."""
        if not (self.sidecar.clone / lfs.STORE).exists():
            return None
        update = f"{commit} {commit} {ref} {since or '0' * len(commit)}\n".encode()
        done = self.git.attempt("lfs", "pre-push", url, url, stdin=update, seconds=NETWORK_SECONDS)
        if done.status:
            return done.err + done.out.decode(errors="replace") or "git lfs failed"
        return None

    def tree(self, commit: str) -> str:
        if commit not in self._trees:
            self._trees[commit] = self.git("rev-parse", f"{commit}^{{tree}}")
        return self._trees[commit]

    @cached_property
    def _people(self) -> dict[str, str]:
        try:
            idents = {who: self.git("var", f"GIT_{who.upper()}_IDENT") for who in ("author", "committer")}
        except GitError:
            fix = 'Run `git config user.name "Your Name"` and `git config user.email you@example.com`.'
            raise UserError("git does not know who you are, so tfdflow cannot commit", fix) from None
        return {who: ident.rsplit(" ", 2)[0] for who, ident in idents.items()}

    @cached_property
    def signs(self) -> bool:
        return self.git.ask("config", "--type=bool", "commit.gpgsign") == "true"

    def check_identity(self, commit: str) -> None:
        """Fail now, before any money is spent, if a landing's commit could not be made."""
        self.sign(self.write(commit, self.tree(commit), {}, "Check"), commit)

    def commit(self, tree: str, *parents: str, message: str) -> str:
        commit = self.git("commit-tree", "--no-gpg-sign", *_parent_options(parents), "-m", printable(message), tree)
        self._trees[commit] = tree
        return commit

    def sign(self, commit: str, *parents: str) -> str:
        """The same commit on `parents`, signed if the target's config asks for that."""
        if not self.signs:
            return commit
        _, _, message = self.git.raw("cat-file", "commit", commit).partition(b"\n\n")
        return self.commit_for_good(self.tree(commit), *parents, message=message)

    def commit_for_good(self, tree: str, *parents: str, message: bytes, author: Author | None = None) -> str:
        """A commit for the user's history: its message is kept to the byte, and it is signed if their commits are."""
        git = self.git
        if author:
            git = git.with_env(GIT_AUTHOR_NAME=author.name, GIT_AUTHOR_EMAIL=author.email, GIT_AUTHOR_DATE=author.date)
        signing = "-S" if self.signs else "--no-gpg-sign"
        try:
            return git("commit-tree", signing, *_parent_options(parents), tree, stdin=message or b"\n", seconds=60)
        except GitError as error:
            if not self.signs:
                raise
            fix = "tfdflow cannot ask for a passphrase: unlock the key in your gpg or ssh agent first."
            raise UserError(f"cannot sign commits:\n{error.words}", fix) from None

    def with_paths(self, tree: str, paths: Collection[str], source: str) -> str:
        """`tree` with these paths as `source` has them, and without those that it lacks."""
        if not paths:
            return tree
        listing = self.git.fields("ls-tree", "-r", "-z", source)
        # Mode 0 removes a path from the index. The entries after those add back the ones that `source` has.
        entries = [f"0 {'0' * len(tree)}\t{path}" for path in paths]
        entries += [entry for entry in listing if entry.partition("\t")[2] in paths]
        with tempfile.TemporaryDirectory(prefix="tfdflow-") as folder:
            git = self.git.with_env(GIT_INDEX_FILE=f"{folder}/index")
            git("read-tree", tree)
            git("update-index", "--replace", "-z", "--index-info", stdin=os.fsencode("\0".join(entries) + "\0"))
            return git("write-tree")

    def merge(self, ours: str, theirs: str) -> Merge:
        done = self.git.attempt("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs)
        tree, *conflicts = os.fsdecode(done.out).split("\0")
        # It exits 1 both for conflicts and for a bad ref, so the output decides.
        if not _OBJECT_ID.fullmatch(tree):
            raise GitError("merge-tree", done.err)
        paths = tuple(filter(None, conflicts))
        if done.status and not paths:
            return Merge(tree, (RENAMED_FOLDER,))
        return Merge(tree, paths)

    def replay(self, base: str, head: str, onto: str) -> Merge:
        """Apply `base..head` to `onto`, whether or not `onto` still descends from `base`."""
        if onto == base:
            return Merge(self.tree(head))
        if head == base:
            return Merge(self.tree(onto))
        # git 2.38 cannot be told the merge base, so a stand-in for `onto` is given that parent.
        return self.merge(self.commit(self.tree(onto), base, message="Stand-in"), head)

    def write(self, parent: str, tree: str, files: Mapping[str, bytes], message: str) -> str:
        """Commit `tree` with `files` replaced, in one git process."""

        def data(content: bytes) -> bytes:
            return b"data %d\n%s\n" % (len(content), content)

        now = f"{int(time.time())} {time.strftime('%z')}"
        people = "".join(f"{who} {ident} {now}\n" for who, ident in self._people.items())
        script = b"commit refs/tfdflow/draft\nmark :1\n" + os.fsencode(people) + data(printable(message).encode())
        script += f'from {parent}\nM 040000 {tree} ""\n'.encode()
        for path, content in files.items():
            quoted = "".join(f"\\{byte:03o}" for byte in os.fsencode(path))
            script += f'M {self._mode(tree, path)} inline "{quoted}"\n'.encode() + data(content)
        # Resetting the branch at the end means that no ref is written.
        script += b'\nget-mark :1\nls :1 ""\nreset refs/tfdflow/draft\n\n'
        commit, _mode, _kind, new_tree, *_ = self.git("fast-import", "--quiet", stdin=script).split()
        self._trees[commit] = new_tree
        return commit

    def _mode(self, tree: str, path: str) -> str:
        if path not in self._modes:
            executable = self.git("ls-tree", tree, "--", path).startswith("100755")
            self._modes[path] = "100755" if executable else "100644"
        return self._modes[path]


def _parent_options(parents: tuple[str, ...]) -> list[str]:
    return [word for parent in dict.fromkeys(parents) for word in ("-p", parent)]
