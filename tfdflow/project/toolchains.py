"""The commands with which a project sets itself up, checks itself and formats itself."""

import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from tfdflow.model.documents import read_toml
from tfdflow.model.globs import matching
from tfdflow.model.json_text import read_json
from tfdflow.sidecar.files import read_text

# Task names, cheapest first, as Makefiles, justfiles and package.json use them.
_STATIC_CHECKS = ("check-fmt", "fmt-check", "format-check", "format:check", "lint", "typecheck", "type-check")
_CHECKS = (*_STATIC_CHECKS, "check", "test")
_FORMATS = ("fmt", "format")
_TEST_EXTRAS = ("dev", "test", "tests", "testing")
# Each worktree gets its own environment. A shared one may hold an editable install of the user's checkout,
# and the gates would test that.
_OWN_VENV = "python3 -m venv .venv && echo '*' > .venv/.gitignore"
_ONE_COMMAND = {
    "build.gradle": "gradle check",
    "build.gradle.kts": "gradle check",
    "pom.xml": "mvn -B verify",
    "Package.swift": "swift test",
    "deno.json": "deno test",
}


@dataclass
class Commands:
    gates: list[str] = field(default_factory=list)
    setup: list[str] = field(default_factory=list)
    format: list[str] = field(default_factory=list)


@dataclass
class Project:
    root: Path
    files: list[str]

    def has(self, path: str) -> bool:
        return path in self.files

    def text(self, path: str) -> str:
        return read_text(self.root / path) if self.has(path) else ""


def find_commands(project: Project) -> Commands:
    """A Makefile or justfile speaks for the whole project; without one, each toolchain adds its own."""
    runner, script = _task_runner(project)
    python = _python(project)
    if runner.gates and re.search(r"-m venv|virtualenv|uv (sync|venv|run)", script):
        python.setup = []  # the script makes its own environment
    prefix = 'PATH="$PWD/.venv/bin:$PATH" ' if python.setup else ""
    found = [python, _node(project), _compiled(project)]
    gates = [prefix + gate for gate in runner.gates]
    if all(gate.split()[-1] in _STATIC_CHECKS for gate in gates):  # none of them runs the tests
        gates += [gate for commands in found for gate in commands.gates]
    return Commands(
        gates=gates,
        setup=[command for commands in found for command in commands.setup],
        format=[prefix + command for command in runner.format] or [c for commands in found for c in commands.format],
    )


def _task_runner(project: Project) -> tuple[Commands, str]:
    for program, names in ("make", ("GNUmakefile", "makefile", "Makefile")), ("just", ("justfile", "Justfile")):
        script = next(filter(None, map(project.text, names)), "")
        rules = re.findall(r"(?m)^@?([\w-]+)(?: [^:=\n]*(?:=['\"][^:\n]*)?)?:(?!:?=)([^#\n]*)", script)
        needs = {target: prerequisites.split() for target, prerequisites in rules}
        chosen = [name for name in _CHECKS if name in needs]
        if umbrella := next((name for name in ("ci", "all") if "test" in needs.get(name, ())), None):
            chosen.append(umbrella)
        if chosen:
            covered = {prerequisite for name in chosen for prerequisite in needs[name]}
            gates = [f"{program} {name}" for name in chosen if name not in covered]
            return Commands(gates, format=[f"{program} {name}" for name in _FORMATS if name in needs][:1]), script
    return Commands(), ""


def _node(project: Project) -> Commands:
    package = read_json(project.text("package.json") or "{}", str(project.root / "package.json"))
    scripts = {name: str(text) for name, text in _table(package, "scripts").items()}
    managers = {
        "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
        "yarn.lock": "yarn install --immutable" if project.has(".yarnrc.yml") else "yarn install --frozen-lockfile",
        "bun.lock": "bun install --frozen-lockfile",
        "package-lock.json": "npm ci",
    }
    setup = [command for lockfile, command in managers.items() if project.has(lockfile)][:1]
    if not setup and (_table(package, "dependencies") or _table(package, "devDependencies")):
        setup = ["npm install --no-package-lock"]
    run = f"{setup[0].split()[0] if setup else 'npm'} run"
    usable = {name for name, text in scripts.items() if not re.search(r"no test specified|--watch(?!\w*=false)", text)}
    gates = []
    for name in _CHECKS:
        if name == "test" and name in usable:
            gates.append(f"CI=true {run} test")  # without CI, some test runners wait for a key press
        elif name in usable:
            gates.append(f"{run} {name}")
    return Commands(
        gates=gates,
        setup=setup,
        format=[f"{run} {name}" for name in _FORMATS if name in usable and "--check" not in scripts[name]][:1],
    )


