"""The user's repository. tfdflow reads it, and writes only objects and `tfdflow/*` branches."""

import re
from functools import cached_property
from pathlib import Path

from tfdflow.model.errors import UserError
from tfdflow.repo import lfs
from tfdflow.repo.git import Git, Settings
from tfdflow.sidecar.layout import repository_root

LANDED_REFS, SHOWN_REFS = "refs/tfdflow/landed/", "refs/tfdflow/shown/"
"""In the sidecar, for each base: what has landed, and how much of that the user's branch was given."""
TASK_BRANCHES = "tfdflow/task/"
QUIET_FETCH = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules")
_INHERITED = re.compile(
    r"(user|author|committer|gpg|credential|url|http|lfs|filter|protocol|ssh)\.|commit\.gpgsign"
    r"|core\.(sshcommand|autocrlf|eol|excludesfile)$|submodule\..*\.url$"
)


class Checkout:
    def __init__(self, path: Path) -> None:
        self.root = repository_root(path)
        self.git = Git(self.root)

    @cached_property
    def git_folder(self) -> Path:
        return Path(self.git("rev-parse", "--path-format=absolute", "--git-common-dir"))

    @cached_property
    def settings(self) -> Settings:
        """Its identity, signing and credentials, conditional includes applied."""
        entries = (entry.partition("\n") for entry in self.git.fields("config", "--list", "-z"))
        found = [(key, value if has_value else "true") for key, has_value, value in entries if _INHERITED.match(key)]
        # These keys add up, and the clone reads the user's own files as well. An empty value starts the list afresh.
        lists = dict.fromkeys(key for key, _ in found if key.endswith((".extraheader", ".helper")))
        return [*((key, "") for key in lists), *found]

    def _origin(self, *options: str) -> str | None:
        url = self.git.ask("remote", "get-url", *options, "origin")
        return str((self.root / url).resolve()) if url and (self.root / url).exists() else url

    @cached_property
    def fetch_url(self) -> str | None:
        return self._origin()

    @cached_property
    def push_url(self) -> str | None:
        return self._origin("--push")

    def default_base(self) -> str:
        if known := self.git.ask("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"):
            return known.removeprefix("refs/remotes/origin/")
        if self.fetch_url:
            listing = self.git.attempt("ls-remote", "--symref", "origin", "HEAD", seconds=30).out.decode()
            if found := re.match(r"ref: refs/heads/(\S+)\tHEAD", listing):
                return found[1]
        if current := self.git.ask("branch", "--show-current"):
            return current
        raise UserError("no branch is checked out, so the base is unknown", 'Set base = "main" in tfdflow.toml.')

    def branches(self, *patterns: str) -> dict[str, str]:
        listing = self.git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", *patterns)
        return dict(line.split(" ") for line in listing.splitlines())

    def move_branch(self, branch: str, commit: str, source: Path) -> str | None:
        """Fast-forward a branch to a commit from `source`, or return git's reason for not doing so.

        `fetch` refuses a branch that is checked out, where `update-ref` would let the next commit undo the move.
        """
        lfs.share_objects(source, self.git_folder)
        done = self.git.attempt(*QUIET_FETCH, "--update-shallow", str(source), f"{commit}:refs/heads/{branch}")
        return (done.err.strip() or "it has other commits") if done.status else None

    def delete_branch(self, branch: str, commit: str) -> bool:
        """Only if it still is at `commit` and is not checked out."""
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
        """Changes whenever a file in the checkout does."""
        names = self.git.fields("ls-files", "-z", "--modified", "--others", "--exclude-standard")
        paths = {name: self.root / name for name in names}
        return "\n".join(f"{name} {path.lstat().st_mtime_ns if path.exists() else 0}" for name, path in paths.items())
