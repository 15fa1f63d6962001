"""A job: a function from a commit and a command to a commit and a reply.

It carries ids and bounded text, never a path of the coordinator's, so that any machine can run it.
"""

from typing import Literal

from tfdflow.model.base import Data
from tfdflow.model.calls import Answer, Call, Fault, FaultKind
from tfdflow.model.config import Config

Access = Literal["read", "build", "gate"]
"""Which worktrees a job runs in. Edits are kept only from "build", and no agent ever enters "gate"."""


class Workspace(Data):
    """The part of the config that makes a worktree usable."""

    folder: str = ""
    setup: tuple[str, ...] = ()
    lockfiles: tuple[str, ...] = ()
    format: tuple[str, ...] = ()
    copied: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    pass_env: tuple[str, ...] = ()
    seconds: float = 3600
    idle_seconds: float = 1200
    free_disk_gb: float = 0

    @classmethod
    def of(cls, config: Config) -> Workspace:
        shared = {name: getattr(config, name) for name in cls.model_fields if name in Config.model_fields}
        limits = config.limits
        return cls(
            **shared, seconds=limits.gate_seconds, idle_seconds=limits.idle_seconds, free_disk_gb=limits.free_disk_gb
        )


class Diff(Data):
    old: str
    new: str
    paths: tuple[str, ...] = ()


class HeldBack(Data):
    """Files that may not be committed as they are. The task's next builder finds them in its worktree."""

    commit: str
    """Adds them to the commit that they were left out of. No branch or remote is ever given it."""
    paths: tuple[str, ...]
    why: str


class Job(Data):
    id: str
    """`run/task/node.item.attempt`: a name, never a position in a sequence."""
    access: Access
    commit: str
    seconds: float
    call: Call | None = None
    commands: tuple[str, ...] = ()
    """Shell commands, run in order until one fails, when there is no call."""
    output: Literal["status", "sarif", "coderabbit"] = "status"
    variables: dict[str, str] = {}
    diffs: dict[str, Diff] = {}
    """Written to files that the prompt then names."""
    off_limits: tuple[str, ...] = ()
    """Globs. Edits to them are dropped."""
    scope: tuple[str, ...] = ()
    """Globs. If there are any, edits to other paths are dropped."""
    planned: tuple[str, ...] = ()
    """Globs of what the plan says that the task will write."""
    held_back: tuple[HeldBack, ...] = ()
    branches: dict[str, str] = {}
    """The only ones that it sees: the base, at the commit that the task's work starts from. A gate sees the clone's."""
    workspace: Workspace = Workspace()
    affinity: str | None = None
    """The worktree in which `call.session` began."""
    label: str | None = None
    """The kind of worker that must run it."""


class Outcome(Data):
    commit: str
    """The job's own commit, unless it kept edits."""
    answer: Answer = Answer()
    failed: str | None = None
    """The shell command that failed, and how."""
    excerpt: str = ""
    """The end of the last shell command's output."""
    changed: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()
    """Paths whose edits were off limits or out of scope."""
    remarks: tuple[str, ...] = ()
    """For the operator's notes."""
    objections: tuple[str, ...] = ()
    """What could not be committed, for a fix call."""
    held_back: tuple[HeldBack, ...] | None = None
    """None if the job's edits were never looked at, so that what it was given is still held back."""
    worktree: str | None = None
    worker: str | None = None
    seconds: float = 0

    def with_fault(self, kind: FaultKind, text: str) -> Outcome:
        answer = self.answer.model_copy(update={"reply": None, "fault": Fault(kind=kind, text=text)})
        return self.model_copy(update={"answer": answer})


def job_id(run: str, task: str, node: str, item: str, attempt: int) -> str:
    return f"{run}/{task}/{'.'.join(filter(None, (node, item, str(attempt))))}"
