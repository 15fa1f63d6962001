import pytest
from pydantic import ValidationError

from tests.wiki import support as s
from tests.wiki.support import MEMO, NOTES, TEAM, USER, page
from tfdflow.model.documents import from_json
from tfdflow.model.errors import UserError
from tfdflow.teams.models import now
from tfdflow.wiki import changes, store
from tfdflow.wiki.lint import lint
from tfdflow.wiki.models import Source, WikiProposal


def test_init_writes_nothing_until_it_is_applied(bare):
    before, wiki = s.snapshot(bare), store.read(bare, TEAM)
    offered = changes.propose_init(wiki, USER, now())
    shown = changes.preview(wiki, offered)
    assert s.snapshot(bare) == before
    assert all(part in shown for part in (TEAM, offered.digest, offered.baseline, "+++ b/schema.md", "+++ b/index.md"))
    assert s.apply(bare, offered)
    assert s.broken(bare) == set()


def test_a_second_init_is_refused(root):
    with pytest.raises(UserError, match="already has a wiki"):
        s.start_wiki(root)


def test_a_change_needs_a_wiki(bare):
    with pytest.raises(UserError, match="has no wiki"):
        s.change(bare, sources=[NOTES])


def test_only_the_complete_digest_of_the_same_proposal_applies(root):
    offered, before = s.proposal(root, sources=[MEMO]), s.snapshot(root)
    for digest in (offered.fingerprint, offered.digest[:-1], "", s.proposal(root, sources=[NOTES]).digest):
        with pytest.raises(UserError, match="complete SHA-256"):
            changes.apply(root, TEAM, offered, digest)
    assert s.snapshot(root) == before


def test_a_digest_inside_the_proposal_is_not_trusted(root):
    offered = s.proposal(root, sources=[MEMO])
    edited = WikiProposal.model_validate(offered.model_dump() | {"summary": "Other", "digest": offered.digest})
    assert edited.digest != offered.digest


def test_a_change_of_knowledge_spoils_a_waiting_proposal_but_a_record_does_not(root):
    first, second = s.proposal(root, sources=[MEMO]), s.proposal(root, pages=[page("other", NOTES)])
    s.record_query(root)
    assert s.apply(root, first)
    assert not s.apply(root, first)
    with pytest.raises(UserError, match="has changed since"):
        s.apply(root, second)


def test_a_revised_source_is_kept_beside_the_old_one(root):
    revised = Source(name=NOTES.name, text="Port 8081.\n")
    s.change(root, sources=[revised], pages=[page("api", revised)])
    assert [s.file(root, source.path).read_text() for source in (NOTES, revised)] == [NOTES.text, revised.text]


def test_a_source_has_one_digest_however_it_was_saved():
    assert Source(name="n", text="\ufeff" + NOTES.text.replace("\n", "\r\n")).path == NOTES.path


@pytest.mark.parametrize("name", ["../team", "../" + NOTES.path[:-3], "/etc/x", "a/b", "a\\b", "A", "a\n"])
def test_a_page_name_cannot_be_a_path(root, name):
    with pytest.raises(ValidationError, match="is not an id"):
        page(name, NOTES)
    with pytest.raises(ValidationError, match="is not an id"):
        s.proposal(root, remove=[name])


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"pages": [page("new")]}, "cites no source"),
        ({"pages": [page("new", text=f"`{s.cite(NOTES)}`")]}, "cites no source"),
        ({"pages": [page("new", MEMO)]}, "not in the wiki"),
        ({"pages": [page("new", NOTES, text="[x](gone.md)")]}, "not in the wiki"),
        ({"pages": [page("new", NOTES, text="[x](../../../other/wiki/pages/a.md)")]}, "outside the team"),
        ({"pages": [page("new", NOTES, text="[x]: %2e%2e/../../other/team.yaml\n\n")]}, "outside the team"),
        ({"pages": [page("new", NOTES, status="disputed")]}, "each side"),
        ({"sources": [Source(name="env", text=s.TOKEN)]}, "GitHub token"),
        ({"sources": [MEMO], "summary": s.TOKEN}, "GitHub token"),
        ({"sources": [MEMO], "actor": {"type": "member", "id": "stranger"}}, "not a member"),
        ({"sources": [MEMO], "team": "other"}, "is for team other"),
        ({"remove": ["gone"]}, "not in the wiki"),
        ({"kind": "resolution", "sources": [MEMO]}, "resolves no disputed page"),
        ({}, "changes nothing"),
    ],
)
def test_a_proposal_that_breaks_a_rule_changes_nothing(root, fields, message):
    before = s.snapshot(root)
    with pytest.raises(UserError, match=message) as caught:
        s.change(root, **fields)
    assert s.TOKEN not in str(caught.value)
    assert s.snapshot(root) == before


def test_a_page_can_be_removed_once_nothing_links_to_it(root):
    s.change(root, pages=[page("guide", NOTES, text="[API](api.md#ports) [web](https://example.com)")])
    assert "- [Guide](pages/guide.md): About guide\n" in s.file(root, "index.md").read_text()
    with pytest.raises(UserError, match=r"pages/guide\.md: links to pages/api\.md"):
        s.change(root, remove=["api"])
    s.change(root, remove=["api", "guide"])
    assert s.broken(root) == set()
    assert "guide" not in s.file(root, "index.md").read_text()


def test_a_dispute_stays_until_a_resolution(root):
    third = Source(name="third", text="Port 1.")
    s.change(root, sources=[MEMO, third], pages=[page("api", NOTES, MEMO, status="disputed")])
    report = lint(store.read(root, TEAM))
    assert (report.findings, report.disputed) == ([], ["pages/api.md"])
    one_side_dropped = page("api", NOTES, third, status="disputed")
    for fields in ({"pages": [page("api", NOTES, MEMO)]}, {"remove": ["api"]}, {"pages": [one_side_dropped]}):
        with pytest.raises(UserError, match="must stay disputed"):
            s.change(root, **fields)
    s.change(root, "resolution", pages=[page("api", MEMO)])
    assert lint(store.read(root, TEAM)).disputed == []


def test_a_repair_mends_edits_made_by_hand(root):
    s.file(root, "pages/api.md").write_text("Scribbles")
    s.file(root, "index.md").unlink()
    s.change(root, "repair", pages=[page("api", NOTES)])
    assert s.broken(root) == set()


def test_the_schema_changes_only_in_a_schema_proposal(root):
    with pytest.raises(ValidationError, match="schema_text goes with"):
        s.proposal(root, schema_text="# Rules\n")
    s.change(root, "schema", schema_text="# Rules\n")
    assert (s.file(root, "schema.md").read_text(), s.broken(root)) == ("# Rules\n", set())


@pytest.mark.parametrize(
    "text", ["", "{", "[]", "[" * 100_000, '{"sources": [{"name": "a", "text": "\\ud800"}]}'], ids=range(5)
)
def test_bad_json_is_a_clear_error(text):
    with pytest.raises(UserError, match="the input"):
        from_json(WikiProposal, text, "the input")
