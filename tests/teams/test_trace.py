import pytest

from tests.teams.support import propose
from tests.wiki.support import TEAM, TOKEN, broken, edit, snapshot, start_wiki
from tfdflow.model.errors import UserError
from tfdflow.teams.models import Milestone, now
from tfdflow.wiki import log, store
from tfdflow.wiki.trace import record_milestones


def milestones(run="run-1", summary="Search is delivered"):
    steps = [
        {"event": "work_started"},
        {"event": "handoff", "member": "backend", "workstream": "api"},
        {"event": "review", "member": "reviewer", "evidence": ["commit 1234abc"]},
        {"event": "delivery", "summary": summary},
    ]
    return [Milestone(**{"run": run, "at": now(), "summary": "A step"} | step) for step in steps]


def test_without_a_wiki_a_delivery_leaves_one_receipt(root):
    proposal = propose(root)
    record_milestones(root, proposal, milestones()[:-1])
    assert not (root / ".tfd/product/receipts").exists()
    record_milestones(root, proposal, milestones())
    record_milestones(root, proposal, milestones(summary="Again"))
    (receipt,) = (root / ".tfd/product/receipts").iterdir()
    assert all(fact in receipt.read_text() for fact in (proposal.digest, "Search is delivered", "commit 1234abc"))


def test_without_a_wiki_or_a_trace_nothing_is_written(root):
    edit(root / ".tfd/product/team.yaml", "trace: delivery_receipt", "")
    before = snapshot(root)
    record_milestones(root, propose(root), milestones())
    assert snapshot(root) == before


def test_with_a_wiki_each_step_of_a_run_is_logged_once_and_there_is_no_receipt(root):
    start_wiki(root)
    for steps in (milestones()[:2], milestones(), milestones(summary="Again"), milestones("run-2")):
        record_milestones(root, propose(root), steps)
    events = [entry.record["event"] for entry in log.sound_entries(store.read(root, TEAM))[1:]]
    assert events == ["work_started", "handoff", "review", "delivery"] * 2
    assert not (root / ".tfd/product/receipts").exists()
    assert broken(root) == set()


@pytest.mark.parametrize("has_wiki", [True, False])
def test_one_credential_stops_the_whole_record(root, has_wiki):
    if has_wiki:
        start_wiki(root)
    before = snapshot(root)
    with pytest.raises(UserError, match="GitHub token"):
        record_milestones(root, propose(root), milestones(summary=TOKEN))
    assert snapshot(root) == before
