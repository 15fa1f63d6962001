"""The demo's project: a small Python package with a roadmap, its unit tests as the gate, and a scripted agent."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import tomlkit

from tfdflow.model.errors import UserError
from tfdflow.model.paths import CONFIG_FILE
from tfdflow.repo.git import Git
from tfdflow.sidecar.files import bundled

GATE = '"$TFDFLOW_PYTHON" -m unittest discover -s specs -p "*_spec.py"'


def make_project(folder: Path | None) -> Path:
    """Returns the new repository. From here on, this process ignores the user's git and tfdflow settings."""
    folder = (folder or Path(tempfile.mkdtemp(prefix="tfdflow-demo-"))).expanduser().resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} is not an empty folder", "Name a new folder, or none for a temporary one.")
    for name in [name for name in os.environ if name.startswith(("GIT_CONFIG", "GIT_AUTHOR", "GIT_COMMITTER"))]:
        del os.environ[name]
    os.environ.update(GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1", XDG_CONFIG_HOME=str(folder))

    source = bundled("sidecar_templates") / "demo"
    repo = folder / "postfacts"
    shutil.copytree(source / "project", repo, copy_function=shutil.copyfile)
    config = {
        "gates": [GATE],
        "limits": {"tasks": 4},
        "agents": {"scripted": {"command": [sys.executable, "-I", "-S", str(source / "agent.py")]}},
    }
    (repo / CONFIG_FILE).write_text(tomlkit.dumps(config), encoding="utf-8")
    git = Git(repo)
    git("init", "--quiet", "--initial-branch=main", "--template=")
    git("config", "user.name", "tfdflow demo")
    git("config", "user.email", "demo@example.invalid")
    git("add", "--all")
    git("commit", "--quiet", "--message=Count words, and plan the rest")
    return repo
