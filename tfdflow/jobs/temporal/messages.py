"""All that passes through Temporal. The server refuses a message of over 2 MB, and keeps the rest for days."""

import json
import os
from typing import Annotated

from pydantic import Field

from tfdflow.jobs.secrets import Secrets
from tfdflow.model.base import Data
from tfdflow.model.jobs import Job, Outcome

# The names of the activities.
HELLO = "tfdflow.hello"
RUN = "tfdflow.run"
END = "tfdflow.end"
READ = "tfdflow.read"

DECLINED = "Declined"
"""The type of the error with which a worker sends a job elsewhere."""
DEFAULT_LABEL = "default"
MAX_BYTES = 1_500_000
OutputName = Annotated[str, Field(pattern=r"^[a-z]+(-\d+)?\.(out|err|kind)$")]


class WorkerInfo(Data):
    """A worker's answer to HELLO. Every version must be able to read it."""

    name: str
    version: str
    labels: tuple[str, ...]
    slots: int


class JobRequest(Data):
    version: str
    job: Job
    """Its id is that of its placement on this worker."""
    brings: str
    """The ref that holds the job's commits."""
    returns: str
    """The ref for the commit that it makes."""


class JobReport(Data):
    outcome: Outcome
    """Its `changed` is left empty to keep the message small. The coordinator reads that from the commit."""
    tails: dict[OutputName, str] = {}
    """The end of each output file."""
    whole: bool = True
    """Whether the tails are all of the output."""
    leaving: bool = False
    """The worker takes no more jobs."""


class EndRequest(Data):
    job: str
    discard: str | None = None
    """Given when nobody will ask for the outcome: the ref to which it may have been pushed."""


class ReadRequest(Data):
    job: str
    file: OutputName | None = None
    """None asks only for the sizes of the files."""
    offset: int = 0


class OutputChunk(Data):
    sizes: dict[OutputName, int]
    data: str = ""
    """In base 64."""


def fits(message: Data) -> bool:
    return len(json.dumps(message.model_dump())) <= MAX_BYTES


def masked(words: str) -> str:
    """Git's complaint may quote a URL with a password in it."""
    return str(Secrets(os.environ, {"": words}).mask_value(words))


def without_secrets(job: Job) -> Job:
    """An agent's `env` travels as names alone, since no rule can tell which of its values are secret."""
    if not (call := job.call):
        return job
    agent = call.agent.model_copy(update={"env": dict.fromkeys(call.agent.env, "")})
    prompt = Secrets(os.environ, call.agent.env).mask_value(call.prompt)
    return job.model_copy(update={"call": call.model_copy(update={"agent": agent, "prompt": prompt})})


def with_own_secrets(job: Job) -> Job:
    """Raises KeyError for a variable that this machine lacks."""
    if not (call := job.call):
        return job
    agent = call.agent.model_copy(update={"env": {name: os.environ[name] for name in call.agent.env}})
    return job.model_copy(update={"call": call.model_copy(update={"agent": agent})})
