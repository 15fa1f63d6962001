"""Runs one call through a real CLI, the way the host does."""

import itertools
import json
import re
import subprocess
import time
from contextlib import suppress
from dataclasses import replace

import psutil

from tests.agents.finished import SCHEMA
from tfdflow.agents.adapter import Output, Place
from tfdflow.agents.registry import activity, adapter_for
from tfdflow.model.calls import Call
from tfdflow.model.config import Agent

DEADLINE_SECONDS, LINGER_SECONDS = 60, 2


class Bench:
    """A worktree of a bare clone, beside the user's checkout."""

    def __init__(self, root, settings, env, model):
        self.root, self.agent, self.env, self.model = root, Agent(**settings), env, model
        self.checkout, self.clone, self.worktree = root / "checkout", root / "clone.git", root / "worktree"
        self.cache, self.inputs = root / "cache", root / "inputs"
        self.cache.mkdir(parents=True)
        self.inputs.mkdir()
        self.git("init", "-b", "main", self.checkout)
        self.git(
            "-C",
            self.checkout,
            "-c",
            "user.name=T",
            "-c",
            "user.email=t@example.com",
            "commit",
            "--allow-empty",
            "-mStart",
        )
        self.git("clone", "--bare", self.checkout, self.clone)
        self.git("-C", self.clone, "worktree", "add", "--detach", self.worktree)
        self._numbers = itertools.count()

    def git(self, *arguments):
        return subprocess.run(["git", *arguments], env=self.env, check=True, capture_output=True, text=True).stdout

    def call(self, *steps, writes=False, session=None, prompt="Do it.", schema=SCHEMA, until=None, **settings):
        """The model takes `steps`. Once `until()` holds, the CLI is killed."""
        self.model.play(*steps)
        agent = self.agent.model_copy(update=settings)
        call = Call(agent=agent, writes=writes, prompt=prompt, reply_schema=schema, session=session, title="Task 1.2")
        folder = self.root / f"job-{next(self._numbers)}"
        (temp := folder / "temp").mkdir(parents=True)
        (folder / "schema.json").write_text(json.dumps(schema))
        place = Place(
            self.worktree, folder, self.inputs, temp, self.cache, self.clone, self.env | {"TMPDIR": str(temp)}
        )
        adapter = adapter_for(agent.kind)
        self.launch = adapter.launch(call, place)
        self.output = Output(folder / "stdout", folder / "stderr", 0, 0)
        status = self._run(place, until)
        self.output = replace(self.output, status=status, ended_at=time.time())
        print(self.output.stdout.read_text()[-6000:], self.output.stderr.read_text()[-2000:])
        return adapter.read(call, place, self.output)

    def activities(self):
        lines = self.output.stdout.read_text().splitlines()
        return "\n".join(filter(None, (activity(self.agent.kind, line) for line in lines)))

    def _run(self, place, until):
        (place.folder / "stdin").write_text(self.launch.stdin)
        with (
            (place.folder / "stdin").open() as stdin,
            self.output.stdout.open("w") as stdout,
            self.output.stderr.open("w") as stderr,
        ):
            env = place.env | self.launch.env
            process = psutil.Popen(
                self.launch.argv, cwd=self.worktree, env=env, stdin=stdin, stdout=stdout, stderr=stderr
            )
        deadline, said_at = time.monotonic() + DEADLINE_SECONDS, None
        try:
            while process.poll() is None:
                assert time.monotonic() < deadline, "the CLI is still running"
                if until and until():
                    return -9
                said = re.search(
                    self.launch.result_pattern, self.output.stdout.read_text(errors="replace"), re.MULTILINE
                )
                said_at = (said_at or time.monotonic()) if said else None
                if said_at and time.monotonic() > said_at + LINGER_SECONDS:
                    return 0
                time.sleep(0.05)
            return process.returncode
        finally:
            if process.poll() is None:
                for member in [*process.children(recursive=True), process]:
                    with suppress(psutil.NoSuchProcess):
                        member.kill()
                process.wait()
