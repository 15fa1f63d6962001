import pytest

from tests.sidecar.support import add_task, finished, gate, started
from tfdflow.model import events
from tfdflow.sidecar import event_rows, note_rows, runs, spend, tasks


def places(rows):
    return [row.seq for row in rows]


def test_a_row_holds_the_events_words_and_no_defaults(database, first):
    first.append(events.Parked(task="a", reason="it broke"))
    row = event_rows.latest(database, "first")
    assert (row.run, row.task, row.kind, row.note) == ("first", "a", "Parked", "parked: it broke")
    assert row.fields() == {"task": "a", "reason": "it broke"}


def test_rows_are_chosen_by_run_task_and_kind(database, first, second):
    first.append(started("a"), gate("one"), started("b"), finished("a"))
    second.append(started("a"), gate("two"))
    assert places(event_rows.of_all_runs(database)) == [1, 2, 3, 4, 5, 6]
    assert places(event_rows.of_run(database, "first", after=2)) == [3, 4]
    assert places(event_rows.of_kind(database, "first", "JobStarted")) == [1, 3]
    assert places(event_rows.of_task(database, "first", "a", "JobFinished", "Parked")) == [4]
    assert places(event_rows.of_task_and_gates(database, "first", "a")) == [1, 2, 4]
    assert places(event_rows.of_task_and_gates(database, "first", "a", after=2)) == [4]
    assert event_rows.latest(database, "first").seq == 4
    assert event_rows.has_job(database, "first", "one")
    assert not event_rows.has_job(database, "first", "two")


def test_only_unfinished_jobs_of_tasks_that_are_not_over_are_open(database, first):
    add_task(first, "a", "working")
    add_task(first, "b", "skipped")
    first.append(started("a", "plan"), finished("a", "plan"), started("a"), started("b"))
    first.append(gate("one"), gate("two"), events.GateFinished(job="one", result="green"))
    assert [row.fields()["job"] for row in event_rows.open_jobs(database, "first")] == ["a/build"]
    assert [row.fields()["job"] for row in event_rows.open_gates(database, "first")] == ["two"]


def test_an_exact_hold_is_found_by_the_start_of_its_fingerprint(database, first):
    for task, status, exact in ("a", "approval", True), ("b", "approval", False), ("c", "skipped", True):
        add_task(first, task, status)
        first.append(events.Held(task=task, node="plan", reason="", fingerprint=f"12{task}4", exact=exact))
    assert event_rows.exact_hold(database, "12").task == "a"
    assert event_rows.exact_hold(database, "2a") is None


def work_done(database, read):
    """How many instructions SQLite runs for the read."""
    steps = []
    database.sql.set_progress_handler(lambda: steps.append(1), 1)
    read()
    database.sql.set_progress_handler(None, 1)
    return len(steps)


QUICK_READS = {
    "open jobs": lambda journal: event_rows.open_jobs(journal.database, "first"),
    "open gates": lambda journal: event_rows.open_gates(journal.database, "first"),
    "latest row": lambda journal: event_rows.latest(journal.database, "first"),
    "new rows": lambda journal: list(event_rows.of_run(journal.database, "first", after=journal.end())),
    "rows of a task": lambda journal: event_rows.of_task(journal.database, "first", "open", "JobStarted"),
    "rows of a kind": lambda journal: event_rows.of_kind(journal.database, "first", "Landed"),
    "notes": lambda journal: list(note_rows.of_run(journal.database, "first")),
    "latest notes": lambda journal: note_rows.latest(journal.database, "first", 5),
    "last review": lambda journal: note_rows.last_review(journal.database, "first"),
    "runs with news": lambda journal: note_rows.runs_to_hand_over(journal.database),
    "new decision": lambda journal: note_rows.has_new_decision(journal.database),
    "spend": lambda journal: spend.of_run(journal.database, "first"),
    "calls redone": lambda journal: spend.calls_redone(journal.database, "first"),
    "calls in vain": lambda journal: spend.calls_ahead_in_vain(journal.database, "first"),
    "run to resume": lambda journal: runs.to_resume(journal.database),
    "open tasks": lambda journal: tasks.not_over(journal.database, "first"),
    "events of a task": lambda journal: journal.of_task("open", journal.end()),
    "new events": lambda journal: journal.between(journal.end() - 1, journal.end()),
    "last of a kind": lambda journal: journal.last(events.Landed),
    "orders": lambda journal: journal.orders_since(0),
}


@pytest.mark.parametrize("read", QUICK_READS.values(), ids=QUICK_READS)
def test_what_reports_and_resumes_read_does_not_grow_with_finished_jobs(database, first, read):
    add_task(first, "over", "landed")
    add_task(first, "open", "parked")
    first.append(started("open"), gate("one"), events.Landed(task="over", commit="abc"), finished("over"))
    before = work_done(database, lambda: read(first))
    first.append(*[started("over"), finished("over")] * 200)
    assert work_done(database, lambda: read(first)) < before + 50
