"""A scratch repository with a remote and a roadmap, and timed runs of `tfdflow` on it."""

import json
import os
import random
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import tomlkit

from bench import stand_in
from bench.scripts import Weather, script

Graph = dict[str, list[str]]
LIMITS = {"tasks": 8, "agents": 16, "gates": 1}
TFDFLOW = str(Path(sys.executable).with_name("tfdflow"))


def wide(count: int) -> Graph:
    return {f"1.{n // 20 + 1}.{n % 20 + 1}": [] for n in range(count)}


def chain(count: int) -> Graph:
    return {f"2.1.{n}": [f"2.1.{n - 1}"] * (n > 1) for n in range(1, count + 1)}


def random_graph(seed: int) -> Graph:
    """Each seed draws its own size, share of independent tasks, and how far back a task's needs may lie."""
    chance = random.Random(seed)
    tasks, independent, reach = list(wide(chance.randint(25, 110))), chance.uniform(0.05, 0.4), chance.randint(3, 25)
    graph: Graph = {}
    for place, task in enumerate(tasks):
        earlier = tasks[max(0, place - reach) : place] if chance.random() > independent else []
        graph[task] = chance.sample(earlier, min(len(earlier), chance.choice((1, 1, 2, 3))))
    return graph


def real_graphs() -> dict[str, Graph]:
    """Each line of a file is a task and then the tasks that it needs."""
    graphs = {}
    for file in sorted(Path(__file__).with_name("graphs").glob("*.txt")):
        rows = [line.split() for line in file.read_text().splitlines() if not line.startswith("#")]
        graphs[file.stem] = {task: needs for task, *needs in rows}
    return graphs


def roadmap(graph: Graph, prose: str = "Success: it works.") -> str:
    return "# Roadmap\n\n" + "".join(
        f"- [ ] {task}. Build a part.\n" + f"  - Requires {', '.join(needs)}.\n" * bool(needs) + f"  - {prose}\n"
        for task, needs in graph.items()
    )


@dataclass(frozen=True)
class Timing:
    seconds: float
    own_cpu: float
    child_cpu: float
    """Of the processes that it waited for: git, but not the jobs, which are detached."""
    megabytes: float


@dataclass(frozen=True)
class Call:
    step: tuple[str, ...]
    """Its task, node and item."""
    began: float
    prompt_bytes: int


def timed(folder: Path, *args: str, statuses: tuple[int, ...] = (0,)) -> Timing:
    with tempfile.TemporaryFile() as output:
        began = time.monotonic()
        process = subprocess.Popen([TFDFLOW, *args], cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        seconds, cpu = time.monotonic() - began, psutil.Process(process.pid).cpu_times()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in statuses:
            output.seek(0)
            sys.exit(f"tfdflow {shlex.join(args)} exited with {process.returncode}:\n{output.read()[-2000:].decode()}")
    return Timing(seconds, cpu.user + cpu.system, cpu.children_user + cpu.children_system, usage.ru_maxrss / 1000)


class Project:
    def __init__(self, folder: Path, graph: Graph, weather: Weather, files: Mapping[str, str], config: Any) -> None:
        self.repo, self._stage = folder / "project", folder / "stage"
        self.scripts = {task: script(task, weather) for task in graph}
        config = config | {
            "land": "push",
            "gates": [shlex.join(["sh", str(self._stage / "gate"), str(weather.seconds)])],
            "limits": LIMITS,
            "agents": {"stand-in": {"command": ["sh", str(self._stage / "agent")]}},
            "roles": {"default": "stand-in"},
        }
        programs = {
            f"tasks/{task}": stand_in.program(f"src/{number % weather.folders}", script)
            for number, (task, script) in enumerate(self.scripts.items())
        }
        write(self._stage, {"agent": stand_in.AGENT, "gate": stand_in.GATE, **programs})
        (self._stage / "calls").mkdir()
        write(self.repo, {"docs/roadmap.md": roadmap(graph), "tfdflow.toml": tomlkit.dumps(config), **files})
        commit_all(self.repo)
        git(self.repo, "clone -q --bare . ../origin.git", "remote add origin ../origin.git", "fetch -q origin")

    def run(self) -> Timing:
        timing = timed(self.repo, "run")
        landed = git(self.repo.with_name("origin.git"), "log --format=%(trailers:key=Tfdflow-Task,valueonly)").split()
        assert sorted(landed) == sorted(self.scripts), "every task must land once"
        return timing

    def calls(self) -> list[Call]:
        records = ((file.name.split("+")[:3], file.stat()) for file in (self._stage / "calls").iterdir())
        return [Call(tuple(step), prompt.st_mtime, prompt.st_size) for step, prompt in records]

    def events(self, kind: str) -> list[dict[str, Any]]:
        lines = subprocess.check_output([TFDFLOW, "export"], cwd=self.repo).splitlines()
        return [event for event in map(json.loads, lines) if event["kind"] == kind]


@contextmanager
def project(graph: Graph, weather: Weather, files: Mapping[str, str] = {}, **config: Any) -> Iterator[Project]:
    with tempfile.TemporaryDirectory(prefix="tfdflow-bench-") as folder:
        yield Project(Path(folder), graph, weather, files, config)


def write(folder: Path, files: Mapping[str, str]) -> None:
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)


def git(folder: Path, *commands: str) -> str:
    return "".join(subprocess.check_output(["git", *command.split()], cwd=folder, text=True) for command in commands)


def commit_all(repo: Path) -> None:
    identity = "config user.name Benchmark", "config user.email benchmark@example.invalid"
    git(
        repo, "init -q --initial-branch=main", *identity, "config gc.auto 0", "add -A", "commit -qm Start --allow-empty"
    )


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    row(*columns)
    row(*["---"] * len(columns))
