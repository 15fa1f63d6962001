"""Whether the programs that the project's commands name are installed. No command is run."""

import os
import re
import shlex
import shutil
from pathlib import Path

from tfdflow.engine.site import Site
from tfdflow.launch.preflight.check import Check, Status
from tfdflow.model.globs import matching
from tfdflow.model.run_settings import RunSettings

_PLAIN_BUILT_INS = {"cd", "set", "echo", "printf", "test", "[", ":", "true", "false", "exit", "umask", "ulimit"}
_PREFIX = re.compile(r"(?!PATH=)\w+=.*|exec|!")
_UNFORESEEABLE = re.compile(
    r"\.|source|export|eval|alias|unset|trap|command|type|hash|read|wait|time|if|for|while|until|case|.*[^\w./+-].*"
)


def programs(line: str) -> list[str]:
    """Those that a shell command is sure to run, in order. It stops where only a shell could tell."""
    lexer = shlex.shlex(line.strip().partition("\n")[0], posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:
        return []
    if {"||", "(", "()"}.intersection(words):
        return []
    found, at_start, moved = [], True, False
    for word in words:
        if word in ("&&", ";", "|"):
            at_start = True
        elif at_start and not _PREFIX.fullmatch(word):
            at_start, moved = False, moved or word == "cd"
            if word in _PLAIN_BUILT_INS:
                continue
            if _UNFORESEEABLE.fullmatch(word) or (moved and _is_relative(word)):
                break
            found.append(word)
    return found


def check_tools(site: Site, settings: RunSettings) -> list[Check]:
    config, nodes = settings.config, settings.workflows[settings.workflow].nodes.values()
    gates = config.gates if settings.lands else ()
    # A PATH with a relative folder finds other programs in a worktree than it does here.
    is_certain = all(map(os.path.isabs, os.get_exec_path()))
    first = (config.setup[:1] or gates) if is_certain else ()
    checks = []
    for line in dict.fromkeys([*config.setup, *gates, *config.format, *filter(None, (n.command for n in nodes))]):
        for place, name in enumerate(programs(line)):
            if _is_relative(name):
                if not config.setup and not place and not _is_in_worktrees(name, site):
                    text = f"{name} is not committed, so a worktree lacks it for `{line}`"
                    checks.append(Check("tools", "warning", text, "Commit it, or make it with a `setup` command."))
            elif not shutil.which(name):
                # Whatever runs before a program may install it.
                status: Status = "failed" if line in first and not place else "warning"
                fix = "Install it, or have an earlier `setup` command do so."
                checks.append(Check("tools", status, f"{name} is not installed, and `{line}` needs it", fix))
    return checks or [Check("tools", "ok", "no program that the gates or the setup name is missing")]


def _is_relative(name: str) -> bool:
    return "/" in name and not name.startswith("/")


def _is_in_worktrees(name: str, site: Site) -> bool:
    path = os.path.normpath(Path(site.config.folder, name))
    is_committed = site.clone.git.ask("cat-file", "-e", f"{site.tip.commit}:{path}") is not None
    return is_committed or bool(matching(site.config.copied, [path]))
