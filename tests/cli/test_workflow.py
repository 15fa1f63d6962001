import json
import re

import pytest
from typer.testing import CliRunner

from tests.engine.projects import project
from tfdflow.cli.app import app, report

SOUND = """name: mine
description: Café work
nodes:
  build:
    phase: implement
    role: engineer
  gate:
    phase: gate
    needs: [build]
    revise: build
  end:
    phase: integrate
    needs: [gate]
"""
FILE = ".tfdflow/workflows/mine.yaml"


@pytest.fixture
def workflow(tmp_path, capsys):
    """Runs `tfdflow workflow` on a project with one workflow of its own. Gives the exit status, stdout and stderr."""

    def run(text, *args):
        done = CliRunner().invoke(app, ["workflow", *args, "--repo", str(project(tmp_path, {FILE: text}))])
        status = report(done.exception) if done.exception else 0
        return status, done.stdout, capsys.readouterr().err

    return run


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("needs: [build]", "needs: [build, end]", 9, "a cycle: gate -> end -> gate"),
        ("role: engineer", "role: enginer", 6, "unknown role 'enginer' (did you mean 'engineer'?)"),
        ("revise: build", "revize: build", 10, "unknown key (did you mean 'revise'?)"),
        ("needs: [gate]", "needs: [gates]", 13, "unknown node 'gates'"),
        ("needs: [gate]", "needs: [build]", 11, "needs a gate node before it"),
        ("    role", "\trole", 6, "indent with spaces"),
    ],
)
def test_check_names_the_file_and_the_line(workflow, old, new, line, words):
    status, _, error = workflow(SOUND.replace(old, new), "check")
    assert status == 2
    assert f"{FILE}:{line}: " in error
    assert words in error


def test_a_broken_workflow_is_listed_beside_the_others(workflow):
    status, listed, _ = workflow("nodes: []", "list")
    assert status == 0
    assert re.search(r"^mine +BROKEN", listed, re.MULTILINE)
    assert re.search(r"^roadmap +Plan", listed, re.MULTILINE)
    status, checked, _ = workflow("nodes: []", "check", "--json")
    assert status == 2
    assert [each["name"] for each in json.loads(checked)["workflows"] if each["problem"]] == ["mine"]


def test_a_file_saved_on_windows_shows_the_same(workflow):
    shown = workflow(SOUND, "show", "mine")
    assert "by host; after build; back to build for up to 3 rounds" in shown[1]
    assert workflow("\ufeff" + SOUND.replace("\n", "\r\n"), "show", "mine") == shown
    assert workflow(SOUND, "check", "mine") == (0, "1 workflow checked: no problems.\n", "")


def test_the_chart_keeps_names_out_of_mermaids_syntax(workflow):
    text = SOUND.replace("role: engineer", "role: engineer\n    when: {asked: 'a\"]'}")
    assert workflow(text, "show", "mine", "--mermaid")[1].splitlines() == [
        "flowchart TD",
        '    n1["build<br>implement: engineer<br>when asked for a#34;#93;"]',
        '    n2["gate<br>gate: host"]',
        '    n3["end<br>integrate: host"]',
        "    n1 --> n2",
        '    n2 -. "revise x3" .-> n1',
        "    n2 --> n3",
    ]
