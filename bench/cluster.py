"""A gate-bound roadmap on one worker and on four."""

import tempfile
import time
from pathlib import Path

from bench.project import heading, row
from tests.cluster.machines import Server, start_workers
from tests.workshop import Workshop, chain

TASKS, COMMANDS = 2, 4


def measure(server: Server, folder: Path, workers: int, seconds: float) -> float:
    """Each side has the config that suits it best, so that one worker pays for no needless jobs."""
    folder.mkdir()
    gates = [f"sleep {seconds:g} # suite {number}" for number in range(1, COMMANDS + 1)]
    shop = Workshop(folder, chain(TASKS), gates=gates, parallel_gates=workers > 1, limits={"gates": workers})
    try:
        server.join(shop, heartbeat_seconds=30)
        start_workers(shop, *(f"worker-{number}" for number in range(1, workers + 1)), slots=1)
        began = time.monotonic()
        (run := shop.start()).wait()
        took = time.monotonic() - began
        shop.finish(run)
        assert shop.landed() == list(chain(TASKS))
    finally:
        shop.power_cut()
    return took


def compare(seconds: list[str]) -> None:
    sleep = float(seconds[0]) if seconds else 8
    heading(f"A chain of {TASKS} tasks, gated by {COMMANDS} commands of {sleep:g} s", "Workers", "Seconds", "Gain")
    with tempfile.TemporaryDirectory(prefix="tfdflow-bench-") as scratch, Server(Path(scratch, "server")) as server:
        times = {
            workers: measure(server, Path(scratch, f"on-{workers}").resolve(), workers, sleep) for workers in (1, 4)
        }
    for workers, took in times.items():
        row(workers, f"{took:.1f}", f"{times[1] / took:.2f}x")
