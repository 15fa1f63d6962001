import pytest

from tests.wiki import support as s
from tests.wiki.support import MEMO, NOTES, TEAM, USER, page
from tfdflow.model.errors import UserError
from tfdflow.sidecar.files import bundled
from tfdflow.teams.models import now
from tfdflow.wiki import asking, log, store
from tfdflow.wiki.models import Source

ANSWER = {"answer": "Port 8080.", "found": True, "citations": ["pages/api.md", NOTES.path]}


class Agent:
    def __init__(self, *replies):
        self.replies, self.given = list(replies), []

    def __call__(self, role, model, data):
        assert (bundled("workflows") / "roles" / f"{role}.md").is_file()
        self.given.append(data)
        return model.model_validate(self.replies.pop(0))


def propose(root, agent, source=MEMO):
    return asking.propose(store.read(root, TEAM), agent, USER, now(), [source])


def query(root, agent, question="Which port?"):
    return asking.query(root, TEAM, agent, USER, now(), question)


def test_a_draft_without_citations_is_sent_back_and_the_next_becomes_a_proposal(root):
    agent = Agent(*({"summary": "Ports", "pages": [draft]} for draft in (page("ports"), page("ports", MEMO))))
    before = s.snapshot(root)
    offered = propose(root, agent)
    assert s.snapshot(root) == before
    assert MEMO.text in agent.given[0].values()
    assert "cites no source" in agent.given[1]["why it was refused"]
    s.apply(root, offered)
    assert (s.file(root, MEMO.path).read_text(), s.broken(root)) == (MEMO.text, set())


def test_a_source_with_a_credential_never_reaches_the_agent(root):
    with pytest.raises(UserError, match="env seems to hold"):
        propose(root, Agent(), Source(name="env", text=s.TOKEN))


def test_an_agent_sees_the_closest_pages_and_cannot_replace_the_others(root):
    s.change(root, pages=[page(f"page-{n:02}", NOTES, text="A zebra." if n == 28 else "A horse.") for n in range(30)])
    agent = Agent({"answer": "Not said.", "found": False, "citations": []})
    assert query(root, agent, "Is a zebra here?").record_error is None
    assert len(agent.given[0]) == 1 + asking.MAX_PAGES
    assert "pages/page-28.md" in agent.given[0]
    with pytest.raises(UserError, match="not among the pages given"):
        propose(root, Agent(*[{"summary": "Over", "pages": [page("page-29", MEMO)]}] * 2))


def test_an_answer_is_recorded_and_changes_no_knowledge(root):
    exchange = query(root, Agent(ANSWER))
    wiki = store.read(root, TEAM)
    entry = log.sound_entries(wiki)[-1]
    assert entry.record == {"question": "Which port?", "answer": "Port 8080.", "references": ANSWER["citations"]}
    assert entry.baseline == exchange.baseline == wiki.baseline()


def test_an_answer_names_the_disputed_pages_it_cites(root):
    s.change(root, sources=[MEMO], pages=[page("api", NOTES, MEMO, status="disputed")])
    assert query(root, Agent(ANSWER)).disputed == ("pages/api.md",)


@pytest.mark.parametrize("citations", [[], ["pages/invented.md"], ["../team.yaml"]])
def test_an_answer_without_true_citations_is_refused(root, citations):
    before = s.snapshot(root)
    with pytest.raises(UserError, match="broke a rule twice"):
        query(root, Agent(*[ANSWER | {"citations": citations}] * 2))
    assert s.snapshot(root) == before


def test_a_failed_record_is_reported_beside_the_answer(root):
    s.edit(s.file(root, "log.md"), "A change", "Another")
    exchange = query(root, Agent(ANSWER))
    assert exchange.answer == "Port 8080."
    assert "entry 2 was edited" in exchange.record_error
