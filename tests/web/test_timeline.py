"""Journals with chosen times, so that each wait's cause and length are known."""

import pytest

from tfdflow.model import events
from tfdflow.model.config import Limits
from tfdflow.model.jobs import Outcome
from tfdflow.sidecar.database import Database
from tfdflow.sidecar.journal import Journal
from tfdflow.sidecar.layout import Sidecar
from tfdflow.views import charts, retrospective
from tfdflow.views.history import History
from tfdflow.views.timeline import Timeline


def job(task, phase, start, end, seconds=None, **waits):
    names = {"task": task, "job": f"run/{task}/{phase}", "node": phase, "role": "any", "agent": "one"}
    outcome = Outcome(commit="c", seconds=seconds or end - start)
    started = events.JobStarted(phase=phase, commit="c", **names, **waits)
    return [(start, started), (end, events.JobFinished(outcome=outcome, **names))]


def gate(task, start, end):
    name = f"run/_gates/{task}"
    started = events.GateStarted(job=name, commit="c", key="k", tasks=(task,))
    landed = events.Landed(task=task, commit="c")
    return [(start, started), (end, events.GateFinished(job=name, result="green")), (end, landed)]


@pytest.fixture
def timeline(tmp_path):
    def make(needs, *timed):
        database = Database(Sidecar(tmp_path / "target.workshop"))
        added = [(0, events.TaskAdded(task=t, spec=events.Task(id=t, title=t, workflow="w"))) for t in needs]
        for at, event in sorted([*added, *timed], key=lambda pair: pair[0]):
            place = Journal(database, "run").append(event)
            database.sql.execute("UPDATE events SET at = ? WHERE seq = ?", (at, place))
        history = History("run", Limits(tasks=2, agents=9))
        history.catch_up(database)
        tasks = {task: {"id": task, "status": "landed", "detail": "", "needs": needs[task]} for task in needs}
        return Timeline(history, tasks, 0, history.last_at)

    return make


def told(spans):
    return [(span.task, span.words, span.seconds) for span in spans]


def test_each_wait_has_its_cause_and_the_critical_path_follows_dependencies(timeline):
    made = timeline(
        {"a": [], "b": [], "c": [], "d": ["a", "b"]},
        *job("a", "implement", 0, 10),
        *job("b", "implement", 0, 12),
        *job("c", "implement", 10, 15, waited=10),
        *gate("a", 10, 20),
        *gate("b", 20, 30),
        *gate("c", 31, 32),
        *job("d", "plan", 70, 75, waited=40, waited_for="provider limit"),
        (75, events.Held(task="d", node="sign-off", reason="", fingerprint="f")),
        (175, events.Answered(task="d", node="sign-off", fingerprint="f", approved=True)),
        *job("d", "implement", 175, 180),
        *gate("d", 180, 190),
    )
    assert told(made.spans("c"))[0] == ("c", "waiting for a slot (limits.tasks)", 10)
    assert told(made.spans("d"))[0] == ("d", "waiting for a dependency (b)", 30)
    assert told(made.critical_path) == [
        ("b", "implement", 12),
        ("b", "waiting for a gate slot (limits.gates)", 8),
        ("b", "gate", 10),
        ("d", "waiting for a provider limit (one)", 40),
        ("d", "plan", 5),
        ("d", "waiting for the operator (approval of sign-off)", 100),
        ("d", "implement", 5),
        ("d", "gate", 10),
    ]
    assert [(row["limit"], row["critical_seconds"], row["task_seconds"]) for row in retrospective.limits(made)] == [
        ("operator", 100, 100),
        ("provider limit", 40, 40),
        ("limits.gates", 8, 23),
        ("limits.tasks", 0, 10),
    ]


def test_a_night_without_a_coordinator_is_no_agents_time_and_is_folded(timeline):
    made = timeline(
        {"a": []},
        (30_000, events.RunChanged(state="running", reason="resumed")),
        *job("a", "implement", 0, 30_000, seconds=60),
        *gate("a", 30_000, 30_060),
    )
    assert told(made.spans("a")) == [
        ("a", "implement", 60),
        ("a", "waiting for the operator (the run had no coordinator)", 29_940),
        ("a", "gate", 60),
    ]
    [row] = charts.Chart(made, list(made.tasks.values())).rows
    assert [round(bar.width) for bar in row.bars] == [45, 10, 45]


def test_other_tasks_gates_are_not_blamed_for_work_that_was_not_built(timeline):
    made = timeline({"a": [], "b": []}, *job("a", "implement", 0, 1), *gate("a", 1, 5), *job("b", "plan", 9, 10))
    assert told(made.spans("b"))[0] == ("b", "host work", 9)


def test_the_graph_survives_a_cycle_and_gives_each_task_its_own_place():
    needs = {"a": ["b"], "b": ["a"], "c": ["a", "done already"], "d": []}
    places = {
        task["id"]: (x, y) for task, x, y in charts.GraphLayout([{"id": t, "needs": n} for t, n in needs.items()]).nodes
    }
    assert len(set(places.values())) == 4 and places["c"][0] > places["a"][0]
