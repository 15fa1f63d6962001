import pytest

from tests.wiki import support as s
from tfdflow.model.errors import UserError
from tfdflow.teams.models import now
from tfdflow.wiki import asking


@pytest.fixture
def behind(root):
    """The landing branch has a log entry that the checkout lacks."""
    s.commit(root)
    s.git(root, "switch", "-c", "tfdflow/main")
    s.record_activity(root)
    s.commit(root)
    s.git(root, "switch", "-")
    return root


@pytest.mark.parametrize("how", ["--ff-only", "--squash"])
def test_writes_wait_for_the_merge_and_a_query_still_answers(behind, how):
    before = s.snapshot(behind)
    with pytest.raises(UserError, match="git merge tfdflow/main"):
        s.change(behind, sources=[s.MEMO])
    reply = asking.LibrarianReply(answer="8080", found=True, citations=("pages/api.md",))
    exchange = asking.query(behind, s.TEAM, lambda *_: reply, s.USER, now(), "Which port?")
    assert (exchange.answer, s.snapshot(behind)) == ("8080", before)
    assert "git merge tfdflow/main" in exchange.record_error
    s.git(behind, "merge", how, "tfdflow/main")
    s.record_query(behind)


def test_diverged_logs_are_mended_as_the_docs_say(behind):
    s.git(behind, "branch", "-m", "tfdflow/main", "aside")
    s.change(behind, sources=[s.MEMO], pages=[s.page("memo", s.MEMO)])
    s.commit(behind)
    s.git(behind, "branch", "-m", "aside", "tfdflow/main")
    with pytest.raises(UserError, match="diverged"):
        s.record_query(behind)
    s.git(behind, "restore", "--source", "tfdflow/main", "--staged", "--worktree", ".tfd/product/wiki")
    s.commit(behind)
    s.git(behind, "merge", "--no-edit", "tfdflow/main")
    s.change(behind, sources=[s.MEMO], pages=[s.page("memo", s.MEMO)])
    assert s.broken(behind) == set()
