"""What the host itself costs."""

import statistics

from bench.project import Project, Timing, chain, heading, project, real_graphs, row, wide
from bench.scripts import Weather

FOLDERS = 100
CPU = "Coordinator's CPU a job", "Its git commands' CPU a job"


def _cpu(scratch: Project, timing: Timing) -> tuple[int, str, str]:
    """The number of jobs, and each one's share of the CPU."""
    jobs = len(scratch.calls()) + len(scratch.events("GateStarted"))
    return jobs, f"{1000 * timing.own_cpu / jobs:.0f} ms", f"{1000 * timing.child_cpu / jobs:.0f} ms"


def cpu(names: list[str]) -> None:
    heading("Calls and gates of 1 s", "Graph", "Jobs", *CPU)
    for name in names or ["corbusier"]:
        with project(real_graphs()[name], Weather()) as scratch:
            row(name, *_cpu(scratch, scratch.run()))


def scale(sizes: list[str]) -> None:
    """The tree keeps its size, so that only the number of tasks differs. `job_start` varies the tree."""
    heading("Calls and gates that take no time", "Tasks", "Jobs", *CPU, "Time a task", "Peak memory")
    files = {f"src/{folder}/{item}": "" for folder in range(FOLDERS) for item in "abc"}
    for tasks in map(int, sizes or (20, 200, 2000)):
        with project(wide(tasks), Weather(seconds=0, folders=FOLDERS), files) as scratch:
            timing = scratch.run()
            row(tasks, *_cpu(scratch, timing), f"{1000 * timing.seconds / tasks:.0f} ms", f"{timing.megabytes:.0f} MB")


def job_start(sizes: list[str]) -> None:
    """The pool is warm once it has stopped growing."""
    heading("From a job's journal entry to its agent's start, with a warm pool", "Files", "Jobs", "Median", "Slowest")
    for count in map(int, sizes or (20, 20_000)):
        files = {f"lib/{n // 100}/{n}.txt": f"File {n}\n" * 100 for n in range(count)}
        with project(chain(6), Weather(), files) as scratch:
            scratch.run()
            began = {call.step: call.began for call in scratch.calls()}
            first_ends: dict[str, float] = {}
            for job in scratch.events("JobFinished"):
                first_ends.setdefault(job["outcome"]["worktree"], job["at"])
            warm = [job for job in scratch.events("JobStarted") if job["at"] > max(first_ends.values())]
            waits = [began[job["task"], job["node"], job["item"]] - job["at"] for job in warm]
        row(count, len(waits), f"{statistics.median(waits):.2f} s", f"{max(waits):.2f} s")
