"""What a run says before it starts."""

import shlex
from typing import Any

from tfdflow.launch.prepare import PreparedRun
from tfdflow.model.text import count
from tfdflow.model.workflow import OPERATOR
from tfdflow.rules.agents import binding_for
from tfdflow.views.words import cut, duration, fitted, table

LISTED_TASKS = 12


def launch_facts(launch: PreparedRun) -> dict[str, Any]:
    settings, config = launch.settings, launch.settings.config
    workflow = settings.workflows[settings.workflow]
    agents = {}
    for node in workflow.nodes.values():
        if node.role and node.role != OPERATOR:
            binding = binding_for(config, node.role, node.phase)
            agents[node.role] = " then ".join(binding.agent) + (f" ({binding.model})" if binding.model else "")
    gates = [*(["tfdflow layers"] if config.layers else []), *config.gates]
    target = launch.site.target.name
    cluster = config.executor
    relay = "`executor.remote`" if cluster.remote else "origin"  # a URL may hold a password
    travel = f"; unreviewed commits are pushed to {relay} for the workers, under refs/tfdflow/"
    moves = {
        "branch": f"the local branch {target}" + "; nothing is pushed" * (not cluster.temporal),
        "push": f"{target}, by pushing",
        "pr": f"pushes a branch and opens a pull request against {target} for each task",
    }
    return {
        "run": launch.id,
        "repo": str(launch.site.checkout.project),
        "workflow": settings.workflow,
        "tasks": [{"id": task.id, "title": task.title, "stuck": task.id in launch.stuck} for task in launch.tasks],
        "left_out": launch.left_out,
        "agents": agents,
        "gates": gates if settings.lands or workflow.of_phase("gate") else [],
        "limits": config.limits.model_dump(exclude_none=True),
        "moves": (moves[config.land] if settings.lands else "nothing") + travel * bool(cluster.temporal),
        "workers": cluster.temporal and f"on {cluster.temporal}",
        "start": launch.site.tip.commit,
        "forecast": {"calls": launch.calls, "seconds": launch.seconds},
        "notices": launch.notices,
    }


def launch_text(facts: dict[str, Any]) -> str:
    tasks, limits, forecast = facts["tasks"], facts["limits"], facts["forecast"]
    id_width = max((len(task["id"]) for task in tasks[:LISTED_TASKS]), default=0)
    listed = table([(task["id"], cut(task["title"], max(20, 68 - id_width))) for task in tasks[:LISTED_TASKS]])
    roles: dict[str, list[str]] = {}
    for role, agent in facts["agents"].items():
        roles.setdefault(agent, []).append(role)
    caps = [
        f"{name} {limits[name]:g}" for name in ("max_calls", "max_cost", "max_tokens", "max_tasks") if name in limits
    ]
    at_once = ", ".join(count(limits[f"{noun}s"], noun) for noun in ("task", "agent", "gate"))
    rows = {
        "Repo": [shlex.quote(facts["repo"])],
        "Tasks": [f"{len(tasks)}, through the workflow {facts['workflow']}", *listed],
        "Agents": [agent if len(roles) == 1 else f"{agent}: {', '.join(names)}" for agent, names in roles.items()],
        "Workers": [facts["workers"]] * bool(facts["workers"]),
        "Gates": facts["gates"],
        "Limits": [f"{at_once} at a time; {', '.join(caps)}"],
        "Forecast": [
            f"about {count(forecast['calls'], 'agent call')}"
            + (f", and {duration(forecast['seconds'])} at best" if (forecast["seconds"] or 0) >= 1 else "")
        ],
        "Moves": [facts["moves"]],
        "From": [facts["start"][:10]],
    }
    if len(tasks) > LISTED_TASKS:
        rows["Tasks"].append(f"and {len(tasks) - LISTED_TASKS} more")
    if stuck := [task["id"] for task in tasks if task["stuck"]]:
        rows["Tasks"].append(f"{len(stuck)} cannot run until the roadmap is mended: {cut(', '.join(stuck), 200)}")
    cells = [("" if number else label, line) for label, lines in rows.items() for number, line in enumerate(lines)]
    # A notice is never wrapped, since it may end in a command to copy.
    return "\n".join([*fitted(cells), *(f"Note: {notice}" for notice in facts["notices"]), ""])
