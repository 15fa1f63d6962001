"""What jobs are not handed, which values are secrets, and masking those in logs and replies."""

import io
import json
import logging
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

lazy from dotenv import dotenv_values

from tfdflow.repo.git import NO_PROMPTS, settings_env

logging.getLogger("dotenv").setLevel(logging.ERROR)  # it warns on the terminal of each line that it cannot read

_PUSH_CREDENTIALS = re.compile(
    r"SSH_(AUTH_SOCK|AGENT_PID|ASKPASS)|GIT_(ASKPASS|SSH|SSH_COMMAND|CONFIG_PARAMETERS|CONFIG_(KEY|VALUE)_\d+)"
    r"|(GH|GITHUB|GITLAB|GL|GLAB|GITEA|BITBUCKET|CI_JOB)_\w*(TOKEN|PAT|PASSWORD)|VSCODE_GIT_\w+|TEMPORAL_API_KEY"
)
_SECRET_WORD = r"\w*(token|secret|password|passwd|passphrase|apikey)|pass|pwd|pw|(api|secret|private|access)_key"
_IS_A_SECRET = re.compile(rf"(?i)(^|_)({_SECRET_WORD})$")
# SORT_KEY and TOKEN_TYPE are seldom secrets, and STRIPE_KEY is, so with such a name the value decides.
_MAY_BE_A_SECRET = re.compile(rf"(?i)(^|_)({_SECRET_WORD}|key|credentials?|pat|auth|salt|dsn)(_|$)")
_RUN_OF_CHARACTERS = re.compile(r"[A-Za-z0-9]{8,}")
_PATH = re.compile(r"~/|\.\.?/|/[a-z]+/|/Users/")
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
    values = dotenv_values(stream=io.StringIO(text.removeprefix("\ufeff")), interpolate=False)
    return {name: value for name, value in values.items() if value}


def looks_random(value: str) -> bool:
    """Whether some stretch of it mixes digits, capitals and small letters as no word or number does."""
    for run in _RUN_OF_CHARACTERS.findall(value):
        kinds = [(character.isdigit(), character.isupper()) for character in run]
        switches = sum(one != other for one, other in pairwise(kinds))
        has_letters_and_digits = not run.isalpha() and not run.isdigit()
        is_long = len(run) >= 16
        if has_letters_and_digits and (switches >= 3 or is_long):
            return True
        if is_long and switches >= len(run) / 2.5:
            return True
    return False


@cache  # each job has much the same environment
def _secrets_in(name: str, value: str, is_private: bool) -> list[str]:
    if name in ("PWD", "OLDPWD") or name.startswith("GIT_CONFIG_") or _PATH.match(value):
        return []
    may_be = is_private or _MAY_BE_A_SECRET.search(name)
    is_one = _IS_A_SECRET.search(name) or "PRIVATE KEY-----" in value or (may_be and looks_random(value))
    found = _URL_PASSWORD.findall(value)
    if is_one and value:
        found.append(value)
    return found


def is_ordinary(value: str) -> bool:
    """A password such as "postgres" is too common a text to mean anything where it stands alone."""
    return len(value) < 8 or (len(value) < 16 and value.isalpha() and not looks_random(value)) or value.isdigit()


class Secrets:
    def __init__(self, *sources: Mapping[str, str], private: Iterable[Mapping[str, str]] = ()) -> None:
        """In a `private` source, such as a copied `.env`, a value that looks random counts whatever its name."""
        self.named: set[tuple[str, str]] = set()
        """Each secret, after the name of its variable."""
        for source in sources:
            self._add(source, is_private=False)
        for source in private:
            self._add(source, is_private=True)
        values = {secret for _, secret in self.named if not is_ordinary(secret)}
        values |= {json.dumps(value)[1:-1] for value in values}  # as an agent's stream writes them
        self.values = sorted((os.fsencode(value) for value in values), key=len, reverse=True)

    def _add(self, variables: Mapping[str, str], *, is_private: bool) -> None:
        for name, value in variables.items():
            self.named.update((name, secret) for secret in _secrets_in(name, value, is_private))

    def mask(self, data: bytes, values: Iterable[bytes] | None = None) -> bytes:
        for value in self.values if values is None else values:
            data = data.replace(value, b"*" * len(value))
        return data

    def mask_patch(self, patch: bytes) -> bytes:
        """Masks only added lines, so that the patch still applies. A key of many lines is masked line by line."""
        lines = [line for value in self.values for line in value.splitlines() if not is_ordinary(os.fsdecode(line))]
        return re.sub(rb"(?m)^\+.*", lambda added: self.mask(added[0], lines), patch)

    def mask_value(self, value: Any) -> Any:
        """Masks every string in nested dicts and lists."""
        if isinstance(value, dict):
            return {key: self.mask_value(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.mask_value(item) for item in value]
        return self.mask(value.encode(errors="replace")).decode() if isinstance(value, str) else value

    def mask_log(self, path: Path) -> None:
        """Masks the file in place. Its length stays the same."""
        for offset, chunk in self._chunks(path):
            if (masked := self.mask(chunk)) != chunk:
                with path.open("r+b") as file:
                    file.seek(offset)
                    file.write(masked)

    def _chunks(self, path: Path) -> Iterator[tuple[int, bytes]]:
        """The file's chunks with their offsets. They overlap, so that no value is cut in two."""
        if self.values and not path.is_symlink() and path.is_file():
            with path.open("rb", buffering=0) as file:
                for offset in range(0, path.stat().st_size, _CHUNK):
                    yield offset, os.pread(file.fileno(), _CHUNK + len(self.values[0]), offset)
