"""The user's repository. tfdflow reads it, and writes only objects, `tfdflow/*` branches and `refs/tfdflow/*`."""

import re
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from tfdflow.repo import lfs
from tfdflow.repo.git import Git, Settings
from tfdflow.sidecar.layout import package_of, project_folder, repository_root

LANDED_REFS = "refs/tfdflow/landed/"
"""In the sidecar, for each base: what has landed."""
SHOWN_REFS = "refs/tfdflow/shown/"
"""In the sidecar, for each base: where the user's `tfdflow/<base>` was when tfdflow last moved it or read it."""
WAITING_REFS = "refs/tfdflow/waiting/"
"""In the user's repository: what has landed while the branch could not be moved. It cannot be checked out."""
OUR_BRANCHES = "tfdflow/"
TASK_BRANCHES = "tfdflow/task/"
QUIET_FETCH = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules")
_INHERITED = re.compile(
    r"(user|author|committer|gpg|credential|url|http|lfs|filter|protocol|ssh)\.|commit\.gpgsign"
    r"|core\.(sshcommand|autocrlf|eol|excludesfile)$|submodule\..*\.url$"
)


class ReflogEntry(NamedTuple):
    commit: str
    at: int
    action: str
    """What moved the ref here, such as "commit (amend): Add a cache"."""


