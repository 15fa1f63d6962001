"""The landing queue as the journal shows it: the gates under way, who waits for one, and what has landed."""

from tfdflow.views.facts import Facts
from tfdflow.views.history import NOT_ENDED
from tfdflow.views.timeline import Timeline

_WAITS_FOR = {"gating": "waits for a gate", "landing": "waits to land", "requested": "waits for its pull request"}


def queue_facts(timeline: Timeline) -> list[Facts]:
    """The batch in each running gate, then each task that waits, oldest first."""
    gates = [gate for gate in timeline.history.running if gate.phase == "gate"]
    in_a_gate = {task for gate in gates for task in gate.tasks}
    waiting: list[Facts] = [
        {"tasks": [name], "what": _WAITS_FOR[task["status"]], "since": timeline.history.tasks[name].changed}
        for name, task in timeline.tasks.items()
        if task["status"] in _WAITS_FOR and name not in in_a_gate
    ]
    running = [{"tasks": gate.tasks, "what": f"in the {gate.label}", "since": gate.start} for gate in gates]
    return running + sorted(waiting, key=lambda entry: entry["since"])


def landed_facts(timeline: Timeline) -> list[Facts]:
    """Newest first. `seconds` run from the task's first job to its landing."""
    landed = []
    for name, task in timeline.tasks.items():
        past = timeline.history.tasks[name]
        if not past.commit or past.ended == NOT_ENDED:
            continue
        began = past.jobs[0].start if past.jobs else past.added
        costs = [job.cost for job in past.jobs if job.cost is not None]
        landed.append(
            {
                "id": name,
                "title": task["title"],
                "commit": past.commit,
                "at": past.ended,
                "seconds": past.ended - began,
                "cost": sum(costs) if costs else None,
            }
        )
    return sorted(landed, key=lambda task: -task["at"])
