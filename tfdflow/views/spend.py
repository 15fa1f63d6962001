"""Where the calls and the money went. A cost that no agent reported is unknown, which is not zero."""

from tfdflow.model.text import count, one_line
from tfdflow.sidecar import spend
from tfdflow.sidecar.database import Database
from tfdflow.views.facts import Facts
from tfdflow.views.words import duration, table
lazy from tfdflow.sidecar import event_rows

_GROUPINGS: tuple[spend.Grouping, ...] = ("task", "role", "agent", "model")


def total_spend(database: Database, run: str) -> Facts:
    return _figures(spend.of_run(database, run))


def breakdown(database: Database, run: str) -> dict[str, dict[str, Facts]]:
    """By task, role, agent and model. The model of an agent that names none is ""."""
    return {
        by: {name: _figures(spent) for name, spent in spend.grouped(database, run, by).items()} for by in _GROUPINGS
    }


def _figures(spent: spend.Spent) -> Facts:
    return {
        "calls": spent.calls,
        "agent_seconds": round(spent.seconds, 1),
        "tokens": spent.tokens or None,
        "cost": round(spent.cost, 6) if spent.priced else None,
        "calls_of_unknown_cost": max(0, spent.calls - spent.priced),
    }


def wasted_calls(database: Database, run: str) -> int:
    """What look-ahead wasted: reviews that had to be repeated, and all planning on work that did not land."""
    # For a task that is in both, the second count includes the first, and so replaces it.
    by_task = spend.calls_redone(database, run) | spend.calls_ahead_in_vain(database, run)
    return sum(by_task.values())


def call_log(database: Database, run: str) -> list[Facts]:
    """Each finished agent call, with its model's proof. This reads the run's whole journal."""
    open_jobs: dict[str, Facts] = {}
    calls = []
    for row in event_rows.of_run(database, run):
        if row.kind == "JobStarted":
            started = row.fields()
            open_jobs[started["job"]] = started
        elif row.kind == "JobFinished":
            finished = row.fields()
            started = open_jobs.pop(finished["job"])
            if started.get("agent"):
                calls.append(_call_facts(started, finished))
    return calls


def _call_facts(started: Facts, finished: Facts) -> Facts:
    outcome = finished["outcome"]
    answer = outcome.get("answer", {})
    usage = answer.get("usage", {})
    tokens = usage.get("input_tokens", 0) + usage.get("output_tokens", 0)
    return {
        "job": finished["job"],
        "task": finished["task"],
        "role": finished["role"],
        "agent": finished["agent"],
        "asked_for": started.get("model"),
        "model": answer.get("model"),
        "proof": finished.get("proof", "unverified"),
        "instead_of": started.get("passed_over", []),
        "worker": outcome.get("worker"),
        "agent_seconds": outcome.get("seconds", 0),
        "tokens": tokens or None,
        "cost": usage.get("cost"),
    }


def cost_text(figures: Facts) -> str:
    if figures["cost"] is None:
        return "none" if figures.get("calls") == 0 else "unknown"
    dollars = "<$0.01" if 0 < figures["cost"] < 0.005 else f"${figures['cost']:,.2f}"
    if unknown := figures.get("calls_of_unknown_cost"):
        return f"{dollars} + {count(unknown, 'call')} unknown"
    return dollars


def total_text(figures: Facts) -> str:
    calls = count(figures["calls"], "call")
    return f"{calls}, cost {cost_text(figures)}" if figures["calls"] else calls


def spend_text(groupings: dict[str, Facts], calls: list[Facts]) -> str:
    lines = []
    for key, groups in groupings.items():
        rows: list[tuple[str, ...]] = [(key.title(), "Calls", "Time", "Tokens", "Cost")]
        for name, sums in groups.items():
            rows.append((one_line(name) or "unknown", f"{sums['calls']:,}", *_cells(sums)))
        lines += ["", *table(rows)]
    rows = [("Call", "Agent", "Model", "Time", "Tokens", "Cost")]
    for call in calls:
        agent = call["agent"]
        if call["instead_of"]:
            agent += f" (instead of {', '.join(call['instead_of'])})"
        rows.append((call["job"].partition("/")[2], agent, _model_text(call), *_cells(call)))
    return "\n".join([*lines, "", *table(rows)])


def _cells(figures: Facts) -> tuple[str, str, str]:
    tokens = f"{figures['tokens']:,}" if figures["tokens"] else "unknown"
    return duration(figures["agent_seconds"]), tokens, cost_text(figures)


def _model_text(call: Facts) -> str:
    """A model is taken as proven only if the agent's CLI named it."""
    if call["proof"] == "mismatch":
        return one_line(f"{call['model']} (asked for {call['asked_for']})")
    return one_line(call["model"] or f"{call['asked_for'] or ''} UNVERIFIED")
