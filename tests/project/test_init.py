import json
import subprocess

import pytest

from tests.engine.projects import project, write
from tfdflow.model.errors import UserError
from tfdflow.project.settings import load_config
from tfdflow.project.starter import SKILL_FILES, initialise

OPEN = "- [ ] one\n"
VENV = "python3 -m venv .venv && echo '*' > .venv/.gitignore"
PYTHON = {"pyproject.toml": '[project]\nname = "p"\noptional-dependencies.dev = ["pytest"]', "tests/test_a.py": ""}
PIP = [VENV, ".venv/bin/pip install -q -e '.[dev]' pytest"]
PYTEST = [".venv/bin/python -m pytest"]
SCRIPTS = json.dumps({"scripts": {"test": "vitest", "lint": "eslint .", "format": "prettier --write ."}})
UNITTEST = "import unittest, app\nclass T(unittest.TestCase):\n    def test(self): self.assertTrue(app.OK)"


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "home"))
    return project(tmp_path / "repo", {})


def initialised(repo, files, **options):
    started = initialise(write(repo, files), **options)
    return load_config(repo, None), started


@pytest.mark.parametrize(
    ("files", "gates", "setup", "formats"),
    [
        ({"Makefile": "all: lint test\nlint:\ntest: build\nfmt:\n"}, ["make all"], [], ["make fmt"]),
        ({"Makefile": "check := 1\r\nall: app\r\nlint:\r\ntest:\r\n"}, ["make lint", "make test"], [], []),
        ({"justfile": "test *args='-q':\n  x\n"}, ["just test"], [], []),
        ({"Makefile": "lint:\n", "go.mod": ""}, ["make lint", "go vet ./...", "go test ./..."], [], ["go fmt ./..."]),
        ({"Cargo.toml": ""}, ["cargo test --workspace"], [], ["cargo fmt --all"]),
        ({"pom.xml": "", "mvnw": ""}, ["./mvnw -B verify"], [], []),
        (
            {"package.json": SCRIPTS, "pnpm-lock.yaml": ""},
            ["pnpm run lint", "CI=true pnpm run test"],
            ["pnpm install --frozen-lockfile"],
            ["pnpm run format"],
        ),
        (
            {"package.json": '{"scripts": {"test": "echo no test specified"}}', "package-lock.json": ""},
            [],
            ["npm ci"],
            [],
        ),
        (PYTHON, PYTEST, PIP, []),
        (PYTHON | {"uv.lock": ""}, PYTEST, ["uv sync --extra dev"], []),
        (PYTHON | {"poetry.lock": ""}, PYTEST, [VENV, ". .venv/bin/activate && poetry install --extras dev"], []),
        (PYTHON | {"Makefile": "test:\n\tpytest"}, ['PATH="$PWD/.venv/bin:$PATH" make test'], PIP, []),
        (PYTHON | {"Makefile": "test:\n\tuv run pytest"}, ["make test"], [], []),
    ],
)
def test_commands_follow_the_toolchain(repo, files, gates, setup, formats):
    config, _ = initialised(repo, files)
    assert [list(config.gates), list(config.setup), list(config.format)] == [gates, setup, formats]


def test_the_gate_of_a_plain_python_project_tests_the_folder_it_runs_in(repo):
    config, _ = initialised(repo, {"app.py": "OK = True", "tests/test_app.py": UNITTEST})
    worktree = write(repo.parent / "worktree", {"app.py": "OK = False", "tests/test_app.py": UNITTEST})
    assert [subprocess.run(config.gates[0], shell=True, cwd=cwd).returncode for cwd in (repo, worktree)] == [0, 1]


@pytest.mark.parametrize(
    ("files", "roadmap", "docs"),
    [
        ({"TODO.md": OPEN, "ROADMAP.md": OPEN, "ARCHITECTURE.md": ""}, "ROADMAP.md", ["ARCHITECTURE.md"]),
        ({"TODO.md": OPEN, "ROADMAP.md": "Only prose.", "docs/adr/1.md": ""}, "TODO.md", ["docs/adr/"]),
        (
            {"specs/1/tasks.md": "- [x] a", "specs/2/tasks.md": OPEN, "specs/2/plan.md": ""},
            "specs/2/tasks.md",
            ["specs/2/plan.md"],
        ),
        ({'.kiro/specs/"é"/tasks.md': OPEN}, '.kiro/specs/"é"/tasks.md', []),
    ],
)
def test_the_roadmap_and_its_design_documents_are_found(repo, files, roadmap, docs):
    config, _ = initialised(repo, files)
    assert (config.base, config.roadmap, list(config.docs)) == (None, roadmap, docs)


