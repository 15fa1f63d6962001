"""What an adapter is given and what it returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from tfdflow.model.calls import Answer, Call


@dataclass(frozen=True)
class Place:
    """Where a call runs."""

    worktree: Path
    folder: Path
    """The job's own folder, outside the worktree. It holds `schema.json`, and an adapter may add files."""
    inputs: Path
    """Files that the prompt points to, such as the diff. The agent must be able to read them."""
    temp: Path
    """The job's private TMPDIR."""
    cache: Path
    """A package cache that builders share and may write to."""
    clone: Path
    """The git directory that owns the worktree. No agent may write to it."""
    env: Mapping[str, str]
    """The environment that the job starts with."""


@dataclass(frozen=True)
class Launch:
    argv: list[str]
    stdin: str
    env: dict[str, str] = field(default_factory=dict)
    """Added to the job's environment."""
    streams: bool = True
    """Whether the agent prints as it works, so that a long silence means that it hangs."""
    result_pattern: str | None = None
    """Matches the stdout line that holds the result. An agent that keeps running after that line is ended."""
    placeholders: tuple[str, ...] = ()
    """Paths that the agent's sandbox may leave in the worktree as empty files, which must not be committed."""


@dataclass(frozen=True)
class Output:
    """A finished process. Its files may be huge, so read them in bounded pieces."""

    stdout: Path
    stderr: Path
    status: int
    """The exit status; negative for a signal, and 127 if the program was not found."""
    ended_at: float


class Adapter(Protocol):
    """A module with these functions."""

    def launch(self, call: Call, place: Place) -> Launch:
        """Called again when the host re-attaches, and then changes nothing. Broken settings raise `UserError`."""

    def read(self, call: Call, place: Place, output: Output) -> Answer:
        """Also called for a process that was ended early, to learn its session and usage."""
