"""`python -m tests.sidecar.released.remake TFDFLOW`: write the snapshots again, given the executable of 0.1.0.

They stand for what is on users' disks. If a change to tfdflow breaks the tests that use them, mend tfdflow.
Install 0.1.0 with its own constraints.txt: it does not run with GitPython 3.3.
"""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from tests.sidecar.released import snapshot
from tests.workshop import REVISE, Workshop, plan, wide

HERE = Path(__file__).parent
MEMBERS = ("backend", "frontend", "reviewer")
FAIL = {"verdict": "fail", "findings": [{"severity": "major", "text": "The wrong approach"}]}


def install_stand_in(shop):
    """The stored config reaches the stand-in through HOME, so that it names no path."""
    (shop.folder / "stand-in.sh").write_text(f'kind=$1; shift; exec {shlex.join(shop.stand_in)} $kind "$HOME" "$@"\n')


class ReleasedWorkshop(Workshop):
    def __init__(self, executable, *args, **kwargs):
        super().__init__(*args, remote=False, **kwargs)
        self.executable = executable
        install_stand_in(self)
        agents = {"stand-in": ""} | {name: name for name in MEMBERS}
        agents = {name: f'exec sh "$HOME/stand-in.sh" agent {argument}' for name, argument in agents.items()}
        self.configure(agents={name: {"command": ["sh", "-c", line]} for name, line in agents.items()})
        self.configure(gates=['sh "$HOME/stand-in.sh" gate'])

    def launch(self, args, fresh, **streams):
        return subprocess.Popen([self.executable, *args], cwd=self.repo, env=self.env, **streams)


def power_cut(executable, folder):
    """1.1.1 has landed. 1.1.2 is parked, and 1.1.4 waits for it. 1.1.3's second builder is killed at its work."""
    shop = ReleasedWorkshop(executable, folder, wide(3) | {"1.1.4": ["1.1.2"]}, lookahead=False)
    shop.on(task="1.1.2", node="code-review", reply=FAIL)
    shop.on(task="1.1.3", phase="plan", reply=plan("a", {"id": "b", "needs": ["a"]}))
    edits = {"src/1.1.3/a.txt": "edited\n", "src/1.1.3/draft.txt": "half done\n"}
    shop.on(task="1.1.3", item="b", write=edits, hold="never")
    run = shop.start()
    shop.wait_for(task="1.1.3", item="b")
    shop.wait_for_output(run, "1.1.1 audit: pass")
    shop.wait_for_output(run, "1.1.2 assessed as")
    shop.power_cut()
    return shop


def team(executable, folder):
    """1.1.1's team is stopped when one member has had its turn at a fix. 1.1.2 is parked, and an agent assessed it."""
    product = {"name": "Product", "purpose": "Features", "members": list(MEMBERS), "trace": "delivery_receipt"}
    files = {".tfd/manifest.yaml": {"teams": ["product"]}, ".tfd/product/team.yaml": product}
    for name in MEMBERS:
        texts = {"display_name": name, "responsibility": f"The {name} duty", "expected_output": "Results"}
        files[f".tfd/product/members/{name}.yaml"] = texts | {"runtime": name}
    files = {path: yaml.safe_dump(data) for path, data in files.items()}
    shop = ReleasedWorkshop(executable, folder, wide(2), files=files, workflow="team")

    streams = []
    for name, member in (("api", "backend"), ("ui", "frontend")):
        texts = {"title": f"Build {name}", "acceptance": [f"{name} works"], "handoff": f"Notes on {name}"}
        streams.append({"id": name, "member": member, "writes": [f"src/{name}/"], **texts})
        shop.on(item=name, write={f"src/{name}/code.txt": f"{name}\n"}, reply={"summary": f"{name} is ready"})
    draft = {"summary": "Two parts", "team": "product", "reviewer": "reviewer", "acceptance": ["It finds things"]}
    shop.on(task="1.1.1", node="plan", reply=plan(asks=["team"]))
    shop.on(task="1.1.1", node="propose", reply=draft | {"workstreams": streams})
    shop.on(task="1.1.1", node="review", reply=REVISE)
    shop.on(task="1.1.1", item="fix", write={"src/api/code.txt": "api, mended\n"}, hold="fix")
    shop.on(task="1.1.2", node="build", write={"src/1.1.2/draft.txt": "half done\n"}, exit=1)
    shop.on(phase="assess", reply={"classification": "adopt-partial", "reason": "The draft is worth keeping"})

    shown = shop.run(status=1)
    shop.tfdflow("team", "confirm", re.search(r"Fingerprint +(\w+)", shown)[1])
    run = shop.start("resume")
    shop.wait_for(item="fix")
    stop = shop.start("stop")
    shop.wait_for_output(run, "Stopping when")
    shop.release("fix")
    shop.finish(run, 130)
    shop.finish(stop)
    assert [call["args"] for call in shop.calls(item="fix")] == [["backend"]]
    return shop


def main(executable):
    assert subprocess.check_output([executable, "--version"], text=True) == "tfdflow 0.1.0\n"
    for scene in (power_cut, team):
        with TemporaryDirectory() as folder:
            shop = scene(executable, Path(folder).resolve())
            snapshot.pack(shop, HERE / scene.__name__)
            green = sorted({call["tree"] for call in shop.calls("end", kind="gate", green=True)})
            (HERE / scene.__name__ / "green-trees.json").write_text(json.dumps(green, indent=1) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
