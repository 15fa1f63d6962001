"""Run many seeds on all cores and stop at the first that fails, or replay one seed with its trace."""

import argparse
import sys
import time
from collections import Counter
from functools import partial
from multiprocessing import Pool

from simulation.night import simulate


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m simulation", description=__doc__)
    parser.add_argument("--seeds", type=int, default=100_000, help="how many to run")
    parser.add_argument("--first", type=int, default=0, help="the seed to begin with")
    parser.add_argument("--replay", type=int, metavar="SEED", help="print one seed's trace")
    parser.add_argument("--tasks", type=int, default=5, help="the most tasks in a graph")
    parser.add_argument("--calm", action="store_true", help="no trouble at all, to compare ways of scheduling")
    options = parser.parse_args()
    run = partial(simulate, most_tasks=options.tasks, calm=options.calm)
    if options.replay is not None:
        return _replay(run, options.replay, options)
    began, counts, simulated = time.monotonic(), Counter[str](), 0.0
    with Pool() as pool:
        for verdict in pool.imap(run, range(options.first, options.first + options.seeds), chunksize=50):
            if verdict.broken:
                return _replay(run, verdict.seed, options)
            counts += verdict.counts
            simulated += verdict.seconds
    print(f"{options.seeds:,} seeds kept every promise, in {time.monotonic() - began:.1f} s.")
    print(f"A run took {simulated / options.seeds:,.1f} simulated seconds on average. In all there were:")
    print("\n".join(f"{number:>12,} {what}" for what, number in sorted(counts.items())))
    return 0


def _replay(run: partial, seed: int, options: argparse.Namespace) -> int:
    verdict = run(seed, tracing=True)
    print("\n".join(verdict.trace))
    if not verdict.broken:
        return 0
    calm = " --calm" if options.calm else ""
    print(f"\nSeed {seed} breaks the promise that {verdict.broken}.")
    print(f'Replay it with: make simulate ARGS="--replay {seed} --tasks {options.tasks}{calm}"')
    return 1


if __name__ == "__main__":
    sys.exit(main())
