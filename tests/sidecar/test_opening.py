"""Opening a sidecar, and finding its run."""

import pytest

from tfdflow.model.errors import UserError
from tfdflow.sidecar import locks
from tfdflow.sidecar.database import Database
from tfdflow.sidecar.layout import Sidecar


def test_an_emptied_journal_is_an_error_and_not_a_sidecar_without_runs(tmp_path):
    sidecar = Sidecar(tmp_path / "target.workshop")
    sidecar.run("first").mkdir(parents=True)
    (sidecar.run("first") / "charter.json").touch()
    sidecar.database.touch()
    for create in (False, True):
        with pytest.raises(UserError, match="is empty"):
            Database(sidecar, create=create)


def test_resume_takes_a_dead_run_before_a_later_one_that_is_at_work(tmp_path):
    database = Database(Sidecar(tmp_path / "repo.workshop"), create=True)
    database.rows("INSERT INTO runs (id, started) VALUES ('earlier', 1), ('later', 2)")
    with locks.held(database.sidecar.lock("later")):
        assert database.find_run(unfinished=True)["id"] == "earlier"
    assert database.find_run(unfinished=True)["id"] == "later"
