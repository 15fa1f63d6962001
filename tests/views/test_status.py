from tfdflow.model import events
from tfdflow.model.calls import Fault, Usage
from tfdflow.sidecar import locks
from tfdflow.views.logs import Log, log_lines
from tfdflow.views.runs import list_facts, list_text
from tfdflow.views.spend import breakdown, call_log, spend_text
from tfdflow.views.status import status_facts, status_text


def status(records, **options):
    return status_text(records.database, status_facts(records.database, records.run), **options)


def rows(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def test_each_open_job_is_shown_with_its_worker(records):
    records.task("1", "working")
    records.task("2", "approval")
    records.call("1", "plan")
    records.job_file(records.start("1", "build"), "worker", "builder-7\n")
    records.start("2", "code-review")
    records.append(events.GateStarted(job="first/_gates/a.1", commit="abc", key="a", tasks=("1", "2")))
    table = status(records).partition("Worker")[2].partition("\n\n")[0]
    assert [[cell for cell in row.split() if ":" not in cell] for row in table.splitlines()[1:]] == [
        ["1", "+1", "gates"],
        ["1", "build", "mine", "builder-7"],
        ["2", "code-review", "mine"],
    ]


def test_a_paused_run_says_if_its_coordinator_has_died(records):
    records.append(events.RunChanged(state="paused", reason="by the operator"))
    with locks.held(records.database.sidecar.lock("first")):
        assert status(records).startswith("Run first: paused (by the operator).")
    assert status(records).startswith("Run first: paused (by the operator; its coordinator is dead).")


def test_among_hundreds_of_tasks_the_urgent_ones_come_first(records):
    with records.database.transaction():
        for number in range(300):
            records.task(f"t{number}", "landed" if number < 200 else "parked" if number == 299 else "waiting")
    text = status(records)
    assert "Tasks  200 landed, 1 parked, 99 waiting" in text
    assert rows(text.split("\n\n")[1])[0] == "t299 parked A part"
    assert "275 tasks not listed: tfdflow status --all --run first" in text
    assert status(records, every_task=True).count("A part") == 300


def test_spend_adds_up_and_what_was_not_reported_stays_unknown(records):
    records.task("1")
    records.task("2")
    records.call("1", "plan", "planner", usage=Usage(input_tokens=1000, output_tokens=200, cost=0.25), model="small")
    records.call("1", "build", usage=Usage(cost=1.5), model="large")
    records.call("2", "build")
    records.call("2", "audit", "auditor", usage=Usage(cost=0))
    records.call("2", "fix", fault=Fault(kind="limit", text="later"))  # refused, so no call was made
    database = records.database
    spend = breakdown(database, "first")
    assert "4 calls, cost $1.75 + 1 call unknown" in status(records)
    assert "$1.75 + 1 call unknown" in list_text(list_facts(database))
    assert {task: sums["cost"] for task, sums in spend["task"].items()} == {"1": 1.75, "2": 0}
    assert {
        "planner 1 60 s 1,200 $0.25",
        "engineer 2 3 min unknown $1.50 + 1 call unknown",
        "1/plan.1 mine small 60 s 1,200 $0.25",
        "2/build.1 mine UNVERIFIED 60 s unknown unknown",
        "2/audit.1 mine UNVERIFIED 60 s unknown $0.00",
    } <= set(rows(spend_text(spend, call_log(database, "first"))))


def test_a_log_holds_back_half_a_line_and_bounds_a_flood(records):
    records.task("1", "working")
    job, log = records.start("1", "build"), Log(records.database, "first", "1")

    def more():
        return [entry["text"] for entry in log.more(to_the_end=False) if not entry["at"]]

    records.job_file(job, "command-1.out", "one\ntw")
    assert more() == ["one"]
    records.job_file(job, "command-1.out", "o\n")
    assert more() == ["two"]
    records.job_file(job, "command-1.out", "flood\n" * 100_000 + "\x1b[2Jthe end\n")
    flood = more()
    assert (flood[0], flood[-1]) == ("… all of it: tfdflow logs --job first/1/build.1", "the end")
    assert len(flood) < 3000
    assert "    job first/1/build.1" in log_lines(Log(records.database, "first", "1").more())


def test_a_tasks_log_has_its_own_gates_and_no_others(records):
    records.task("1", "gating")
    for job, tasks, result in ("first/_gates/a.1", ("2",), "red"), ("first/_gates/b.1", ("1", "3"), "green"):
        records.append(events.GateStarted(job=job, commit="abc", key="a", tasks=tasks))
        records.job_file({"job": job}, "command-1.out", f"it is {result}\n")
        records.append(events.GateFinished(job=job, result=result))
    texts = [entry["text"] for entry in Log(records.database, "first", "1").more()]
    assert texts == ["gates: started on 1, 3", "it is green", "gates: green"]
