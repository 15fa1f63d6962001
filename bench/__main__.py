"""`make bench` runs every part. `make bench ARGS="even chain weaver"` runs one, on the graphs, seeds or sizes named."""

import sys

from bench import cluster, commands, host, schedules

PARTS = {
    "even": schedules.even,
    "generated": schedules.generated,
    "independent": schedules.independent,
    "no-lookahead": schedules.no_lookahead,
    "rough": schedules.rough,
    "scale": host.scale,
    "cpu": host.cpu,
    "job-start": host.job_start,
    "commands": commands.every_command,
    "cluster": cluster.compare,
}

if sys.argv[1:] and sys.argv[1] not in PARTS:
    sys.exit(f"{__doc__}\nThe parts: {', '.join(PARTS)}")
for name in sys.argv[1:2] or PARTS:
    PARTS[name](sys.argv[2:])
