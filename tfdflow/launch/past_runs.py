"""How long things took in earlier runs, for the forecast."""

from collections import Counter, defaultdict

from tfdflow.model.events import JobFinished
from tfdflow.model.workflow import Workflow
from tfdflow.rules.forecast import Load, Pace
from tfdflow.sidecar import passes, spend, tasks
from tfdflow.sidecar.database import Database
from tfdflow.sidecar.journal import Journal

RECALLED_TASKS = 50


def past_pace(database: Database) -> Pace | None:
    spent = spend.of_all_runs(database)
    if not spent.calls or not spent.seconds:
        return None
    return Pace(spent.seconds / spent.calls, passes.mean_seconds(database))


def past_loads(database: Database, workflow: Workflow) -> dict[str, Load]:
    """The means of the last tasks that went through the workflow, if any has. Gates are the run's, not a task's."""
    if not (recalled := tasks.last_completed(database, workflow.name, RECALLED_TASKS)):
        return {}
    jobs: Counter[str] = Counter()
    seconds: dict[str, float] = defaultdict(float)
    spans: dict[str, float] = defaultdict(float)
    for task in recalled:
        last_end: dict[str, float] = {}
        for _, end, job in Journal(database, task.run).recorded_for(task.id, JobFinished):
            jobs[job.node] += 1
            seconds[job.node] += job.outcome.seconds
            spans[job.node] += min(job.outcome.seconds, end - last_end.get(job.node, 0))
            last_end[job.node] = end
    count = len(recalled)
    names = [name for name, node in workflow.nodes.items() if node.phase != "gate"]
    return {name: Load(jobs[name] / count, seconds[name] / count, spans[name] / count) for name in names}
