"""Gating outside any run: for `assess`, and for a launch that has no task to build."""

import secrets
from collections.abc import Callable
from contextlib import closing

import anyio

from tfdflow.engine.site import Site
from tfdflow.gates.runner import Gates
from tfdflow.jobs.local import LocalExecutor
from tfdflow.landing.branch.target import BranchTarget
from tfdflow.model.changes import GateResult, Point
from tfdflow.model.config import Config
from tfdflow.model.errors import RunFault
from tfdflow.project.ask import ASKS
from tfdflow.repo.checkout import Checkout
from tfdflow.repo.clone import Clone
from tfdflow.sidecar import locks
from tfdflow.sidecar.database import Database


async def gate_alone(
    checkout: Checkout, clone: Clone, config: Config, point: Point, may_run: Callable[[], bool]
) -> GateResult | None:
    """`may_run` is asked if no pass is on record. None if it says no."""
    executor, run = LocalExecutor(clone, checkout.root), f"{ASKS}/{secrets.token_hex(4)}"
    gates = Gates(run, config, Database(clone.sidecar, create=True), executor, lambda _: None)
    if (passed := gates.evidence(point.tree)) is not None:
        return GateResult(green=True, output=passed)
    if not may_run():
        return None
    with closing(executor.processes):
        try:
            return await gates.run(gates.announce(point.commit, point.tree))
        finally:  # no journal will come back for this job, so it ends with its caller
            with anyio.CancelScope(shield=True):
                await executor.release_all(run, but=())


def bring_up_to_date(site: Site, tell: Callable[[str], None]) -> None:
    """Rebuild the branch even with nothing to build, or the user's next merge would bring back what they undid."""
    target = site.target
    if not isinstance(target, BranchTarget) or not target.is_outdated():
        return

    def announce() -> bool:
        tell(f"Gating {target.name} on {site.config.base} as it is now.")
        return True

    result = anyio.run(gate_alone, site.checkout, site.clone, site.config, site.tip, announce)
    if not result or not result.green:
        cause = f"{target.name} is left as it was, since the gates fail on it once rebuilt: {result and result.output}"
        raise RunFault(cause, f"Mend that on {site.config.base} or on the branch, and run tfdflow again.")
    said = len(target.remarks)
    with locks.held(site.clone.sidecar.lock("host")):
        target.advance(site.tip.commit)  # if another run was first, it has rebuilt the branch itself
    for remark in target.remarks[said:]:
        tell(remark)
