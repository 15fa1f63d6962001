"""Finding secrets in a builder's files. The host never rewrites source, so a file that holds one goes back."""

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import NamedTuple

from tfdflow.jobs.secrets import Secrets, is_ordinary

ALLOW = "pragma: allowlist secret"
"""The comment that marks a key on its line as made up. It is the one that detect-secrets uses."""
# Those of detect-secrets' detectors that know a key by its issuer's prefix. The rest guess, and would stop honest work.
_DETECTORS = {
    "aws": "AWSKeyDetector",
    "azure_storage_key": "AzureStorageKeyDetector",
    "github_token": "GitHubTokenDetector",
    "gitlab_token": "GitLabTokenDetector",
    "npm": "NpmDetector",
    "openai": "OpenAIDetector",
    "pypi_token": "PypiTokenDetector",
    "sendgrid": "SendGridDetector",
    "slack": "SlackDetector",
    "stripe": "StripeDetector",
}
_NEWER_KEYS = {"Anthropic key": r"sk-ant-[a-z]+\d\d-[\w-]{40,}", "GitHub Token": r"github_pat_\w{60,}"}
# detect-secrets goes by the header alone, which every program that parses a key has in its source.
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----(?:\s|\\n){1,20}([A-Za-z0-9+/]{40,})")
_LONG_WORD = re.compile(r"[\w+/-]{20,}", re.ASCII)
_COULD_BE_A_KEY = re.compile(r"\d|[A-Z]{12}")
_REACH = 200
"""How far around a long word a key's pattern may stretch. A minified file is one line, too long to search whole."""


class Leak(NamedTuple):
    text: str
    """As it stands in the file, on one line."""
    at: int
    what: str


def leaks_in(text: str, secrets: Secrets) -> list[Leak]:
    return [*_known_values(text, secrets), *(leak for leak in _known_shapes(text) if not _is_made_up(leak, text))]


def _known_values(text: str, secrets: Secrets) -> Iterator[Leak]:
    for name, value in secrets.named:
        # A key of many lines may be indented or escaped in the file, so only its longest line is looked for.
        part = max(value.splitlines() or [value], key=len)
        if (at := text.find(part)) < 0:
            continue
        if not is_ordinary(part):
            yield Leak(part, at, f"the value of {name}")
        elif given := re.search(rf"""\b{re.escape(name)}["'\]]* ?[:=,] ?["']?{re.escape(part)}(?![\w-])""", text):
            yield Leak(given[0], given.start(), f"the value of {name}")


def _known_shapes(text: str) -> Iterator[Leak]:
    for key in _PRIVATE_KEY.finditer(text):
        yield Leak(key[1], key.start(), "what looks like a private key")
    searched = 0
    for word in _LONG_WORD.finditer(text):
        if word.end() <= searched or not _COULD_BE_A_KEY.search(word[0]):
            continue
        start = max(0, word.start() - _REACH)
        end = min(word.end(), word.start() + _REACH) + _REACH
        searched = end - _REACH // 2
        for kind, pattern in _patterns():
            for found in pattern.finditer(text, start, end):
                is_inside_a_word = text[found.start() - 1 : found.start()].isalnum()
                if not is_inside_a_word:
                    yield Leak(found[0].splitlines()[0], found.start(), f"what looks like a key ({kind})")


@cache
def _patterns() -> list[tuple[str, re.Pattern[str]]]:
    """Imported at the first long word, since detect-secrets takes 0.2 s to load and most changes have none."""
    patterns = [(kind, re.compile(pattern)) for kind, pattern in _NEWER_KEYS.items()]
    for module, name in _DETECTORS.items():
        detector = getattr(import_module(f"detect_secrets.plugins.{module}"), name)()
        patterns += [(detector.secret_type, pattern) for pattern in detector.denylist]
    return patterns


def _is_made_up(leak: Leak, text: str) -> bool:
    line = text[text.rfind("\n", 0, leak.at) + 1 : leak.at] + text[leak.at : leak.at + 2000].partition("\n")[0]
    ends_in_filler = len(set(leak.text[-16:])) < 4  # such as "xxxxxxxx"
    return ALLOW in line or "EXAMPLE" in leak.text or ends_in_filler
