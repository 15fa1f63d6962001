from tests.sidecar.support import add_task, finished, started
from tfdflow.model.calls import Fault, Usage
from tfdflow.model.events import Reset
from tfdflow.sidecar import spend
from tfdflow.sidecar.spend import Spent


def test_nothing_is_spent_before_the_first_call(database, first):
    first.append(finished("a", agent=""))  # a command
    assert spend.of_run(database, "first") == spend.of_all_runs(database) == Spent(0, 0, 0, 0, 0)


def test_calls_add_up_by_run_and_by_group(database, first, second):
    usage = Usage(input_tokens=100, output_tokens=20, cost=0.5)
    first.append(finished("a", usage=usage, model="small"), finished("a", usage=usage, model="small"), finished("b"))
    second.append(finished("a", usage=usage))
    assert spend.of_run(database, "first") == Spent(calls=3, seconds=180, tokens=240, cost=1, priced=2)
    assert spend.of_all_runs(database).calls == 4
    assert spend.grouped(database, "first", "model") == {"small": Spent(2, 120, 240, 1, 2), "": Spent(1, 60, 0, 0, 0)}


def test_a_call_that_the_provider_turned_away_is_not_counted(database, first):
    first.append(*(finished("a", fault=Fault(kind=kind, text="")) for kind in ("limit", "overload", "crash")))
    assert spend.of_run(database, "first").calls == 1


def test_calls_that_were_redone_are_counted_for_each_task(database, first):
    first.append(*(Reset(task="a", nodes=("review",), why="", wasted=wasted) for wasted in (2, 0, 1)))
    assert spend.calls_redone(database, "first") == {"a": 3}


def test_calls_ahead_are_in_vain_only_if_what_they_built_on_was_given_up(database, first):
    add_task(first, "parked", "parked")
    add_task(first, "going", "working")
    add_task(first, "a", needs=("parked",))
    add_task(first, "b", needs=("going",))
    first.append(started("a", "plan", ahead=True), started("a", "build"), started("b", "plan", ahead=True))
    assert spend.calls_ahead_in_vain(database, "first") == {"a": 1}
