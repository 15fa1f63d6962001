"""What jobs are not handed, and what is masked in whatever they leave behind."""

import json
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from tfdflow.repo.git import NO_PROMPTS, settings_env

_PUSH_CREDENTIALS = re.compile(
    r"SSH_(AUTH_SOCK|AGENT_PID|ASKPASS)|GIT_(ASKPASS|SSH|SSH_COMMAND|CONFIG_PARAMETERS|CONFIG_(KEY|VALUE)_\d+)"
    r"|(GH|GITHUB|GITLAB|GL|GLAB|GITEA|BITBUCKET|CI_JOB)_\w*(TOKEN|PAT|PASSWORD)|VSCODE_GIT_\w+|TEMPORAL_API_KEY"
)
_SECRET_NAME = re.compile(r"(?i)(^|_)(\w*(token|secret|password|passwd|apikey)|key|credentials?|pat)(_|$)")
_ASSIGNMENT = re.compile(r"""(?m)^[ \t\ufeff]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*("[^"]*"|'[^']*'|\S+)""")
_URL_PASSWORD = re.compile(r"://[^\s/:@]*:([^\s/@]+)@")
_CHUNK = 1 << 20


def job_environment(pass_env: Collection[str]) -> dict[str, str]:
    """The host's environment without push credentials, an SSH agent or git's credential helpers."""
    env = {
        name: value for name, value in os.environ.items() if name in pass_env or not _PUSH_CREDENTIALS.fullmatch(name)
    }
    return env | NO_PROMPTS | settings_env([("credential.helper", "")], inherit=False)


def assignments(text: str) -> dict[str, str]:
    """The variables of a file such as `.env`."""
    return {name: value.strip("\"'") for name, value in _ASSIGNMENT.findall(text)}


@cache  # each job has much the same environment
def _secrets_in(name: str, value: str) -> list[str]:
    named = _SECRET_NAME.search(name) and not name.startswith("GIT_CONFIG_")
    return [text for text in ([value] if named else []) + _URL_PASSWORD.findall(value) if not _is_ordinary(text)]


def _is_ordinary(value: str) -> bool:
    """A password such as "postgres", or a path to a key, is too common a text to be masked wherever it stands."""
    is_path = re.match(r"~/|\.\.?/|/[a-z]+/|/Users/", value)
    return len(value) < 8 or (len(value) < 16 and value.isalpha()) or value.isdigit() or bool(is_path)


class Secrets:
    def __init__(self, *sources: Mapping[str, str]) -> None:
        values = {found for source in sources for pair in source.items() for found in _secrets_in(*pair)}
        values |= {json.dumps(value)[1:-1] for value in values}  # as an agent's stream writes them
        self.values = sorted((os.fsencode(value) for value in values), key=len, reverse=True)

    def mask(self, data: bytes, values: Iterable[bytes] | None = None) -> bytes:
        for value in self.values if values is None else values:
            data = data.replace(value, b"*" * len(value))
        return data

    def mask_patch(self, patch: bytes) -> bytes:
        """Only the lines that it adds, so that it still applies. A key of many lines is masked line by line."""
        lines = [line for value in self.values for line in value.splitlines() if not _is_ordinary(os.fsdecode(line))]
        return re.sub(rb"(?m)^\+.*", lambda added: self.mask(added[0], lines), patch)

    def mask_value(self, value: Any) -> Any:
        """Every string in plain data."""
        if isinstance(value, dict):
            return {key: self.mask_value(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.mask_value(item) for item in value]
        return self.mask(value.encode(errors="replace")).decode() if isinstance(value, str) else value

    def found_in(self, path: Path) -> bool:
        return any(value in chunk for _, chunk in self._chunks(path) for value in self.values)

    def mask_file(self, path: Path, public: bytes = b"") -> bool:
        """In place. Values that stand in `public` are left. Says whether any was masked."""
        values, found = [value for value in self.values if value not in public], False
        for offset, chunk in self._chunks(path):
            if (masked := self.mask(chunk, values)) != chunk:
                found = True
                with path.open("r+b") as file:
                    file.seek(offset)
                    file.write(masked)
        return found

    def _chunks(self, path: Path) -> Iterator[tuple[int, bytes]]:
        """They overlap, so that no value is cut in two."""
        if self.values and not path.is_symlink() and path.is_file():
            with path.open("rb", buffering=0) as file:
                for offset in range(0, path.stat().st_size, _CHUNK):
                    yield offset, os.pread(file.fileno(), _CHUNK + len(self.values[0]), offset)
