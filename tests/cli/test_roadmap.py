import json

import pytest

from tests import commands

ROADMAP = """\
- [x] 1.1.1. Store products.
- [ ] 1.1.2. Cache \x1b[31mprices. Requires 1.1.1.
- [ ] 1.2.1. Search. Requires step 1.1 and ADR-004 accepted.
- [ ] 1.2.2. Sort. Requires 1.9.9.
"""


def run(folder, *arguments):
    return commands.run("roadmap", *arguments, cwd=folder)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "plan.md").write_text(ROADMAP)
    return tmp_path


def test_text_shows_what_is_ready_and_what_stands_in_the_way(folder):
    done = run(folder, "plan.md")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.splitlines() == [
        "plan.md: 4 tasks, 1 done, 3 open.",
        "",
        "Ready (1)",
        "  1.1.2  Cache prices",
        "",
        "Waiting (1)",
        "  1.2.1  Search  (for 1.1.2)",
        "",
        "Blocked (1)",
        "  1.2.2  Sort  (line 4: 1.2.2 requires 1.9.9, which is not in the roadmap)",
        "",
        "Critical path (2)",
        "  1.1.2  Cache prices",
        "  1.2.1  Search",
        "",
        "Problems (2)",
        "  plan.md:3: warning: 1.2.1 does not wait for what is outside this roadmap: ADR-004 accepted [external]",
        "  plan.md:4: error: 1.2.2 requires 1.9.9, which is not in the roadmap [unknown]",
    ]


def test_json_gives_requirements_as_written(folder):
    report = json.loads(run(folder, "plan.md", "--json").stdout)
    assert [(task["id"], task["done"], task["requires"]) for task in report["tasks"]] == [
        ("1.1.1", True, []),
        ("1.1.2", False, ["1.1.1"]),
        ("1.2.1", False, ["1.1"]),
        ("1.2.2", False, ["1.9.9"]),
    ]
    assert report["ready"] == ["1.1.2"]
    assert [(problem["line"], problem["blocks"]) for problem in report["problems"]] == [(3, False), (4, True)]


def test_a_missing_file_is_exit_2(tmp_path):
    done = run(tmp_path, "plan.md")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("error: cannot read plan.md: No such file")


def test_without_a_file_it_reads_the_roadmap_that_the_config_names(workshop):
    shop = workshop()
    shop.commit({"tfdflow.toml": 'roadmap = "plan.md"\n', "plan.md": ROADMAP})
    assert "Cache" in run(shop.repo / "docs").stdout
