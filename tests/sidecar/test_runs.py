import pytest

from tests.sidecar.support import ids
from tfdflow.model.errors import UserError
from tfdflow.model.events import RunChanged
from tfdflow.sidecar import locks, runs
from tfdflow.sidecar.database import Database


def test_a_runs_row_follows_its_last_change(database, first):
    run = runs.named(database, "first")
    assert (run.target, run.start, run.state, run.changed) == ("tfdflow/main", "abc", "running", None)
    first.append(RunChanged(state="paused", reason="the disk is full"))
    assert runs.named(database, "first").reason == "the disk is full"
    first.append(RunChanged(state="finished"))
    run = runs.named(database, "first")
    assert (run.state, run.reason) == ("finished", "")
    assert run.changed >= run.started


def test_the_latest_run_is_found_unless_one_is_named(database, second):
    assert runs.find(database).id == "second"
    assert runs.find(database, "first").id == "first"
    assert ids(runs.newest_first(database)) == ["second", "first"]


@pytest.mark.parametrize("find", [runs.find, runs.named, runs.to_resume])
def test_naming_a_run_that_does_not_exist_is_the_users_error(database, first, find):
    with pytest.raises(UserError, match="there is no run 'other'"):
        find(database, "other")


def test_a_run_that_stands_still_is_resumed_before_one_at_work(sidecar, database, first, second):
    assert runs.to_resume(database).id == "second"
    with locks.held(sidecar.lock("second")):
        assert runs.to_resume(database).id == "first"
        first.append(RunChanged(state="finished"))
        assert runs.to_resume(database).id == "second"
    assert ids(runs.unfinished(database)) == ["second"]
    second.append(RunChanged(state="finished"))
    assert runs.to_resume(database) is None


def test_a_package_finds_only_its_own_runs_by_default(sidecar, second):
    sidecar.run("first").mkdir()
    (sidecar.run("first") / "charter.json").write_text('{"project": "apps/web"}')
    web = Database(sidecar, package="apps/web")
    assert runs.find(web).id == runs.to_resume(web).id == "first"
    assert runs.find(web, "second").id == "second"
    assert runs.find(Database(sidecar, package="apps/api")) is None
