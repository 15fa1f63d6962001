"""What a sandboxed builder needs to add a dependency: the registries' hosts and a cache that it may write to.

The hosts come from the user's own package managers, never from the worktree, where a builder could add its own.
"""

import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from tfdflow.agents.programs import ask
from tfdflow.sidecar.files import tail

_CACHES = (
    "npm_config_cache",
    "YARN_CACHE_FOLDER",
    "PIP_CACHE_DIR",
    "UV_CACHE_DIR",
    "POETRY_CACHE_DIR",
    "CARGO_HOME",
    "GOCACHE",
    "GOMODCACHE",
)
_SETTING = re.compile(r"HOME$|PATH$|XDG_CONFIG_HOME$|(?:PIP|UV|NPM_CONFIG|CARGO)_|GO(?:PROXY|SUMDB|ENV)$", re.I)
_NAMES_A_REGISTRY = re.compile(r"index|registry|find.links|url|\"dl\"", re.I)
_HOST = re.compile(r"https?://(?:[^/@\s]*@)?([\w.-]+)")
_PIP_DEFAULTS = "from pip._internal.models.index import PyPI; print(PyPI.netloc, PyPI.file_storage_domain)"


def shared_cache(folder: Path, env: Mapping[str, str]) -> dict[str, str]:
    """Cargo keeps its cache and its configuration in one folder, so the user's configuration is linked in."""
    variables = {name: str(folder / name.partition("_")[0].lower()) for name in _CACHES}
    cargo = Path(variables["CARGO_HOME"])
    settings = _cargo_home(env) / "config.toml"
    cargo.mkdir(parents=True, exist_ok=True)
    if settings.exists():
        with suppress(FileExistsError):
            (cargo / settings.name).symlink_to(settings)
    return variables


def registry_hosts(env: Mapping[str, str]) -> set[str]:
    settings = frozenset((name, value) for name, value in env.items() if _SETTING.match(name))
    return _tools_hosts(settings) | _cargo_hosts(env)


@cache
def _tools_hosts(settings: frozenset[tuple[str, str]]) -> set[str]:
    env = dict(settings)
    uv_config = Path(env.get("XDG_CONFIG_HOME") or home(env) / ".config") / "uv/uv.toml"
    lines = [f"{name}={value}" for name, value in settings] + tail(uv_config, 100_000).splitlines()
    return _hosts(lines) | _npm_hosts(env) | _go_hosts(env) | _pip_hosts(env)


def _npm_hosts(env: Mapping[str, str]) -> set[str]:
    lines = ask(["npm", "config", "list", "--long"], env).stdout.splitlines()
    return _hosts([line for line in lines if "registry =" in line])


def _go_hosts(env: Mapping[str, str]) -> set[str]:
    """GOPROXY holds URLs. GOSUMDB starts with a bare host name, or is "off"."""
    values = ask(["go", "env", "GOPROXY", "GOSUMDB"], env).stdout
    checksum_host = values.split()[1:2]
    return {*_HOST.findall(values), *checksum_host} - {"off"}


def _pip_hosts(env: Mapping[str, str]) -> set[str]:
    # An active virtual environment may have no pip, which the interpreter that runs tfdflow usually has.
    for python in "python3", f"{sys.base_prefix}/bin/python3":
        if defaults := ask([python, "-c", _PIP_DEFAULTS], env).stdout.split():
            configured = ask([python, "-m", "pip", "config", "list"], env).stdout.splitlines()
            return {*defaults, *_hosts(configured)}
    return set()


def _cargo_hosts(env: Mapping[str, str]) -> set[str]:
    """Cargo keeps each index that it has used in a folder named after the host, with the address for downloads."""
    indexes = list(_cargo_home(env).glob("registry/index/*/config.json"))
    texts = [tail(path, 100_000) for path in [*indexes, _cargo_home(env) / "config.toml"]]
    return _hosts("\n".join(texts).splitlines()) | {path.parent.name.rpartition("-")[0] for path in indexes}


def _hosts(lines: list[str]) -> set[str]:
    named = (line for line in lines if _NAMES_A_REGISTRY.search(line) and not line.lstrip().startswith(("#", ";")))
    return {host.lower() for line in named for host in _HOST.findall(line)}


def _cargo_home(env: Mapping[str, str]) -> Path:
    return Path(env.get("CARGO_HOME") or home(env) / ".cargo")


def home(env: Mapping[str, str]) -> Path:
    return Path(env.get("HOME") or Path.home())
