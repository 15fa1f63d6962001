import pytest

from tests.wiki.support import NOTES, add_team, change, git, page, start_wiki


@pytest.fixture
def bare(tmp_path):
    """A repository with a team and no wiki."""
    git(add_team(tmp_path / "project"), "init")
    return tmp_path / "project"


@pytest.fixture
def root(bare):
    start_wiki(bare)
    change(bare, sources=[NOTES], pages=[page("api", NOTES)])
    return bare
