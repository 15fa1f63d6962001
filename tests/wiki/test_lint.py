import shutil

import pytest

from tests.wiki import support as s
from tests.wiki.large import make_large_wiki
from tests.wiki.support import NOTES, TEAM
from tfdflow.model.errors import UserError
from tfdflow.wiki import log, store
from tfdflow.wiki.lint import lint


@pytest.mark.parametrize(
    ("path", "old", "new", "rule"),
    [
        ("log.md", "A change", "Another", "chain"),
        ("log.md", "ingest by user user", "ingest by member backend", "chain"),
        ("log.md", '{"actor"', "{", "chain"),
        ("log.md", "# Log", "# Diary", "chain"),
        (NOTES.path, "8080", "9090", "immutable-source"),
        ("pages/api.md", "a port", "no port", "provenance"),
        ("pages/api.md", "a port", "[a port](port.md)", "link"),
        ("pages/api.md", "a port", "[a port](../../../platform/wiki/pages/port.md)", "cross-team"),
        ("pages/api.md", "a port", s.TOKEN, "credential"),
        ("pages/api.md", "current", "disputed", "dispute"),
        ("pages/api.md", "title:", "name:", "structure"),
        ("schema.md", "one subject", "two subjects", "provenance"),
        ("index.md", "About api", "", "index"),
    ],
)
def test_an_edit_is_found_and_left_as_it_is(root, path, old, new, rule):
    s.edit(s.file(root, path), old, new)
    before = s.snapshot(root)
    assert (path, rule) in s.broken(root)
    assert s.snapshot(root) == before


def test_a_lost_source_and_a_lost_or_edited_detail_are_found(root):
    query = s.record_query(root, answer="a" * 1001).record["detail"]
    work = s.record_activity(root, details="a" * 1001).record["detail"]
    s.file(root, NOTES.path).unlink()
    s.file(root, query).unlink()
    s.edit(s.file(root, work), "Done", "Undone")
    assert s.broken(root) >= {(NOTES.path, "immutable-source"), (query, "detail-record"), (work, "detail-record")}


def test_stray_and_unreadable_files_are_found_but_a_viewers_settings_are_not(root):
    s.file(root, ".obsidian").mkdir()
    s.file(root, "notes.txt").write_text("Stray")
    s.file(root, "pages/latin.md").write_bytes(b"caf\xe9")
    assert s.broken(root) == {("notes.txt", "structure"), ("pages/latin.md", "structure")}


def test_an_entry_dropped_from_the_middle_breaks_the_chain_and_stops_writes(root):
    dropped = s.record_query(root)
    s.record_query(root, question="Later?")
    s.edit(s.file(root, "log.md"), log.render(dropped), "")
    assert s.broken(root) == {("log.md", "chain")}
    with pytest.raises(UserError, match="does not follow"):
        s.record_query(root)


def test_a_rewritten_end_with_sound_hashes_is_found_through_git(root):
    last = s.record_query(root)
    s.commit(root)
    forged = last.model_copy(update={"record": last.record | {"answer": "No."}})
    s.edit(s.file(root, "log.md"), log.render(last), log.render(forged))
    assert s.broken(root) == {("log.md", "committed-prefix")}
    with pytest.raises(UserError, match="HEAD"):
        s.change(root, sources=[s.MEMO])


def test_a_moved_folder_lints_clean_and_can_be_written(root, tmp_path):
    s.record_query(root, answer="a" * 1001)
    s.commit(root)
    shutil.copytree(root / ".tfd" / TEAM, tmp_path / "elsewhere/.tfd" / TEAM)
    (root / ".tfd" / TEAM).rename(root / ".tfd/archived")
    assert s.broken(root, "archived") == set()
    s.change(tmp_path / "elsewhere", sources=[s.MEMO])
    assert s.broken(tmp_path / "elsewhere") == set()


def test_a_checkout_with_crlf_keeps_digests_and_the_chain(root, tmp_path):
    s.record_query(root, answer="line\n" * 300)
    s.commit(root)
    s.git(tmp_path, "clone", "-c", "core.autocrlf=true", str(root), "clone")
    clone = tmp_path / "clone"
    assert b"\r\n" in s.file(clone, NOTES.path).read_bytes()
    assert s.broken(clone) == set()
    s.apply(clone, s.proposal(root, sources=[s.MEMO]))
    assert s.broken(clone) == set()


def test_the_benchmarks_wiki_is_clean(tmp_path):
    make_large_wiki(tmp_path, sources=5, pages=20)
    report = lint(store.read(tmp_path, TEAM))
    assert (report.sources, report.pages, report.findings) == (5, 20, [])
