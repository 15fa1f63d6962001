import json

from tests.wiki import support as s


def test_a_wiki_is_started_written_and_linted(bare):
    def wiki(*arguments, stdin=""):
        return s.cli(bare, "wiki", *arguments, "--project-root", str(bare), "--team-id", s.TEAM, stdin=stdin)

    offer = wiki("init", "--actor-type", "user", "--actor-id", "user", "--at", "2030-01-31T09:00:00Z")
    digest = json.loads(wiki("validate", "--proposal", "-", "--json", stdin=offer.stdout).stdout)["digest"]
    assert f"Fingerprint  {digest[:12]}" in offer.stderr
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