class Checkout:
    def __init__(self, path: Path) -> None:
        self.root = repository_root(path)
        self.project = project_folder(path)
        """Where the settings are: the root, or a package of a monorepo."""
        self.project_path = package_of(path)
        self.git = Git(self.root)

    @cached_property
    def git_folders(self) -> list[Path]:
        """This worktree's own, then the one that all of the repository's worktrees share."""
        listing = self.git("rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir")
        return [Path(line) for line in listing.split("\n")]

    @property
    def git_folder(self) -> Path:
        return self.git_folders[-1]

    @cached_property
    def _config(self) -> Settings:
        entries = (entry.partition("\n") for entry in self.git.fields("config", "--list", "-z"))
        return [(key, value if has_value else "true") for key, has_value, value in entries]

    @cached_property
    def promisor_url(self) -> str | None:
        """For a partial clone: where git fetches the objects that it has left out."""
        config = dict(self._config)
        promisors = [name for name in self.remotes if config.get(f"remote.{name}.promisor") == "true"]
        return self.url_of(next(iter(promisors), config.get("extensions.partialclone")))

    @cached_property
    def settings(self) -> Settings:
        """The git settings that the sidecar's clone takes over, such as identity, signing and credentials."""
        found = [(key, value) for key, value in self._config if _INHERITED.match(key)]
        # These keys are lists, and the clone reads the user's global files too, so each value would count twice.
        # An empty value clears the list first.
        lists = dict.fromkeys(key for key, _ in found if key.endswith((".extraheader", ".helper")))
        return [*((key, "") for key in lists), *found]

    @cached_property
    def remotes(self) -> list[str]:
        keys = (key for key, _ in self._config if key.startswith("remote.") and key.endswith(".url"))
        return list(dict.fromkeys(key.removeprefix("remote.").removesuffix(".url") for key in keys))

    def remote_of(self, branch: str | None, *, pushing: bool = False) -> str | None:
        """Where `git pull` or `git push` would go from the branch. Failing that, `origin` or the only remote."""
        if len(self.remotes) < 2:
            return next(iter(self.remotes), None)
        keys = [f"branch.{branch}.pushremote", "remote.pushdefault"] if pushing else []
        keys.append(f"branch.{branch}.remote")
        config = dict(self._config)
        names = [*(config.get(key) for key in keys), "origin"]
        return next((name for name in names if name in self.remotes), None)

    def upstream_of(self, branch: str, remote: str) -> str:
        """The name on `remote` of the branch that this one follows."""
        config = dict(self._config)
        merge = config.get(f"branch.{branch}.merge") if config.get(f"branch.{branch}.remote") == remote else None
        return merge.removeprefix("refs/heads/") if merge else branch

    def url_of(self, remote: str | None, *, pushing: bool = False) -> str | None:
        if not remote:
            return None
        options = ["--push"] if pushing else []
        url = self.git.ask("remote", "get-url", *options, "--", remote)
        if url and (self.root / url).exists():  # a relative path would mean something else in the sidecar
            return str((self.root / url).resolve())
        return url

    @cached_property
    def main_remote(self) -> str | None:
        """The remote to use when no particular branch is concerned."""
        return "origin" if "origin" in self.remotes else self.remote_of(self.current_branch)

    @cached_property
    def current_branch(self) -> str | None:
        return self.git.ask("branch", "--show-current") or None

    def remote_head(self, remote: str | None) -> str | None:
        if not remote:
            return None
        if known := self.git.ask("symbolic-ref", "--quiet", f"refs/remotes/{remote}/HEAD"):
            return known.removeprefix(f"refs/remotes/{remote}/")
        listing = self.git.attempt("ls-remote", "--symref", "--", remote, "HEAD", seconds=30).out.decode()
        return found[1] if (found := re.match(r"ref: refs/heads/(\S+)\tHEAD", listing)) else None

    def reflog(self, ref: str) -> list[ReflogEntry]:
        """Newest first."""
        listing = self.git.ask("log", "-g", "--no-show-signature", "--date=unix", "--format=%H %gd %gs", ref, "--")
        found = re.findall(r"(?m)^(\w+) \S+@\{(\d+)\} (.*)$", listing or "")
        return [ReflogEntry(commit, int(at), action) for commit, at, action in found]

    def landing_branches(self) -> dict[str, str]:
        """Each `tfdflow/<base>` and each ref of work that waits for one, with its commit."""
        found = self.branches(f"refs/heads/{OUR_BRANCHES}")
        waiting = {f"tfdflow/{name}": commit for name, commit in self.branches(WAITING_REFS).items()}
        return {name: commit for name, commit in found.items() if not name.startswith(TASK_BRANCHES)} | waiting

    def branches(self, *patterns: str) -> dict[str, str]:
        listing = self.git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", *patterns)
        return dict(line.split(" ") for line in listing.splitlines())

    def move_branch(self, branch: str, commit: str, source: Path) -> str | None:
        """Fast-forward a branch to a commit from `source`, or return git's reason for not doing so."""
        return self.set_ref(f"refs/heads/{branch}", commit, source, force=False)

    def set_ref(self, ref: str, commit: str, source: Path, *, force: bool) -> str | None:
        """Point a ref at a commit from `source`, or return git's reason for not doing so.

        It uses `fetch`, which refuses a branch that is checked out. `update-ref` would move such a branch, and the
        user's next commit would then silently revert the move.
        """
        lfs.share_objects(source, self.git_folder)
        refspec = f"+{commit}:{ref}" if force else f"{commit}:{ref}"
        done = self.git.attempt(*QUIET_FETCH, "--update-shallow", str(source), refspec)
        if done.status:
            return done.err.strip() or "it has other commits"
        return None

    def delete_branch(self, branch: str, commit: str) -> bool:
        """Deletes the branch only if it still is at `commit` and is not checked out."""
        unmoved = self.git.resolve(f"refs/heads/{branch}") == commit
        return unmoved and self.git.ask("branch", "-D", branch) is not None

    def worktrees(self) -> dict[str, Path]:
        """Each branch that is checked out, with where. The folder may have been deleted."""
        found = {}
        for entry in self.git("worktree", "list", "--porcelain", "-z").split("\0\0"):
            facts = {key: value for key, _, value in (line.partition(" ") for line in entry.split("\0"))}
            if "branch" in facts:
                found[facts["branch"].removeprefix("refs/heads/")] = Path(facts["worktree"])
        return found

    def uncommitted(self, worktree: Path | None) -> list[str]:
        """Untracked files count too, except in the user's own checkout, where they are seldom part of the work."""
        if not worktree or not worktree.is_dir():
            return []
        untracked = f"--untracked-files={'no' if worktree == self.root else 'normal'}"
        return [entry[3:] for entry in Git(worktree).fields("status", "-z", "--no-renames", untracked)]

    def edits(self) -> str:
        """A text that changes whenever a file in the checkout does."""
        names = self.git.fields("ls-files", "-z", "--modified", "--others", "--exclude-standard")
        paths = {name: self.root / name for name in names}
        return "\n".join(f"{name} {path.lstat().st_mtime_ns if path.exists() else 0}" for name, path in paths.items())
