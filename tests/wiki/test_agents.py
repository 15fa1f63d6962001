"""The wiki's two commands that call an agent, with a command agent."""

import json

from tests.wiki.support import NOTES, add_team, broken, cite, cli, file, snapshot, start_wiki


def test_pages_are_drafted_confirmed_and_then_answered_from(workshop):
    shop = workshop(remote=False)
    start_wiki(add_team(shop.repo))
    (source := shop.folder / NOTES.name).write_text(NOTES.text)
    (long := shop.folder / "long.txt").write_text("Every line counts.\n" * 3000)
    page = {"name": "api", "title": "API", "summary": "About the API", "body": f"It is on 8080. {cite(NOTES)}"}
    shop.on(role="wiki-editor", reply={"summary": "A page", "pages": [page]}, write={".tfd/manifest.yaml": ""})
    answer = {"answer": "8080", "found": True}
    shop.on(role="wiki-librarian", times=1, reply=answer | {"citations": ["pages/made-up.md"]})
    shop.on(role="wiki-librarian", reply=answer | {"citations": ["pages/api.md"]})
    team, config, before = ("--team-id", "product"), ("--config", shop.config_file), snapshot(shop.repo)

    proposed = cli(shop.repo, "wiki", "propose", *team, *config, "--source", source, "--source", long)
    digest = json.loads(proposed.stdout)["digest"]
    assert digest in proposed.stderr
    assert all(each.read_text() in shop.calls(role="wiki-editor")[0]["prompt"] for each in (source, long))
    assert snapshot(shop.repo) == before

    cli(shop.repo, "wiki", "apply", *team, "--proposal", "-", "--approval-digest", digest, stdin=proposed.stdout)
    answered = cli(shop.repo, "wiki", "query", "Which port is the API on?", *team, *config)
    assert (answered.returncode, answered.stdout) == (0, "8080\n\n  pages/api.md\n")
    assert "pages/made-up.md is neither" in shop.calls(role="wiki-librarian")[1]["prompt"]
    assert "Which port is the API on?" in file(shop.repo, "log.md").read_text()
    assert broken(shop.repo) == set()
