"""A gate-bound roadmap on one worker and on four: `python -m bench.cluster`. See docs/cluster.md."""

import argparse
import tempfile
import time
from pathlib import Path

from tests.cluster.machines import Server, start_workers
from tests.workshop import Workshop, chain
from tfdflow.sidecar.database import Database
from tfdflow.sidecar.layout import Sidecar

TASKS, COMMANDS, TARGET = 2, 4, 3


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
    query = "SELECT json_extract(body, '$.result'), count(*) FROM events WHERE kind = 'GateFinished' GROUP BY 1"
    results = ", ".join(f"{n} {result}" for result, n in Database(Sidecar(shop.sidecar)).rows(query))
    print(f"  {workers} x 1 slot: {took:5.1f} s  (gates: {results})", flush=True)
    return took


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=8, help="how long each gate command sleeps")
    seconds = parser.parse_args().seconds
    print(f"A chain of {TASKS} tasks, gated by {COMMANDS} commands that sleep {seconds:g} s each", flush=True)
    with tempfile.TemporaryDirectory(prefix="tfdflow-bench-") as scratch, Server(Path(scratch, "server")) as server:
        one, four = (measure(server, Path(scratch, f"on-{n}").resolve(), n, seconds) for n in (1, 4))
    print(f"  four workers are {one / four:.2f}x as fast as one (target: {TARGET}x)")
    raise SystemExit(one / four < TARGET)


if __name__ == "__main__":
    main()
