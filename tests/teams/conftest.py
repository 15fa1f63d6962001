import pytest

from tests.wiki.support import add_team, git


@pytest.fixture
def root(tmp_path):
    git(add_team(tmp_path / "project"), "init")
    return tmp_path / "project"
