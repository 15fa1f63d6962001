import sqlite3
from contextlib import closing

import pytest

from tfdflow.model.errors import UserError
from tfdflow.sidecar import runs
from tfdflow.sidecar.database import FORMAT_VERSION, Database


def test_reading_a_missing_sidecar_finds_nothing_and_creates_nothing(sidecar):
    assert runs.find(Database(sidecar)) is None
    assert not sidecar.root.exists()


def test_a_new_journal_has_format_1_and_a_write_ahead_log(sidecar, database):
    with closing(sqlite3.connect(sidecar.database)) as plain:
        assert plain.execute("PRAGMA user_version").fetchone() == (1,)
        assert plain.execute("PRAGMA journal_mode").fetchone() == ("wal",)


def test_a_newer_format_is_refused_and_left_as_it_is(sidecar, database):
    database.sql.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    with pytest.raises(UserError, match="Upgrade tfdflow"):
        Database(sidecar, create=True)
    assert database.value("PRAGMA user_version") == FORMAT_VERSION + 1


def test_an_empty_file_is_a_new_journal_if_there_was_no_run(sidecar):
    sidecar.create()
    sidecar.database.touch()
    assert runs.newest_first(Database(sidecar)) == []


@pytest.mark.parametrize("create", [False, True])
def test_an_emptied_journal_is_refused_and_its_log_is_kept(sidecar, create):
    sidecar.create()
    sidecar.run("first").mkdir()
    (sidecar.run("first") / "charter.json").write_text("{}")
    sidecar.database.touch()
    log = sidecar.root / "journal.sqlite-wal"
    log.write_text("the runs")
    with pytest.raises(UserError, match="is empty, although runs have used it"):
        Database(sidecar, create=create)
    assert log.read_text() == "the runs"


def test_an_inner_transaction_is_undone_with_the_outer_one(database):
    with pytest.raises(KeyError), database.transaction():
        with database.transaction():
            runs.add(database, "first", target="main", start="abc")
        raise KeyError
    assert runs.get(database, "first") is None


def test_another_connection_sees_a_transaction_only_once_it_ends(sidecar, database):
    other = Database(sidecar)
    with database.transaction():
        runs.add(database, "first", target="main", start="abc")
        assert runs.get(other, "first") is None
    assert runs.get(other, "first")
