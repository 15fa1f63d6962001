"""A real repository with a remote, driven through the real `tfdflow` command. Only the model is scripted."""

import json
import os
import shlex
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil
import tomlkit

from tests import commands, stand_in
from tests.commands import PATIENCE
from tests.commands import TFDFLOW as TFDFLOW
from tfdflow.project.settings import merged
from tfdflow.sidecar.database import Database
from tfdflow.sidecar.layout import Sidecar

REVISE = {"verdict": "revise", "findings": [{"severity": "major", "text": "Not good enough"}]}
SOLO = """
    build: {phase: implement, role: engineer}
    gate: {phase: gate, needs: [build], revise: build, rounds: 1}
    integrate: {phase: integrate, needs: [gate], revise: build, rounds: 0}
"""
"""The shortest workflow that lands a task."""
GIT_CONFIG = """\
[user]
name = Tester
email = tester@example.invalid
[core]
logAllRefUpdates = true
[protocol "file"]
allow = always
[maintenance]
auto = false
[receive]
autogc = false
"""


def roadmap(graph):
    """From each task's id to the ids that it requires."""
    text = "# Roadmap\n\n"
    for task, needs in graph.items():
        text += f"- [ ] {task}. Build part {task}.\n"
        if needs:
            text += f"  - Requires {', '.join(needs)}.\n"
    return text


def wide(count):
    return {f"1.1.{n}": [] for n in range(1, count + 1)}


def chain(count):
    return {f"1.1.{n}": [f"1.1.{n - 1}"] if n > 1 else [] for n in range(1, count + 1)}


def plan(*items, **fields):
    """A plan reply. An item is an id, or a dict of its fields."""
    items = [{"id": item} if isinstance(item, str) else item for item in items]
    items = [{"title": "A part", "writes": [f"src/*/{item['id']}.txt"]} | item for item in items]
    return {"summary": "The plan", "items": items, **fields}


def until(condition, otherwise="it never happened"):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, otherwise() if callable(otherwise) else otherwise
        time.sleep(0.02)
    return result