def test_gate_scripts_and_lint_configuration_are_protected(repo):
    makefile = "test:\n\t./scripts/check.sh\nship:\n\tscripts/deploy.sh"
    config, _ = initialised(
        repo, {"Makefile": makefile, "scripts/check.sh": "", "scripts/deploy.sh": "", "ruff.toml": ""}
    )
    assert config.protected[0] == "/.github/workflows/"
    assert config.protected[-3:] == ("/Makefile", "/ruff.toml", "/scripts/check.sh")


def test_an_empty_repository_gets_a_config_that_loads_and_is_told_what_is_missing(repo):
    config, started = initialised(repo, {})
    assert config.gates == ()
    assert [line.split()[1] for line in started.missing[:2]] == ["roadmap", "test"]


def test_nothing_is_overwritten_unasked(repo):
    write(repo, {"tfdflow.toml": "# mine"})
    with pytest.raises(UserError, match="--force"):
        initialise(repo)
    assert initialise(repo, skill=True).written == sorted(SKILL_FILES)
    assert (repo / "tfdflow.toml").read_text() == "# mine"
    assert "name: tfdflow" in (repo / SKILL_FILES[0]).read_text()
    initialise(repo, force=True)
    assert "gates" in (repo / "tfdflow.toml").read_text()


def test_a_df12_sidecar_is_converted_and_the_rest_is_listed(repo, tmp_path):
    args = {
        "designDocs": "docs/a.md, docs/b.md",
        "maxParallel": 6,
        "buildAdapter": "codex-high",
        "planModel": "big",
        "triageModel": "small@low",
        "assessmentAdapter": "odd",
        "maxReviewRounds": 2,
    }
    adapters = {
        "codex-high": {"command": ["codex", "exec", "-c", 'model_reasoning_effort="high"', "-"], "timeout": 60},
        "mine": {"command": ["agent", "--cd", "{workspace}"], "stdin": "{prompt}"},
        "odd": {"command": ["agent", "{prompt}"]},
    }
    runtime = {"concurrency": 16, "timeout": 900, "defaultAdapter": "mine", "adapters": adapters}
    sidecar = write(tmp_path / "sidecar", {"args.json": json.dumps(args), "odw.config.json": json.dumps(runtime)})
    config, started = initialised(repo, {"Makefile": ""}, df12=sidecar)
    assert (config.gates, config.land, config.docs) == (("make all",), "push", ("docs/a.md", "docs/b.md"))
    assert (config.limits.tasks, config.limits.agents, config.limits.agent_seconds) == (6, 16, 900)
    assert (config.agents["codex-high"].kind, config.agents["codex-high"].effort) == ("codex", "high")
    assert config.agents["mine"].command == ("agent", "--cd", ".")
    roles = {name: (*role.agent, role.model, role.effort) for name, role in config.roles.items()}
    assert roles["planner"] == ("claude", "big", None)
    assert roles["engineer"] == ("codex-high", None, None)
    assert roles["triager"] == ("codex", "small", "low")
    assert "/Makefile" in config.protected
    assert [line.partition(" (")[0] for line in started.not_converted] == [
        "args.json: maxReviewRounds",
        "odw.config.json: adapters.codex-high.timeout",
        "odw.config.json: adapters.codex-high.command",
        "odw.config.json: adapters.odd",
        "assessor: the adapter 'odd'",
    ]


@pytest.mark.parametrize(("args", "message"), [("{\n,", r"args\.json:2"), ('{"maxParallel": "x"}', "maxParallel")])
def test_a_broken_df12_sidecar_writes_nothing(repo, args, message):
    with pytest.raises(UserError, match=message):
        initialise(repo, df12=write(repo.parent, {"args.json": args, "odw.config.json": "{}"}), skill=True)
    assert [path.name for path in repo.iterdir()] == [".git"]
