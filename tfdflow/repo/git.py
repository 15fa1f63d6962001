"""Every git command goes through here.

Only GitPython's command runner is used: its `Repo` objects return wrong blobs when threads share them.
"""

import os
import signal
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tfdflow.model.errors import UserError

# Under a git hook or alias these point at the user's checkout, and would send every command there.
for _name in ("DIR", "WORK_TREE", "INDEX_FILE", "COMMON_DIR", "OBJECT_DIRECTORY", "PREFIX", "NAMESPACE"):
    os.environ.pop(f"GIT_{_name}", None)
os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")  # a missing git is reported on first use

import git  # noqa: E402

type Settings = Sequence[tuple[str, str]]
NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never", "SSH_ASKPASS_REQUIRE": "never", "GPG_TTY": ""}


class GitError(UserError):
    def __init__(self, command: str, words: str) -> None:
        super().__init__(f"git {command} failed:\n{words.strip()}", "Mend that, then run `tfdflow resume`.")
        self.words = words.strip()


@dataclass(frozen=True)
class GitOutput:
    status: int
    out: bytes
    err: str


def settings_env(settings: Settings, *, inherit: bool = True) -> dict[str, str]:
    """Config for one command. Unlike `-c`, it does not show in the process list."""
    inherited = int(os.environ.get("GIT_CONFIG_COUNT") or 0) if inherit else 0
    env = {"GIT_CONFIG_COUNT": str(inherited + len(settings))}
    for number, (key, value) in enumerate(settings, inherited):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return env


def revisions(tips: Iterable[str], without: Iterable[str | None]) -> bytes:
    """For `--stdin`, since a reflog may name more commits than a command line holds."""
    lines = [*tips, *(f"^{other}" for other in without if other), ""]
    return "".join(f"{line}\n" for line in lines).encode()


class Git:
    """Safe to share between threads."""

    def __init__(self, folder: Path, settings: Settings = (), **env: str) -> None:
        self.folder = folder
        self.settings = settings
        self._runner = git.Git(folder)
        self._env = NO_PROMPTS | {"GIT_OPTIONAL_LOCKS": "0"} | settings_env(settings) | env

    def attempt(self, *args: str, stdin: bytes = b"", seconds: float | None = None) -> GitOutput:
        try:
            # With no terminal, Ctrl-C does not reach git and nothing can prompt for a passphrase.
            running = self._runner.execute(
                ["git", *args],
                as_process=True,
                istream=subprocess.PIPE if stdin else None,
                env=self._env,
                start_new_session=True,
                # GitPython refuses options such as `--template`, for programs that pass on a stranger's arguments.
                # Every option here is our own, and names from outside come after `--` or on stdin.
                allow_unsafe_options=True,
            )
        except git.GitCommandNotFound:
            raise UserError(f"cannot run git in {self.folder}", "Install git 2.38 or later.") from None
        assert running.proc
        try:
            out, err = running.proc.communicate(stdin or None, timeout=seconds)
        except subprocess.TimeoutExpired:
            os.killpg(running.proc.pid, signal.SIGKILL)
            out, err = b"", f"timed out after {seconds:g} s".encode()
        return GitOutput(running.proc.wait(), out, err.decode(errors="replace"))

    def raw(self, *args: str, stdin: bytes = b"", seconds: float | None = None) -> bytes:
        done = self.attempt(*args, stdin=stdin, seconds=seconds)
        if done.status:
            raise GitError(args[0], f"{done.err}\n{done.out[-2000:].decode(errors='replace')}")
        return done.out

    def __call__(self, *args: str, stdin: bytes = b"", seconds: float | None = None) -> str:
        return os.fsdecode(self.raw(*args, stdin=stdin, seconds=seconds)).removesuffix("\n")

    def ask(self, *args: str) -> str | None:
        """The command's output, or None if it fails."""
        done = self.attempt(*args)
        return None if done.status else os.fsdecode(done.out).removesuffix("\n")

    def fields(self, *args: str) -> list[str]:
        """The output of a command that was given `-z`."""
        return self(*args).split("\0")[:-1]

    def on_paths(self, paths: Iterable[str], *command: str) -> None:
        names = b"\0".join(b":(literal)" + os.fsencode(path) for path in paths)
        self(*command, "--pathspec-from-file=-", "--pathspec-file-nul", stdin=names)

    def empty_tree(self) -> str:
        return self("hash-object", "-t", "tree", os.devnull)

    def resolve(self, name: str) -> str | None:
        return self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")

    def refs(self, *names: str) -> list[str | None]:
        """What each of these full names points to."""
        listing = self("for-each-ref", "--format=%(refname) %(objectname)", *names)
        targets = dict(line.split(" ") for line in listing.splitlines())
        return [targets.get(name) for name in names]

    def is_ancestor(self, older: str, newer: str) -> bool:
        return older == newer or self.ask("merge-base", "--is-ancestor", older, newer) is not None

    def rev_list(self, tips: Iterable[str], without: Iterable[str | None] = ()) -> list[str]:
        """The commits that `tips` reach and `without` do not, each before its parents."""
        return self("rev-list", "--topo-order", "--ignore-missing", "--stdin", stdin=revisions(tips, without)).split()

    def with_env(self, **env: str) -> Git:
        return Git(self.folder, self.settings, **self._env | env)

    def read(self, commit: str, path: str) -> bytes | None:
        done = self.attempt("cat-file", "blob", f"{commit}:{path}")
        return None if done.status else done.out

    def changes(self, old: str, new: str) -> dict[str, str]:
        """Each changed path, with A, M, D or T."""
        fields = self.fields("diff-tree", "-r", "-z", "--name-status", "--ignore-submodules=none", old, new)
        return dict(zip(fields[1::2], fields[::2], strict=True))
