from tests.sidecar.support import add_task, ids, started
from tfdflow.model.events import RunChanged
from tfdflow.sidecar import tasks


def test_a_runs_tasks_come_in_the_order_in_which_they_were_added(database, first, second):
    for task, status in {"c": "parked", "a": "landed", "b": "approval", "d": "parked"}.items():
        add_task(first, task, status)
    add_task(second, "a", "parked")
    assert ids(tasks.of_run(database, "first")) == ["c", "a", "b", "d"]
    assert ids(tasks.not_over(database, "first")) == ["c", "b", "d"]
    assert ids(tasks.with_status(database, "first", "landed", "parked")) == ["c", "a", "d"]
    assert tasks.count_by_status(database, "first") == {"parked": 2, "landed": 1, "approval": 1}
    assert tasks.get(database, "second", "b") is None


def test_a_new_status_keeps_the_needs_and_drops_the_next_command(database, first, second):
    add_task(first, "b", "parked", needs=("a",))
    add_task(second, "b", "parked")
    tasks.set_status(database, "first", "b", status="ready", detail="operator: retry")
    tasks.retitle(database, "first", {"b": "A new\ntitle"})
    task = tasks.get(database, "first", "b")
    assert (task.status, task.detail, task.needs, task.next) == ("ready", "operator: retry", ["a"], "")
    assert task.title == "A new title"
    other = tasks.get(database, "second", "b")
    assert (other.status, other.title, other.next) == ("parked", "Part b", "retry b")


def test_tasks_are_found_across_runs(database, first, second):
    add_task(first, "a", "landed")
    add_task(first, "b", "auditing")
    add_task(first, "c", "skipped")
    add_task(second, "c", "landed")
    first.append(RunChanged(state="finished"))
    assert [task.run for task in tasks.with_id(database, "c")] == ["second", "first"]
    assert sorted(tasks.all_ids(database)) == ["a", "b", "c"]
    assert sorted(ids(tasks.landed_on(database, "tfdflow/main"))) == ["a", "b"]
    assert [(task.run, task.id) for task in tasks.of_unfinished_runs(database)] == [("second", "c")]


def test_a_task_has_started_once_it_has_had_a_job_in_that_run(database, first, second):
    add_task(first, "a")
    add_task(first, "b")
    first.append(started("a", "plan"), started("a", "build"))
    second.append(started("b"))
    assert ids(tasks.started(database, "first")) == ["a"]


def test_the_last_completed_tasks_are_those_of_one_workflow(database, first, second):
    add_task(first, "a", "landed")
    add_task(first, "b", "done")
    add_task(second, "c", "landed")
    add_task(second, "d", "landed", workflow="solo")
    add_task(second, "e", "parked")
    assert ids(tasks.last_completed(database, "standard", 2)) == ["c", "b"]
