import pytest

from tests.sidecar.support import finished, gate, started
from tfdflow.model import events
from tfdflow.sidecar import journal


def test_events_come_back_as_they_were_appended(first, second):
    appended = [started("a"), events.Noted(text="hello"), finished("a", reply={"summary": "Done"})]
    first.append(*appended[:2])
    second.append(started("a", "plan"))
    end = first.append(appended[2])
    assert end == first.end() == 4
    assert first.between(0, end) == appended
    assert first.between(1, 3) == [appended[1]]
    assert first.of_task("a") == [appended[0], appended[2]]
    assert first.of_task("a", until=3) == [appended[0]]


def test_nothing_is_recorded_or_noted_if_one_event_cannot_be_stored(sidecar, first):
    with pytest.raises(ValueError, match="surrogate"):
        first.append(events.Noted(text="fine"), events.Noted.model_construct(text="\ud800"))
    assert first.end() == 0
    assert not sidecar.notes("first").exists()


def test_events_are_read_by_kind(first, second):
    landings = [events.Landed(task="b", commit="1"), events.Landed(task="a", commit="2")]
    first.append(started("a"), *landings)
    second.append(events.Landed(task="c", commit="3"))
    assert first.tasks_with(events.Landed) == ["b", "a"]
    last = first.last(events.Landed)
    assert (last.seq, last.event) == (3, landings[1])
    assert first.last(events.Parked) is None
    assert first.recorded_for("a", events.Landed) == [last]
    assert [each.seq for each in first.recorded_for("a", events.Event)] == [1, 3]


def test_a_gate_is_open_until_it_finishes(database, first, second):
    first.append(gate("one"), gate("two"), events.GateFinished(job="one", result="red"))
    second.append(gate("three", key="other"))
    assert first.open_gates() == [gate("two")]
    assert first.gate_keys() == ["key", "key"]
    assert sorted(journal.open_gate_jobs(database)) == ["three", "two"]


def test_orders_and_notes_are_read_from_a_place_onwards(database, first, second):
    place = first.append(events.OperatorAsked(to="pause"), events.Noted(text="earlier"))
    first.append(events.OperatorAsked(to="stop"), events.Noted(task="a", text="about a task"))
    second.append(events.OperatorAsked(to="stop now"), events.Noted(text="later"))
    assert first.orders_since(place) == ["stop"]
    assert journal.run_notes_since(database, place) == ["later"]


def test_a_branch_belongs_to_the_run_that_kept_it_last(database, first, second):
    second.append(events.BranchKept(task="a", branch="work/a", commit="1"))
    first.append(events.BranchKept(task="a", branch="work/a", commit="2"))
    second.append(events.BranchKept(task="a", branch="work/a-2", commit="3"))
    assert journal.run_that_kept(database, "a", "work/a") == "first"
    assert journal.run_that_kept(database, "b", "work/a") is None


def test_each_target_has_its_last_landing(database, first, second):
    first.append(events.Landed(task="a", commit="9"), events.Landed(task="b", commit="1"))
    second.append(events.Landed(task="a", commit="5"))
    assert journal.last_landings(database) == {"tfdflow/main": "1", "origin/main": "5"}
