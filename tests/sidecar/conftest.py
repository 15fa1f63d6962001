import pytest

from tfdflow.sidecar import runs
from tfdflow.sidecar.database import Database
from tfdflow.sidecar.journal import Journal
from tfdflow.sidecar.layout import Sidecar


@pytest.fixture
def sidecar(tmp_path):
    return Sidecar(tmp_path / "target.workshop")


@pytest.fixture
def database(sidecar):
    database = Database(sidecar, create=True)
    yield database
    database.close()


@pytest.fixture
def first(database):
    """The journal of the run "first"."""
    runs.add(database, "first", target="tfdflow/main", start="abc")
    return Journal(database, "first")


@pytest.fixture
def second(database, first):
    """The journal of a later run, which lands somewhere else."""
    runs.add(database, "second", target="origin/main", start="def")
    return Journal(database, "second")
