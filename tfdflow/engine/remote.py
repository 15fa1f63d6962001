"""The coordinator's use of a cluster: running jobs on workers, and fetching their output."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import anyio

from tfdflow.gates.runner import jobs_of_gate
from tfdflow.jobs import temporal
from tfdflow.jobs.executor import Executor
from tfdflow.jobs.temporal.placement import placement_of
from tfdflow.model import config
from tfdflow.model.errors import UserError
from tfdflow.repo.checkout import Checkout
from tfdflow.repo.clone import Clone
from tfdflow.sidecar.database import Database
from tfdflow.sidecar.stored_run import read_settings

# Temporal's library is an extra, and these modules import it.
lazy from tfdflow.jobs.temporal import output
lazy from tfdflow.jobs.temporal.cluster import Cluster
lazy from tfdflow.jobs.temporal.executor import TemporalExecutor


def _remote(settings: config.ExecutorConfig, checkout: Checkout) -> str:
    if not (remote := settings.remote or checkout.url_of(checkout.main_remote, pushing=True)):
        fix = "Set `remote` under [executor] to a git URL that every machine can push to."
        raise UserError("commits cannot reach the workers, as the repository has no remote", fix)
    return str((checkout.root / remote).resolve()) if (checkout.root / remote).exists() else remote


@asynccontextmanager
async def remote_executor(
    settings: config.ExecutorConfig, checkout: Checkout, clone: Clone, note: Callable[[str], None]
) -> AsyncIterator[Executor]:
    temporal.require_library()
    remote = _remote(settings, checkout)
    async with TemporalExecutor(await Cluster.connect(settings, remote), clone, remote, note).serving() as executor:
        yield executor


def fetch_output(database: Database, job: str) -> str | None:
    """Bring a remote job's whole output into its folder. Returns a warning if that cannot be done."""
    sidecar = database.sidecar
    frozen = read_settings(database, job.partition("/")[0]).config
    placements = filter(None, (placement_of(sidecar, part) for part in jobs_of_gate(frozen, job)))
    if not (wanted := [placement for placement in placements if not placement.output_is_here]):
        return None

    async def fetch() -> None:
        temporal.require_library()
        settings = frozen.executor.model_copy(update={"wait_seconds": 5})
        if not settings.temporal:
            raise UserError("the run no longer names a Temporal server")
        cluster = await Cluster.connect(settings, _remote(settings, Checkout(sidecar.repo)))
        for placement in wanted:
            await output.fetch(cluster, sidecar, placement)

    try:
        anyio.run(fetch)
    except UserError as error:
        return f"This is not the whole output: {error.cause}"
    return None
