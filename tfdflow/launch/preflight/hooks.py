"""Git hooks that no gate covers. The host runs no hook, so what one enforces holds only if a gate enforces it too."""

import os
import re
from pathlib import Path

from tfdflow.engine.site import Site
from tfdflow.launch.preflight.check import Check
from tfdflow.launch.preflight.tools import programs
from tfdflow.model.run_settings import RunSettings
from tfdflow.sidecar.files import tail

_HOOKS = ("pre-commit", "commit-msg", "pre-push")
_MANAGERS = {
    "pre-commit.com": ("pre-commit run", "pre_commit run", "prek run"),
    "prek": ("prek run", "pre-commit run"),
    "lefthook": ("lefthook run",),
}
"""By a word in the hook that the manager installs: the commands that run the same checks."""
_RECIPES = frozendict(
    make="Makefile",
    just="justfile",
    tox="tox.ini",
    nox="noxfile.py",
    npm="package.json",
    pnpm="package.json",
    yarn="package.json",
)
"""For each task runner, the file that says what it runs."""
_NO_CHECK = re.compile(r"$|#|set |\. |exit 0|.*git[ -]lfs")
"""A line of a hook that checks nothing, so that no gate needs to repeat it."""


def check_hooks(site: Site, settings: RunSettings) -> list[Check]:
    root = site.checkout.root
    folder = root / site.checkout.git("rev-parse", "--git-path", "hooks")
    if folder.match(".husky/_"):  # it holds a wrapper for every hook there could be
        hooks = [folder.parent / name for name in _HOOKS]
    else:
        hooks = [folder / name for name in _HOOKS if os.access(folder / name, os.X_OK)]
    hooks = [hook for hook in hooks if hook.is_file()]
    if not hooks or not settings.lands:
        return [Check("hooks", "ok", "no commit hooks")]
    gated = _what_gates_run(site)
    checks = []
    for hook in hooks:
        shown = os.path.relpath(hook, root)
        if not _is_covered(hook, shown, gated):
            if hook.name == "commit-msg":
                fix = "A landing's subject is its task's title, so write titles that the hook would accept."
            else:
                fix = "Add what it runs to `gates`."
            checks.append(Check("hooks", "warning", f"tfdflow runs no hooks, and no gate covers {shown}", fix))
    return checks or [Check("hooks", "ok", "the gates cover your commit hooks")]


def _what_gates_run(site: Site) -> str:
    """The gates, with the scripts and recipe files that they call."""
    files = {_RECIPES.get(name) or os.path.normpath(name) for line in site.config.gates for name in programs(line)}
    paths = [os.path.normpath(Path(site.config.folder, file)) for file in files]
    texts = [site.clone.git.read(site.tip.commit, path) or b"" for path in paths]
    return "\n".join([*site.config.gates, *(text.decode(errors="replace") for text in texts)])


def _is_covered(hook: Path, shown: str, gated: str) -> bool:
    script = tail(hook, 100_000)
    same = [command for word, commands in _MANAGERS.items() if word in script for command in commands]
    lines = [line.strip().removeprefix("exec ") for line in script.splitlines() if not _NO_CHECK.match(line.strip())]
    return any(command in gated for command in (shown, *same)) or all(line in gated for line in lines)
