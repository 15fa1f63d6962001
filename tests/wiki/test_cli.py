import json

from tests.wiki import support as s


def test_a_wiki_is_started_written_and_linted(bare):
    def wiki(*arguments, stdin=""):
        return s.cli(bare, "wiki", *arguments, "--project-root", str(bare), "--team-id", s.TEAM, stdin=stdin)

    offer = wiki("init", "--actor-type", "user", "--actor-id", "user", "--at", "2030-01-31T09:00:00Z")
    digest = json.loads(wiki("validate", "--proposal", "-", "--json", stdin=offer.stdout).stdout)["digest"]
    assert f"Fingerprint  {digest[:12]}" in offer.stderr
    assert f"--approval-digest {digest}" in offer.stderr
    assert "init by the user at" in offer.stderr
    applied = wiki("apply", "--proposal", "-", "--approval-digest", digest, stdin=offer.stdout)
    assert applied.stdout == f"Applied {digest[:12]}\n"
    asked = {"actor": {"type": "member", "id": "backend"}, "question": "Why?", "answer": "Because."}
    assert wiki("record-query", "--record", "-", stdin=json.dumps(asked)).stdout == "Recorded in log.md\n"
    assert wiki("record-activity", "--record", "-", "--json", stdin=s.activity().model_dump_json()).returncode == 0
    s.edit(s.file(bare, "log.md"), "Because", "No reason")
    linted = wiki("lint")
    assert (linted.returncode, linted.stdout) == (
        1,
        "log.md: entry 2 was edited [chain]\n0 sources, 0 pages, 1 finding\n",
    )


def test_the_project_is_found_from_a_subfolder(root):
    (root / "shop").mkdir()
    assert s.cli(root / "shop", "wiki", "lint", "--team-id", s.TEAM).stdout == "1 source, 1 page, 0 findings\n"


def test_errors_in_hand_written_input_show_what_to_write(root):
    offered = s.proposal(root, sources=[s.MEMO], pages=[s.page("new", text="[memo](../raw/DIGEST.md)")])
    done = s.cli(root, "wiki", "validate", "--team-id", s.TEAM, "--proposal", "-", stdin=offered.model_dump_json())
    assert f"Cite memo.txt as ../{s.MEMO.path}" in done.stderr
    record = json.dumps({"actor": "user", "question": "Why?", "answer": "Because."})
    done = s.cli(root, "wiki", "record-query", "--team-id", s.TEAM, "--record", "-", stdin=record)
    assert "actor: expected keys and values here, such as type and id" in done.stderr