def _python(project: Project) -> Commands:
    tests = matching(["test_*.py", "*_test.py", "tests.py"], project.files)
    requirements = matching(
        ["/requirements.txt", "/requirements[-_]dev.txt", "/requirements[-_]test.txt"], project.files
    )
    pyproject = read_toml(project.text("pyproject.toml"), str(project.root / "pyproject.toml"))
    installable = project.has("setup.py") or "project" in pyproject or "build-system" in pyproject
    if not (installable or requirements):
        return Commands(gates=[_plain_python_gate(project, tests)] if tests else [])

    extras = [name for name in _TEST_EXTRAS if name in _table(pyproject, "project", "optional-dependencies")]
    groups = [name for name in _TEST_EXTRAS if name in _table(pyproject, "dependency-groups")]
    declared = "\n".join(map(project.text, ["pyproject.toml", *requirements]))
    tools = set(re.findall(r"(?m)(?:^|[\"'])(pytest|ruff|black)\b", declared))
    django = project.has("manage.py") and "pytest" not in tools
    with_extras = "".join(f" --extra {name}" for name in extras)
    with_groups = "".join(f" --group {name}" for name in groups)
    if project.has("uv.lock"):
        setup = [f"uv sync{with_extras}{with_groups}"]
        if tests and not django and "pytest" not in tools:
            setup.append("uv pip install --python .venv pytest")
    elif project.has("poetry.lock"):
        setup = [_OWN_VENV, f". .venv/bin/activate && poetry install{with_extras.replace('--extra', '--extras')}"]
    else:
        wanted = [f"-r {name}" for name in requirements]
        if installable:
            wanted.append(f"-e '.[{','.join(extras)}]'" if extras else "-e .")
        wanted += [f"--group {name}" for name in groups]
        if not django:
            wanted.append("pytest")
        setup = [_OWN_VENV]
        if groups:  # the pip that comes with Python may be too old for --group
            setup.append(".venv/bin/pip install -q --upgrade pip")
        setup.append(f".venv/bin/pip install -q {' '.join(wanted)}")

    commands = Commands(setup=setup)
    if "ruff" in tools:
        commands.gates.append(".venv/bin/ruff check .")
    if tests:
        commands.gates.append(".venv/bin/python manage.py test" if django else ".venv/bin/python -m pytest")
    # A formatter that the project does not already use would rewrite every file.
    if "ruff" in tools and (
        "[tool.ruff.format]" in declared or "ruff-format" in project.text(".pre-commit-config.yaml")
    ):
        commands.format.append(".venv/bin/ruff format .")
    elif "black" in tools:
        commands.format.append(".venv/bin/black .")
    return commands


def _plain_python_gate(project: Project, tests: list[str]) -> str:
    """For a project with nothing to install. `-m` puts the worktree first on the import path."""
    folder, *others = {str(PurePosixPath(test).parent) for test in tests}
    if not others and all("TestCase" in project.text(test) and not test.endswith("_test.py") for test in tests):
        return f"python3 -m unittest discover -s {shlex.quote(folder)}"
    return "python3 -m pytest"


def _compiled(project: Project) -> Commands:
    commands = Commands(gates=[gate for manifest, gate in _ONE_COMMAND.items() if project.has(manifest)])
    for program, wrapper in ("gradle", "gradlew"), ("mvn", "mvnw"):
        if project.has(wrapper):
            commands.gates = [gate.replace(program, f"./{wrapper}") for gate in commands.gates]
    if project.has("Cargo.toml"):
        commands.gates.append("cargo test --workspace")
        commands.format.append("cargo fmt --all")
    if project.has("go.mod"):
        commands.gates += ["go vet ./...", "go test ./..."]
        commands.format.append("go fmt ./...")
    return commands


def _table(data: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}
