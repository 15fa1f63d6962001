"""What the CLIs' sandboxes are told, and whether they can start."""

import os
import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from tfdflow.agents.adapter import Place
from tfdflow.agents.faults import sandbox_failed
from tfdflow.agents.packages import home, registry_hosts, shared_cache
from tfdflow.agents.programs import ask
from tfdflow.model.calls import Call, Fault
from tfdflow.model.config import Agent

_MODEL_KEY = re.compile(
    r"\w*API_KEY|ANTHROPIC_AUTH_TOKEN|CLAUDE_CODE_OAUTH_TOKEN|AWS_BEARER_TOKEN_BEDROCK|(?:CODEX|COPILOT)_\w*TOKEN"
)
_PUSH_CREDENTIALS = (".ssh", ".git-credentials", ".config/git/credentials", ".config/gh")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_BUBBLEWRAP = ("bwrap", "--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")


def environment(call: Call, place: Place) -> dict[str, str]:
    """What the CLI would start with if its adapter added nothing."""
    return {**place.env, **call.agent.env}


def added_variables(call: Call, place: Place, **defaults: str) -> dict[str, str]:
    caches = shared_cache(place.cache, environment(call, place)) if call.writes else {}
    return caches | defaults | call.agent.env


def model_keys(call: Call, place: Place) -> list[str]:
    """The variables to hide from the agent's commands."""
    return sorted(filter(_MODEL_KEY.fullmatch, environment(call, place)))


def push_credentials(call: Call, place: Place) -> list[str]:
    """The files to hide from the agent's commands."""
    paths = (home(environment(call, place)) / name for name in _PUSH_CREDENTIALS)
    return [str(path) for path in paths if path.exists()]


def allowed_hosts(call: Call, place: Place) -> list[str]:
    return sorted({*registry_hosts(environment(call, place)), *call.agent.domains})


def shell_profile(call: Call, place: Place) -> str:
    """A file for the shell to read after the sandbox has set its proxy variables.

    A sandbox has a loopback of its own, and the servers that tests start there must be reached without the proxy.
    A registry on the machine's loopback can only be reached through the proxy, so its name is not exempted.
    """
    hosts = allowed_hosts(call, place)
    direct = ",".join(name for name in _LOOPBACK if name not in hosts)
    path = place.folder / "profile.sh"
    path.write_text(f"export NO_PROXY={direct} no_proxy={direct}\n")
    return str(path)


def bubblewrap(call: Call, place: Place, state: Sequence[Path]) -> list[str]:
    """The start of a command that confines a whole CLI, which keeps the network and may write to its `state`."""
    argv = [*_BUBBLEWRAP, "--share-net", "--die-with-parent", "--cap-drop", "ALL"]
    for path in map(os.path.realpath, [place.worktree, place.temp, place.cache, *state]):
        argv += ["--bind-try", path, path]
    for path in map(os.path.realpath, push_credentials(call, place)):
        if Path(path).is_dir():
            argv += ["--tmpfs", path]
        else:
            argv += ["--ro-bind", os.devnull, path]
    pointer = os.path.realpath(place.worktree / ".git")
    return [*argv, "--ro-bind-try", pointer, pointer, "--"]


def check_bubblewrap(agent: Agent, env: Mapping[str, str], needs: Mapping[str, str]) -> list[Fault]:
    """`needs` maps each further program that the sandbox runs on Linux to its package. macOS needs nothing."""
    if sys.platform != "linux":
        return []
    packages = {"bwrap": "bubblewrap", **needs}
    if missing := [name for name in packages if not shutil.which(name, path=env.get("PATH"))]:
        install = " ".join(dict.fromkeys(packages[name] for name in missing))
        return [sandbox_failed(agent, f"not on PATH: {', '.join(missing)}", f"Run `sudo apt install {install}`.")]
    return check_trial(agent, env, [*_BUBBLEWRAP, "true"])


def check_trial(agent: Agent, env: Mapping[str, str], argv: Sequence[str]) -> list[Fault]:
    fix = "Allow unprivileged user namespaces: check the container's seccomp profile, AppArmor and sysctl."
    trial = ask(argv, env)
    return [sandbox_failed(agent, trial.stderr[-300:], fix)] if trial.returncode else []
