"""One call to an agent, and what comes back."""

from typing import Any, Literal

from tfdflow.model.base import Data
from tfdflow.model.config import Agent

FaultKind = Literal[
    "crash",  # a bad exit, or exit 0 with no result
    "timeout",  # past the deadline, or silent for too long
    "unreadable",  # it finished, but its reply is missing or does not fit the schema
    "limit",  # a rate or usage limit
    "overload",  # the provider is overloaded or unreachable
    "unusable",  # no login, no program, no sandbox or no such model: only the operator can mend it
    "mismatch",  # another model answered than the one asked for
    "interrupted",  # stopped by the operator or by the machine going down
]


class Fault(Data):
    kind: FaultKind
    text: str
    fix: str = ""
    """What the operator can do about it, such as the login command."""
    retry_at: float | None = None
    """When a limit ends, in seconds since the epoch, if the provider said."""


class Usage(Data):
    """None means unknown, which is not zero."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None


class Session(Data):
    """A conversation that a later call may continue, in the worktree where it began."""

    id: str
    total: Usage = Usage()
    """Spent so far, for the CLIs that report running totals."""


class Call(Data):
    agent: Agent
    """With the role's model and effort filled in."""
    writes: bool
    """A builder; every other call gets the CLI's read-only mode."""
    prompt: str
    reply_schema: dict[str, Any]
    session: Session | None = None
    exact: bool = True
    """An answer from another model is a fault. Otherwise it is only recorded."""
    title: str = ""
    """A name for the conversation, where the CLI shows one."""
    commands: tuple[str, ...] = ()
    """The project's gate, setup and format commands, which a builder must be able to run."""


class Answer(Data):
    """Has a reply or a fault. The host validates the reply."""

    reply: dict[str, Any] | None = None
    fault: Fault | None = None
    usage: Usage = Usage()
    """Of this call alone."""
    session: Session | None = None
    model: str | None = None
    """The model that the CLI says answered, if it says."""
    effort: str | None = None
