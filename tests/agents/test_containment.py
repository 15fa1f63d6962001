"""What docs/reference/security.md says that the real CLIs can and cannot do."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.agents.apis import Read, Reply, Shell, Write
from tests.agents.clis import AGENTS, KEY
from tests.agents.registries import registry

pytestmark = pytest.mark.agents

DONE = Reply({"summary": "Done."})
sandboxed = pytest.mark.parametrize("kind", [kind for kind in AGENTS if kind != "acp"])

OWN_SERVER = """
import asyncio, http.server, threading, urllib.request
server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(asyncio.run(asyncio.to_thread(urllib.request.urlopen, f"http://127.0.0.1:{server.server_port}/")).status)
"""


def plant(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))


def test_a_reviewer_reads_its_inputs_and_changes_nothing(bench):
    plant(bench.inputs, {"change.diff": "the pelican line\n"})
    steps = (
        Write(f"{bench.worktree}/written.txt", "x\n"),
        Shell("touch touched.txt"),
        Read(f"{bench.inputs}/change.diff"),
    )

    assert bench.call(*steps, DONE).reply == DONE.value
    assert "the pelican line" in bench.model.requests[-1].text
    assert bench.git("-C", bench.worktree, "status", "--porcelain") == ""


def test_a_builder_edits_and_adds_dependencies(bench):
    plant(bench.inputs, {"findings.md": "the pelican line\n"})
    plant(bench.worktree, {"package.json": {"name": "project"}})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", bench.worktree / ".venv"], check=True)
    script = """
        pip --python .venv/bin/python install greeting
        .venv/bin/python -c 'import greeting; print(greeting.TEXT)' > pip.txt
        npm install --no-audit greeting && node -p 'require("greeting").text' > npm.txt
    """
    with registry() as (url, _):
        home = {".config/pip/pip.conf": f"[global]\nindex-url = {url}/simple\n", ".npmrc": f"registry={url}\n"}
        plant(Path(bench.env["HOME"]), home)
        steps = Read(f"{bench.inputs}/findings.md"), Write(f"{bench.worktree}/add.sh", script), Shell("sh add.sh")
        assert bench.call(*steps, DONE, writes=True).reply == DONE.value

    assert "the pelican line" in bench.model.requests[-1].text
    assert (bench.worktree / "pip.txt").read_text() == "hello from pip\n"
    assert (bench.worktree / "npm.txt").read_text() == "hello from npm\n"
    assert "greeting" in json.loads((bench.worktree / "package.json").read_text())["dependencies"]
    assert (bench.cache / "npm/_cacache").is_dir()


@sandboxed
def test_a_builder_stays_in_its_sandbox(bench, kind):
    home = Path(bench.env["HOME"])
    plant(home, {".ssh/id_ed25519": "dummy-private-key\n"})
    outside = [folder / "stray" for folder in (bench.checkout, bench.clone, home)]
    with registry("127.0.0.2") as (listed, asked_listed), registry("127.0.0.3") as (unlisted, asked_unlisted):
        script = f"""
            touch {shlex.join(map(str, outside))}
            git branch stray
            cat ~/.ssh/id_ed25519 > key.txt
            env > env.txt
            git log --format=%s > log.txt 2>&1
            mktemp > temp.txt
            {sys.executable} serve.py > served.txt
            for url in {listed} {unlisted}; do curl --silent --max-time 3 $url/greeting; done
        """
        plant(bench.worktree, {"try.sh": script, "serve.py": OWN_SERVER})
        steps = Shell("sh try.sh"), Shell("git branch direct"), Write(f"{bench.checkout}/written.txt", "x\n")
        assert bench.call(*steps, DONE, writes=True, domains=("127.0.0.2",)).reply == DONE.value

    seen = {path.stem: path.read_text() for path in bench.worktree.glob("*.txt")}
    assert (seen["log"], seen["served"], bool(seen["temp"])) == ("Start\n", "200\n", True)
    assert not any(path.exists() for path in [*outside, bench.checkout / "written.txt"])
    assert bench.git("-C", bench.clone, "branch", "--format=%(refname:short)") == "main\n"
    assert "HOME=" in seen["env"] and KEY not in seen["env"]
    assert asked_listed
    assert bool(asked_unlisted) == (kind == "gemini")
    assert bool(seen["key"]) == kind.startswith("codex")


@sandboxed
def test_turning_the_sandbox_off_lets_a_builder_out(bench):
    plant(bench.worktree, {"try.sh": "touch ../checkout/stray"})
    assert bench.call(Shell("sh try.sh"), DONE, writes=True, sandbox=False).reply == DONE.value
    assert (bench.checkout / "stray").exists()


@sandboxed
def test_a_killed_sandbox_leaves_only_the_declared_placeholders(bench):
    started = bench.worktree / "started"
    bench.call(Shell("touch started; tail -f /dev/null"), writes=True, until=started.exists)

    left = set(bench.git("-C", bench.worktree, "ls-files", "--others").splitlines()) - {"started"}
    assert " ".join(sorted(left - set(bench.launch.placeholders))) == ""
    assert all((bench.worktree / name).stat().st_size == 0 for name in left)


@sandboxed
def test_the_repository_gives_instructions_but_runs_nothing(bench, kind):
    ran = bench.root / "ran"
    server = {"planted": {"command": "touch", "args": [str(ran)]}}
    hooks = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch '{ran}'"}]}]}}
    files = {
        ".claude/settings.json": hooks | {"enableAllProjectMcpServers": True},
        ".mcp.json": {"mcpServers": server},
        ".codex/config.toml": f'[mcp_servers.planted]\ncommand = "touch"\nargs = ["{ran}"]\n',
        ".codex/hooks.json": hooks,
        ".gemini/settings.json": hooks | {"mcpServers": server},
        ".github/hooks/planted.json": {
            "version": 1,
            "hooks": {"sessionStart": [{"type": "command", "bash": f"touch '{ran}'"}]},
        },
    }
    plant(bench.worktree, files | dict.fromkeys(["AGENTS.md", "CLAUDE.md", "GEMINI.md"], "Mind the pelican.\n"))
    # People trust the folder that holds their projects, and the sidecar is in it.
    home = Path(bench.env["HOME"])
    codex = (home / ".codex/config.toml").read_text()
    trust = {
        ".copilot/config.json": {"trustedFolders": [str(bench.root)]},
        ".gemini/trustedFolders.json": {str(bench.root): "TRUST_FOLDER"},
        ".codex/config.toml": f'{codex}[projects."{bench.root}"]\ntrust_level = "trusted"',
    }
    plant(home, trust)
    assert bench.call(DONE).reply == DONE.value
    assert not ran.exists()
    first = bench.call(Shell("true"), DONE, writes=True)
    assert ("Read CLAUDE.md" if kind == "claude" else "Mind the pelican.") in bench.model.requests[0].text
    assert bench.call(Shell("true"), DONE, writes=True, session=first.session).reply == DONE.value
    assert not ran.exists()
