"""Tab, pressed in an interactive bash with the completion that tfdflow installs."""

import os
import pty
import subprocess
import sys
from pathlib import Path

from tests.engine.projects import project
from tests.views.records import Records
from tests.workshop import PATIENCE

COMPLETED = {
    "stat": "status",
    "status --sp": "status --spend",
    "status --run fi": "status --run first",
    "retry 2.": "retry 2.7.1",
    "run --task 1.": "run --task 1.1.2",
    "workflow show sol": "workflow show solo",
    "logs --repo /nowhere 2.": "logs --repo /nowhere 2.",
}


def test_tab_completes_commands_options_runs_tasks_and_workflows(tmp_path):
    records = Records(tmp_path / "target")
    records.task("2.7.1")
    project(records.repo, {"docs/roadmap.md": "- [x] 1.1.1. Done.\n- [ ] 1.1.2. Open.\n"})
    env = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "HOME": str(tmp_path), "TERM": "dumb"}
    subprocess.run(["bash", "-c", "tfdflow --install-completion && true"], env=env, check=True, capture_output=True)

    # Ctrl-A goes to the start of the completed line, which is then printed and not run.
    keys = "".join(f"tfdflow {typed}\t\x01echo \n" for typed in COMPLETED) + "exit\n"
    keyboard, terminal = pty.openpty()
    os.write(keyboard, keys.encode())
    pipes = {"stdin": terminal, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    done = subprocess.run(["bash", "-i"], cwd=records.repo, env=env, start_new_session=True, timeout=PATIENCE, **pipes)
    os.close(keyboard)
    os.close(terminal)
    assert done.stdout.decode().splitlines()[-len(COMPLETED) :] == [f"tfdflow {line}" for line in COMPLETED.values()]
    assert b"Traceback" not in done.stderr