class Workshop:
    def __init__(self, folder, graph=None, *, files=None, remote=True, name="target", **config):
        """`config` is laid over a working tfdflow.toml, which is kept outside the repository."""
        self.folder = folder
        self.repo, self.origin, self.sidecar = folder / name, folder / "origin.git", folder / f"{name}.workshop"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder), "LANG": "C.UTF-8"}
        self.script, self.children = stand_in.StandIn(folder), []
        self.stand_in = stand_in.COMMAND
        self.config_file, self.config = folder / "tfdflow.toml", {}
        self.gate = shlex.join([*self.stand_in, "gate", str(folder)])
        self.configure(gates=[self.gate], limits={"tasks": 8, "agents": 16}, roles={"default": "stand-in"})
        self.configure(agents={"stand-in": {"command": [*self.stand_in, "agent", str(folder)]}})
        self.configure(**config)
        (folder / ".gitconfig").write_text(GIT_CONFIG)
        self.repo.mkdir()
        self.git("init", "-q", "-b", "main")
        self.first = self.commit({"docs/roadmap.md": roadmap(graph or wide(1))} | (files or {}))
        if remote:
            self.git("init", "-q", "--bare", "-b", "main", self.origin)
            self.git("remote", "add", "origin", self.origin)
            self.git("push", "-qu", "origin", "main")

    # Setting the scene

    def configure(self, **config):
        self.config = merged(self.config, config)
        self.config_file.write_text(tomlkit.dumps(self.config))

    def on(self, **rule):
        """Script the calls that match task, phase, node, role and item. The first rule that matches applies.

        A rule is for agents unless it says `kind="gate"`, and for every such call unless it says how many `times`.
        In order, a call will `write` files, run `shell`, `hold` until released, print `reply` and `exit`.
        """
        self.script.add_rule(**rule)

    def release(self, *labels):
        for label in labels:
            self.script.release(label)

    def git(self, *args, at=None):
        done = subprocess.run(["git", *args], cwd=at or self.repo, env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, files, message="A change", at=None):
        for path, content in files.items():
            file = (at or self.repo) / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content if isinstance(content, bytes) else content.encode())
        self.git("add", "-A", at=at)
        self.git("commit", "-qm", message, at=at)
        return self.git("rev-parse", "HEAD", at=at)

    def workflow(self, text):
        """Use a workflow of the test's own, given its nodes as YAML lines."""
        file = self.folder / "custom.yaml"
        file.write_text("name: custom\nnodes:\n" + "".join(f"  {line.strip()}\n" for line in text.strip().splitlines()))
        self.configure(workflow=str(file))

    # Driving tfdflow, from inside the repository

    def start(self, *args, config=True, fresh=False):
        """`fresh` asks for a new interpreter, as a user's command has. See `commands.py`."""
        args = args or ("run",)
        config = ["--config", self.config_file] if args[0] == "run" and config else []
        output = self.folder / f"output-{len(self.children)}.txt"
        with Path(os.devnull).open("rb") as nothing, output.open("wb") as file:
            process = self.launch([*args, *config], fresh, stdin=nothing, stdout=file, stderr=file)
        process.output = output
        self.children.append(process)
        return process

    def launch(self, args, fresh, **streams):
        return commands.start(args, cwd=self.repo, env=self.env, fresh=fresh, **streams)

    def finish(self, process, status=0):
        code, output = process.wait(PATIENCE), process.output.read_text()
        assert "Traceback" not in output, output
        assert code == status, output
        return output

    def tfdflow(self, *args, status=0):
        return self.finish(self.start(*args), status)

    def run(self, *args, status=0):
        return self.tfdflow("run", *args, status=status)

    def capture(self, *args, at=None):
        """Run exactly this command, keeping stdout and stderr apart."""
        return commands.run(*args, cwd=at or self.repo, env=self.env)

    def ask(self, *args):
        return json.loads(self.tfdflow(*args, "--json"))

    def wait_for(self, count=1, event="start", **match):
        until(lambda: len(self.calls(event, **match)) >= count, lambda: self.children[-1].output.read_text())

    def wait_for_output(self, process, text, count=1):
        until(lambda: process.output.read_text().count(text) >= count, process.output.read_text)

    def wait_for_journal(self, text):
        query = "SELECT count(*) FROM events WHERE instr(body, ?)"
        until(lambda: Database(Sidecar(self.sidecar)).value(query, text), self.children[-1].output.read_text)

    def processes(self):
        """What this workshop started, known by its own HOME. A forked command shows the fork server's environment."""
        forked = {child.pid for child in self.children if isinstance(child, commands.Forked) and child.poll() is None}
        found, tests_began = [], psutil.Process().create_time()
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if process.create_time() < tests_began:
                    continue
                if process.pid in forked or process.environ().get("HOME") == str(self.folder):
                    found.append(process)
        return found

    def power_cut(self):
        """Everything is frozen first, so that nothing sees another's death."""
        while alive := self.processes():
            for act in (psutil.Process.suspend, psutil.Process.kill):
                for process in alive:
                    with suppress(psutil.Error):
                        act(process)
        for child in self.children:
            child.wait()

    # Evidence

    def calls(self, event="start", **match):
        return [row for row in self.script.log() if (match | {"event": event}).items() <= row.items()]

    def at_target(self, *args):
        """Run git where the landing target is, with `{}` standing for its ref."""
        at, ref = (
            (self.repo, "tfdflow/main") if self.config.get("land", "branch") == "branch" else (self.origin, "main")
        )
        return self.git(*(arg.replace("{}", ref) for arg in args), at=at)

    def landed(self):
        if self.config.get("land", "branch") == "branch" and not self.git("branch", "--list", "tfdflow/main"):
            return []
        return self.at_target("log", "--reverse", "--format=%(trailers:key=Tfdflow-Task,valueonly)", "{}").split()

    def show(self, path):
        return self.at_target("show", f"{{}}:{path}")

    def files(self):
        return set(self.at_target("ls-tree", "-r", "--name-only", "{}").splitlines())

    def statuses(self):
        return {task["id"]: task["status"] for task in self.ask("status")["tasks"]}

    def notes(self):
        return "".join(path.read_text() for path in sorted(self.sidecar.glob("runs/*/operator-notes.md")))

    def assert_only_gated_trees_landed(self, foreign=(), green_before=()):
        """`foreign` are commits that someone else put there. `green_before` are trees that passed before the test."""
        green = {*green_before, *(call["tree"] for call in self.calls("end", kind="gate", green=True))}
        tips = set(self.at_target("reflog", "--format=%H", "{}").split())
        assert self.at_target("rev-parse", "{}") in tips, "the target keeps no reflog, so nothing would be checked"
        for tip in tips - {self.first, *foreign}:
            assert self.at_target("rev-parse", f"{tip}^{{tree}}") in green

    def assert_no_call_repeated(self):
        keys = [(call["task"], call["node"], call["item"]) for call in self.calls(kind="agent")]
        assert sorted(keys) == sorted(set(keys))
