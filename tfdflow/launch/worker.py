"""From `tfdflow worker`'s options to a worker that serves: its folder, its clone and its settings."""

import os
import re
import socket
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tfdflow import __version__
from tfdflow.jobs import temporal
from tfdflow.jobs.local import LocalExecutor
from tfdflow.jobs.temporal.messages import DEFAULT_LABEL, WorkerInfo, masked
from tfdflow.jobs.temporal.transfer import CommitTransfer, project_of
from tfdflow.model.config import Config, ExecutorConfig
from tfdflow.model.documents import read_toml, toml_line, validated
from tfdflow.model.errors import UserError
from tfdflow.model.paths import CONFIG_FILE
from tfdflow.model.text import decode, slug
from tfdflow.project.settings import user_config_file
from tfdflow.repo.clone import Clone
from tfdflow.repo.git import GitError
from tfdflow.sidecar import locks
from tfdflow.sidecar.files import read_text
from tfdflow.sidecar.layout import Sidecar, repository_root

# Temporal's library is an extra, and these modules import it.
lazy from tfdflow.jobs.temporal.cluster import Cluster
lazy from tfdflow.jobs.temporal.worker import Worker


@dataclass(frozen=True)
class Offer:
    """The options of `tfdflow worker`."""

    repo: str
    slots: int
    labels: tuple[str, ...]
    temporal: str | None
    config: Path | None
    name: str | None
    folder: Path | None
    copy_from: Path | None


async def work(offer: Offer, say: Callable[[str], None]) -> None:
    temporal.require_library()
    name = socket.gethostname() if offer.name is None else offer.name
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise UserError(f"'{name}' cannot name a worker", "Give --name with letters, digits, dots and dashes.")
    remote = str(Path(offer.repo).resolve()) if os.path.exists(offer.repo) else offer.repo  # noqa: PTH110
    copy_from = offer.copy_from and repository_root(offer.copy_from)
    clone = _open_clone(remote, name, offer.folder)
    settings = _settings(offer, clone, remote)
    cluster = await Cluster.connect(settings, remote)
    os.environ.pop(settings.api_key_env or "", None)  # a job that had the key could give orders to every worker
    info = WorkerInfo(name=name, version=__version__, labels=offer.labels or (DEFAULT_LABEL,), slots=offer.slots)
    local = LocalExecutor(clone, copy_from)
    with closing(local.processes):
        local.processes.warm_up()
        await Worker(info, local, CommitTransfer(clone, remote), say).serve(cluster)


def _open_clone(remote: str, name: str, folder: Path | None) -> Clone:
    state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
    sidecar = Sidecar((folder or state / "tfdflow/workers" / f"{slug(project_of(remote))}-{name}").resolve())
    sidecar.root.parent.mkdir(parents=True, exist_ok=True)
    if sidecar.root.exists() and any(sidecar.root.iterdir()) and not sidecar.lock("worker").exists():
        raise UserError(f"{sidecar.root} holds something else", "Give --folder an empty or new folder.")
    sidecar.create()
    if locks.take(sidecar.lock("worker")) is None:
        raise UserError(f"another worker is using {sidecar.root}", "Give this one its own --name and --folder.")
    # A worker's commits are squashed into the operator's own, so a made-up git identity will do.
    settings = [("remote.origin.url", remote), ("user.name", name), ("user.email", "worker@tfdflow.invalid")]
    try:
        clone = Clone(sidecar, remote, settings)
    except GitError as error:
        raise UserError(masked(error.cause), "Check --repo, and that git can reach it without a prompt.") from None
    clone.clear_stale_locks()
    return clone


def _settings(offer: Offer, clone: Clone, remote: str) -> ExecutorConfig:
    """`[executor]` of the project's file over the user's, as in a run. The rest of both comes with each job."""
    texts = {}
    if (user := user_config_file()).exists():
        texts[str(user)] = read_text(user)
    if offer.config:
        texts[str(offer.config)] = read_text(offer.config)
    else:
        with suppress(GitError):  # a remote that only carries jobs has no branch
            name = f"the remote's {CONFIG_FILE}"
            texts[name] = decode(clone.git.read(clone.fetch(remote, "HEAD"), CONFIG_FILE) or b"", name)
    fields: dict[str, object] = {}
    for name, text in texts.items():
        table = {"executor": read_toml(text, name).get("executor", {})}
        fields |= validated(Config, table, name, partial(toml_line, text)).executor.model_dump(exclude_unset=True)
    if offer.temporal:
        fields["temporal"] = offer.temporal
    settings = validated(ExecutorConfig, fields, "--temporal")
    if not settings.temporal:
        fix = "Give --temporal HOST:PORT, or --config with a file that sets `temporal` under [executor]."
        raise UserError("no Temporal server is named", fix)
    return settings
