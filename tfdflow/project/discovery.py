"""What a repository says about itself, as settings for `tfdflow.toml`."""

import re
from pathlib import Path
from typing import Any

from tfdflow.model.config import CI_FILES, CI_FILES_AT_ROOT
from tfdflow.model.globs import matching
from tfdflow.project.team_file import read_team_file
from tfdflow.project.toolchains import Project, find_commands
from tfdflow.repo.listing import files_in

# Likeliest first. Both lists are matched against lower-case paths.
_ROADMAPS = (
    *("/docs/roadmap.md", "/roadmap.md", "/doc*/**/*roadmap*.md", "/specs/*/tasks.md", "/.kiro/specs/*/tasks.md"),
    *("/todo.md", "/tasks.md", "/plan.md", "/backlog.md", "/docs/todo.md", "/docs/tasks.md", "/docs/plan.md"),
)
_DESIGN_DOCS = ("/architecture.md", "/design.md", "/doc*/*architecture*.md", "/doc*/*design*.md", "/doc*/adr-*.md")
_ADR_FOLDERS = ("docs/adr/", "docs/adrs/", "docs/decisions/")
_MAX_DOCS = 8
# Files that only configure checks. Manifests stay open, since adding a dependency is ordinary work.
_CHECK_CONFIGS = (
    *("/ruff.toml", "/.ruff.toml", "/.flake8", "/.pylintrc", "/mypy.ini", "/.mypy.ini", "/pyrightconfig.json"),
    *("/pytest.ini", "/tox.ini", "/noxfile.py", "/.coveragerc", "/.importlinter", "/.pre-commit-config.yaml"),
    *("/.eslintrc*", "/eslint.config.*", "/.prettierrc*", "/biome.json*", "/jest.config.*", "/vitest.config.*"),
    *("/clippy.toml", "/.clippy.toml", "/rustfmt.toml", "/.rustfmt.toml", "/deny.toml", "/.golangci.*"),
    "/.markdownlint*",
)
_RUNNER_FILES = {"make": ("/GNUmakefile", "/makefile", "/Makefile"), "just": ("/justfile", "/Justfile")}


def discover(repo: Path) -> dict[str, Any]:
    """Settings for the repository whose root is `repo`. What was not found is left out."""
    project = read_project(repo)
    commands = find_commands(project)
    team_gates = read_team_file(repo).settings.get("gates")
    roadmap = _roadmap(project)
    settings = {
        "roadmap": roadmap,
        "gates": [] if team_gates else commands.gates,  # a guess must not hide what the project wrote down
        "setup": commands.setup,
        "format": commands.format,
        "docs": _design_docs(project, roadmap),
        "protected": protected_paths(project, team_gates or commands.gates),
    }
    return {key: value for key, value in settings.items() if value}


def read_project(repo: Path) -> Project:
    return Project(repo, [path for path in files_in(repo) if path.isprintable()])


def protected_paths(project: Project, gates: list[str]) -> list[str]:
    """CI files, lint configuration, and the scripts that the gates run, directly or through make or just."""
    words = {word.removeprefix("./") for gate in gates for word in re.findall(r"[\w./-]+", gate)}
    runners = matching([name for word in words for name in _RUNNER_FILES.get(word, ())], project.files)
    called = {word.removeprefix("./") for file in runners for word in re.findall(r"[\w./-]+", project.text(file))}
    checks = {word for word in called if re.search(r"test|lint|check|verify|\bci\b", word.rpartition("/")[2])}
    scripts = matching(["*.sh", "/scripts/", "/script/", "/bin/", "/gradlew", "/mvnw"], words | checks)
    found = {*runners, *filter(project.has, scripts), *matching(_CHECK_CONFIGS, project.files)}
    return [*CI_FILES, *CI_FILES_AT_ROOT, *(f"/{path}" for path in sorted(found))]


def _named(globs: tuple[str, ...], project: Project) -> list[str]:
    spelling = {path.lower(): path for path in project.files if path.lower().endswith(".md")}
    return list(dict.fromkeys(spelling[path] for glob in globs for path in matching([glob], spelling)))


def _roadmap(project: Project) -> str | None:
    """The likeliest file with an open task, else the likeliest with any."""
    candidates = _named(_ROADMAPS, project)
    for checkbox in rb"\[ \]", rb"\[[xX]\]":
        for path in candidates:
            if re.search(checkbox, _start(project.root / path)):
                return path
    return None


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(1_000_000)


def _design_docs(project: Project, roadmap: str | None) -> list[str]:
    # spec-kit and Kiro keep a feature's design beside its tasks.
    beside = []
    if roadmap and roadmap.endswith("/tasks.md"):
        folder = roadmap.removesuffix("tasks.md")
        beside = [f"{folder}{name}.md" for name in ("spec", "plan", "requirements", "design")]
    folders = [name for name in _ADR_FOLDERS if (project.root / name).is_dir()]
    found = dict.fromkeys([*filter(project.has, beside), *folders, *_named(_DESIGN_DOCS, project)])
    return [path for path in found if path != roadmap][:_MAX_DOCS]
