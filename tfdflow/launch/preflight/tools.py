"""Whether the programs that the project's commands name are installed. No command is run."""

import os
import re
import shlex
import shutil
from pathlib import Path

from tfdflow.agents.programs import is_relative_path
from tfdflow.engine.site import Site
from tfdflow.launch.preflight.check import Check, CheckStatus
from tfdflow.model.globs import matching
from tfdflow.model.run_settings import RunSettings

_PLAIN_BUILT_INS = {"cd", "set", "echo", "printf", "test", "[", ":", "true", "false", "exit", "umask", "ulimit"}
_PREFIX = re.compile(r"(?!PATH=)\w+=.*|exec|!")
_UNFORESEEABLE = re.compile(
    r"\.|source|export|eval|alias|unset|trap|command|type|hash|read|wait|time|if|for|while|until|case|.*[^\w./+-].*"
)


def programs(line: str) -> list[str]:
    """The programs that a shell command is sure to run, in order, up to where only a shell could tell."""
    lexer = shlex.shlex(line.strip().partition("\n")[0], posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:
        return []
    if {"||", "(", "()"}.intersection(words):
        return []
    found = []
    at_start = True
    changed_folder = False
    for word in words:
        if word in ("&&", ";", "|"):
            at_start = True
        elif at_start and not _PREFIX.fullmatch(word):
            at_start = False
            if word == "cd":
                changed_folder = True
            if word in _PLAIN_BUILT_INS:
                continue
            if _UNFORESEEABLE.fullmatch(word) or (changed_folder and is_relative_path(word)):
                break
            found.append(word)
    return found


def check_tools(site: Site, settings: RunSettings) -> list[Check]:
    config = settings.config
    nodes = settings.workflows[settings.workflow].nodes.values()
    gates = config.gates if settings.lands else ()
    # A PATH with a relative folder finds other programs in a worktree than it does here.
    is_certain = all(map(os.path.isabs, os.get_exec_path()))
    run_first = config.setup[:1] or gates
    checks = []
    for line in dict.fromkeys([*config.setup, *gates, *config.format, *filter(None, (n.command for n in nodes))]):
        for position, name in enumerate(programs(line)):
            if is_relative_path(name):
                if not config.setup and position == 0 and not _is_in_worktrees(name, site):
                    text = f"{name} is not committed, so a worktree lacks it for `{line}`"
                    checks.append(Check("tools", "warning", text, "Commit it, or make it with a `setup` command."))
            elif not shutil.which(name):
                # Whatever runs before a program may install it, so only the very first is sure to be missing.
                status: CheckStatus = "failed" if is_certain and line in run_first and position == 0 else "warning"
                fix = "Install it, or have an earlier `setup` command do so."
                checks.append(Check("tools", status, f"{name} is not installed, and `{line}` needs it", fix))
    return checks or [Check("tools", "ok", "no program that the gates or the setup name is missing")]


def _is_in_worktrees(name: str, site: Site) -> bool:
    path = os.path.normpath(Path(site.config.folder, name))
    is_committed = site.clone.git.ask("cat-file", "-e", f"{site.tip.commit}:{path}") is not None
    return is_committed or bool(matching(site.config.copied, [path]))
