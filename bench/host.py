"""What the host itself costs."""

import statistics

from bench.project import chain, heading, project, row, wide
from bench.scripts import Weather

FOLDERS = 100


def scale(sizes: list[str]) -> None:
    """The tree keeps its size, so that only the number of tasks differs. `job_start` varies the tree."""
    columns = "Tasks", "Jobs", "Time a task", "Coordinator's CPU a job", "Its git commands' CPU a job", "Peak memory"
    heading("Calls and gates that take no time", *columns)
    files = {f"src/{folder}/{item}": "" for folder in range(FOLDERS) for item in "abc"}
    for tasks in map(int, sizes or (20, 200, 2000)):
        with project(wide(tasks), Weather(seconds=0, folders=FOLDERS), files) as scratch:
            timing = scratch.run()
            jobs = len(scratch.calls()) + len(scratch.events("GateStarted"))
        shares = timing.seconds / tasks, timing.own_cpu / jobs, timing.child_cpu / jobs
        row(tasks, jobs, *(f"{1000 * share:.0f} ms" for share in shares), f"{timing.megabytes:.0f} MB")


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
