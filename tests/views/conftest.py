import pytest

from tests.views.records import Records


@pytest.fixture
def records(tmp_path, monkeypatch):
    made = Records(tmp_path.resolve() / "target")
    monkeypatch.chdir(made.repo)
    return made
