"""What a run says before it starts."""

import shlex

from tfdflow.launch.prepare import PreparedRun
from tfdflow.model.text import count
from tfdflow.model.workflow import OPERATOR
from tfdflow.rules.agents import binding_for
from tfdflow.views.facts import Facts
from tfdflow.views.words import cut, duration, fitted, table

LISTED_TASKS = 12
_CAPS = ("max_calls", "max_cost", "max_tokens", "max_tasks")


def launch_facts(launch: PreparedRun) -> Facts:
    settings = launch.settings
    config = settings.config
    workflow = settings.workflows[settings.workflow]
    agents = {}
    for node in workflow.nodes.values():
        if node.role and node.role != OPERATOR:
            binding = binding_for(config, node.role, node.phase)
            agents[node.role] = " then ".join(binding.agent)
            if binding.model:
                agents[node.role] += f" ({binding.model})"
    gates = list(config.gates)
    if config.layers:
        gates.insert(0, "tfdflow layers")
    server = config.executor.temporal
    return {
        "run": launch.id,
        "repo": str(launch.site.checkout.project),
        "workflow": settings.workflow,
        "tasks": [{"id": task.id, "title": task.title, "stuck": task.id in launch.stuck} for task in launch.tasks],
        "left_out": launch.left_out,
        "agents": agents,
        "gates": gates if settings.lands or workflow.of_phase("gate") else [],
        "limits": config.limits.model_dump(exclude_none=True),
        "moves": _moves(launch),
        "workers": server and f"on {server}",
        "start": launch.site.tip.commit,
        "forecast": {"calls": launch.calls, "seconds": launch.seconds},
        "notices": launch.notices,
    }


def _moves(launch: PreparedRun) -> str:
    """Which refs the run will change."""
    config = launch.settings.config
    target = launch.site.target.name
    if not launch.settings.lands:
        moves = "nothing"
    elif config.land == "push":
        moves = f"{target}, by pushing"
    elif config.land == "pr":
        moves = f"pushes a branch and opens a pull request against {target} for each task"
    elif config.executor.temporal:
        moves = f"the local branch {target}"
    else:
        moves = f"the local branch {target}; nothing is pushed"
    if config.executor.temporal:
        # The setting is named and not quoted, because its URL may hold a password.
        remote = "`executor.remote`" if config.executor.remote else "origin"
        moves += f"; unreviewed commits are pushed to {remote} for the workers, under refs/tfdflow/"
    return moves


def launch_text(facts: Facts) -> str:
    sections = {
        "Repo": [shlex.quote(facts["repo"])],
        "Tasks": _task_lines(facts["tasks"], facts["workflow"]),
        "Agents": _agent_lines(facts["agents"]),
        "Workers": [facts["workers"]] if facts["workers"] else [],
        "Gates": facts["gates"],
        "Limits": [_limits_text(facts["limits"])],
        "Forecast": [_forecast_text(facts["forecast"])],
        "Moves": [facts["moves"]],
        "From": [facts["start"][:10]],
    }
    rows = []
    for label, lines in sections.items():
        rows += [(label if number == 0 else "", line) for number, line in enumerate(lines)]
    # A notice is never wrapped, since it may end in a command to copy.
    notices = [f"Note: {notice}" for notice in facts["notices"]]
    return "\n".join([*fitted(rows), *notices, ""])


def _task_lines(tasks: list[Facts], workflow: str) -> list[str]:
    listed = tasks[:LISTED_TASKS]
    id_width = max((len(task["id"]) for task in listed), default=0)
    title_width = max(20, 68 - id_width)
    lines = [f"{len(tasks)}, through the workflow {workflow}"]
    lines += table([(task["id"], cut(task["title"], title_width)) for task in listed])
    if more := len(tasks) - len(listed):
        lines.append(f"and {more} more")
    if stuck := [task["id"] for task in tasks if task["stuck"]]:
        lines.append(f"{len(stuck)} cannot run until the roadmap is mended: {cut(', '.join(stuck), 200)}")
    return lines


def _agent_lines(agent_of_role: dict[str, str]) -> list[str]:
    roles_of_agent: dict[str, list[str]] = {}
    for role, agent in agent_of_role.items():
        roles_of_agent.setdefault(agent, []).append(role)
    if len(roles_of_agent) == 1:
        return list(roles_of_agent)
    return [f"{agent}: {', '.join(roles)}" for agent, roles in roles_of_agent.items()]


def _limits_text(limits: Facts) -> str:
    at_once = [count(limits["tasks"], "task"), count(limits["agents"], "agent"), count(limits["gates"], "gate")]
    caps = [f"{name} {limits[name]:g}" for name in _CAPS if name in limits]
    return f"{', '.join(at_once)} at a time; {', '.join(caps)}"


def _forecast_text(forecast: Facts) -> str:
    text = f"about {count(forecast['calls'], 'agent call')}"
    if forecast["seconds"] and forecast["seconds"] >= 1:
        text += f", and {duration(forecast['seconds'])} at best"
    return text
