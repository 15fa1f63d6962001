"""Where the calls and the money went. A cost that no agent reported is unknown, which is not zero."""

import json
from collections.abc import Sequence
from typing import Any

from tfdflow.model.text import count, one_line
from tfdflow.sidecar.database import Database
from tfdflow.views.words import duration, table

_SUMS = "total(calls), total(seconds), total(tokens), total(cost), total(priced)"
_FELL_THROUGH = ("parked", "blocked", "skipped", "discarded")


def total_spend(database: Database, run: str) -> dict[str, Any]:
    return _figures(database.rows(f"SELECT {_SUMS} FROM spend WHERE run = ?", run)[0][:])


def breakdown(database: Database, run: str) -> dict[str, dict[str, Any]]:
    """By task, role, agent and model. The model of an agent that names none is ""."""
    query = f"SELECT {{0}}, {_SUMS} FROM spend WHERE run = ? GROUP BY {{0}}"
    return {
        key: {row[0]: _figures(row[1:]) for row in database.rows(query.format(key), run)}
        for key in ("task", "role", "agent", "model")
    }


def _figures(sums: Sequence[float]) -> dict[str, Any]:
    calls, seconds, tokens, cost, priced = sums
    return {
        "calls": int(calls),
        "agent_seconds": round(seconds, 1),
        "tokens": int(tokens) or None,
        "cost": round(cost, 6) if priced else None,
        "calls_of_unknown_cost": max(0, int(calls - priced)),
    }


def wasted_calls(database: Database, run: str) -> int:
    """By look-ahead: reviews that had to be repeated, and all planning on work that has not gone on to land."""
    query = """SELECT task, total(json_extract(body, '$.wasted')) FROM events INDEXED BY events_by_kind
               WHERE kind = 'Reset' AND run = ? GROUP BY task"""
    wasted = database.mapping(query, run)
    query = f"""SELECT task, count(*) FROM events INDEXED BY events_by_task
                WHERE run = ?1 AND kind = 'JobStarted' AND json_extract(body, '$.ahead') AND task IN (
                    SELECT tasks.id FROM tasks, json_each(needs) WHERE run = ?1 AND status NOT IN ('landed', 'auditing')
                    AND value IN (SELECT id FROM tasks WHERE run = ?1 AND status IN {_FELL_THROUGH})
                ) GROUP BY task"""
    return int(sum((wasted | database.mapping(query, run)).values()))


def call_log(database: Database, run: str) -> list[dict[str, Any]]:
    """Each finished agent call, with its model's proof. This reads the run's whole journal."""
    started, calls = {}, []
    query = "SELECT kind, body FROM events WHERE +run = ? AND +kind IN ('JobStarted', 'JobFinished') ORDER BY seq"
    for kind, body in database.sql.execute(query, (run,)):
        event = json.loads(body)
        if kind == "JobStarted":
            started[event["job"]] = event
        elif (start := started.pop(event["job"])).get("agent"):
            answer = event["outcome"].get("answer", {})
            usage = answer.get("usage", {})
            calls.append(
                {name: event[name] for name in ("job", "task", "role", "agent")}
                | {
                    "asked_for": start.get("model"),
                    "model": answer.get("model"),
                    "proof": event.get("proof", "unverified"),
                    "instead_of": start.get("passed_over", []),
                    "worker": event["outcome"].get("worker"),
                    "agent_seconds": event["outcome"].get("seconds", 0),
                    "tokens": usage.get("input_tokens", 0) + usage.get("output_tokens", 0) or None,
                    "cost": usage.get("cost"),
                }
            )
    return calls


def cost_text(figures: dict[str, Any]) -> str:
    if figures["cost"] is None:
        return "none" if figures.get("calls") == 0 else "unknown"
    dollars = "<$0.01" if 0 < figures["cost"] < 0.005 else f"${figures['cost']:,.2f}"
    unknown = figures.get("calls_of_unknown_cost")
    return dollars + (f" + {count(unknown, 'call')} unknown" if unknown else "")


def total_text(figures: dict[str, Any]) -> str:
    return count(figures["calls"], "call") + (f", cost {cost_text(figures)}" if figures["calls"] else "")


def spend_text(spend: dict[str, dict[str, Any]], calls: list[dict[str, Any]]) -> str:
    lines = []
    for key, groups in spend.items():
        rows: list[tuple[str, ...]] = [(key.title(), "Calls", "Time", "Tokens", "Cost")]
        for name, sums in groups.items():
            rows.append((one_line(name) or "unknown", f"{sums['calls']:,}", *_cells(sums)))
        lines += ["", *table(rows)]
    rows = [("Call", "Agent", "Model", "Time", "Tokens", "Cost")]
    for call in calls:
        agent = call["agent"] + (f" (instead of {', '.join(call['instead_of'])})" if call["instead_of"] else "")
        rows.append((call["job"].partition("/")[2], agent, _model_text(call), *_cells(call)))
    return "\n".join([*lines, "", *table(rows)])


def _cells(figures: dict[str, Any]) -> tuple[str, str, str]:
    tokens = f"{figures['tokens']:,}" if figures["tokens"] else "unknown"
    return duration(figures["agent_seconds"]), tokens, cost_text(figures)


def _model_text(call: dict[str, Any]) -> str:
    """A model is taken as proven only if the agent's CLI named it."""
    if call["proof"] == "mismatch":
        return one_line(f"{call['model']} (asked for {call['asked_for']})")
    return one_line(call["model"] or f"{call['asked_for'] or ''} UNVERIFIED")
