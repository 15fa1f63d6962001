"""The landing queue as the journal shows it: the gates under way, who waits for one, and what has landed."""

from typing import Any

from tfdflow.views.history import OPEN
from tfdflow.views.timeline import Timeline

_WAITS_FOR = {"gating": "waits for a gate", "landing": "waits to land", "requested": "waits for its pull request"}


def queue_facts(timeline: Timeline) -> list[dict[str, Any]]:
    """The batch in each running gate, then each task that waits, oldest first."""
    gates = [gate for gate in timeline.history.running if gate.phase == "gate"]
    served = {task for gate in gates for task in gate.tasks}
    waiting: list[dict[str, Any]] = [
        {"tasks": [name], "what": _WAITS_FOR[task["status"]], "since": timeline.history.lives[name].changed}
        for name, task in timeline.tasks.items()
        if task["status"] in _WAITS_FOR and name not in served
    ]
    running = [{"tasks": gate.tasks, "what": f"in the {gate.label}", "since": gate.start} for gate in gates]
    return running + sorted(waiting, key=lambda entry: entry["since"])


def landed_facts(timeline: Timeline) -> list[dict[str, Any]]:
    """Newest first. `seconds` run from the task's first job to its landing."""
    landed = []
    for name, task in timeline.tasks.items():
        life = timeline.history.lives[name]
        if life.commit and life.ended != OPEN:
            costs = [job.cost for job in life.jobs if job.cost is not None]
            landed.append(
                {"id": name, "title": task["title"], "commit": life.commit, "at": life.ended}
                | {"seconds": life.ended - (life.jobs[0].start if life.jobs else life.added)}
                | {"cost": sum(costs) if costs else None}
            )
    return sorted(landed, key=lambda task: -task["at"])
