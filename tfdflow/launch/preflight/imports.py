"""Gates that would test the user's checkout instead of their own worktree, and so pass whatever an agent wrote."""

import os
import re
import shutil
from pathlib import Path

from tfdflow.agents.programs import ask, is_relative_path
from tfdflow.engine.site import Site
from tfdflow.jobs.secrets import job_environment
from tfdflow.launch.preflight.check import Check
from tfdflow.launch.preflight.tools import programs
from tfdflow.model.run_settings import RunSettings

_SEARCH_PATHS = ("PYTHONPATH", "NODE_PATH", "RUBYLIB", "PERL5LIB", "CLASSPATH")
_DEPENDENCIES = {"site-packages", "dist-packages", "node_modules", "vendor"}
_PYTHON = re.compile(r"(python|pypy)[\d.]*")
_RUNNERS = ("make", "just", "task", "sh", "bash", "poetry")
"""They run whichever Python is on PATH, unlike uv or tox, which make an environment in the worktree."""
_EDITABLE_FOLDERS = """
import glob, json, os, sys, urllib.parse
for folder in filter(None, sys.path):
    if not folder.startswith(os.path.join(sys.base_prefix, "lib")):
        print(folder)
    for record in glob.glob(glob.escape(folder) + "/*.dist-info/direct_url.json"):
        origin = json.load(open(record))
        if origin.get("dir_info", {}).get("editable"):
            print(urllib.parse.unquote(urllib.parse.urlsplit(origin["url"]).path))
"""


def check_imports(site: Site, settings: RunSettings) -> list[Check]:
    config = settings.config
    root = site.checkout.root
    env = job_environment(config.pass_env)

    def is_source(path: str) -> bool:
        real = Path(os.path.realpath(path))
        inside = path.startswith("/") and real.is_relative_to(root)
        return inside and _DEPENDENCIES.isdisjoint(real.relative_to(root).parts)

    def warning(cause: str, fix: str) -> Check:
        return Check("imports", "warning", f"{cause}, so the gates may test your checkout and not the task's work", fix)

    named = re.compile(re.escape(str(root)) + r"""(?:/[^\s'":;&|]*)?(?![\w.-])""")
    checks = []
    for line in (*config.setup, *config.gates):
        # A path into a `bin` folder, such as `.venv/bin/pytest`, names a program and not the source under test.
        paths = [path for path in named.findall(line) if "bin" not in Path(path).parts[len(root.parts) :]]
        if any(map(is_source, paths)):
            checks.append(warning(f"`{line}` names {root}", "Use paths that are relative to the repository's root."))
    for name in _SEARCH_PATHS:
        folders = env.pop(name, "").split(os.pathsep)  # removed, or Python would report the same folders again below
        if any(map(is_source, folders)):
            fix = "Unset it, and give a relative path in the gate instead."
            checks.append(warning(f"{name} points into {root}", fix))
    pythons = [_python_of(name) for line in config.gates for name in programs(line)]
    for python in dict.fromkeys(filter(None, pythons)):
        if folder := next(filter(is_source, ask([python, "-c", _EDITABLE_FOLDERS], env).stdout.splitlines()), None):
            fix = 'Give each worktree an environment, as with setup = ["uv sync"] and gates = ["uv run pytest"].'
            checks.append(warning(f"{python} has {folder} installed as editable", fix))
    return checks or [Check("imports", "ok", "nothing was seen to lead the gates into your checkout")]


def _python_of(name: str) -> str | None:
    """The interpreter that a gate's program is, or is likely to run."""
    if name in _RUNNERS or name.endswith(".sh"):
        return shutil.which("python3") or shutil.which("python")
    if is_relative_path(name):
        return None  # it is in the worktree
    if not (path := shutil.which(name)) or _PYTHON.fullmatch(Path(name).name):
        return path
    try:
        with Path(path).open("rb") as file:
            start = os.fsdecode(file.readline(1000))
    except OSError:
        return None
    if not start.startswith("#!") or Path(name).name in ("tox", "nox", "hatch"):  # these make their own environments
        return None
    words = start[2:].split()
    return next((shutil.which(word) for word in words if _PYTHON.fullmatch(Path(word).name)), None)
