"""`init` and `schema` as commands. What `init` finds is tested in tests/project."""

import json

from tests import commands
from tests.engine.projects import project


def test_the_command_works_from_a_subfolder_and_refuses_what_is_not_a_repository(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "home"))
    repo = project(tmp_path / "repo", {"docs/roadmap.md": "- [ ] one\n"})
    done = commands.run("init", repo / "docs", "--json")
    assert json.loads(done.stdout)["settings"]["roadmap"] == "docs/roadmap.md"
    refused = commands.run("init", repo / "absent")
    assert refused.returncode == 2
    assert "absent" in refused.stderr


def test_the_schema_describes_the_keys():
    assert "clean checkout" in json.loads(commands.run("schema", "config").stdout)["properties"]["gates"]["description"]
    assert "nodes" in json.loads(commands.run("schema", "workflow").stdout)["properties"]
