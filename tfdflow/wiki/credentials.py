"""Obvious credentials. This catches accidents, and is no secret scanner."""

import re
from typing import Any

from tfdflow.model.errors import UserError

# Each pattern starts with fixed text, which `re` finds many times faster than it tries an alternation.
_PATTERNS = [
    (kind, re.compile(pattern))
    for kind, pattern in [
        ("a private key", r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY"),
        ("an AWS key", r"A[KS]IA[0-9A-Z]{16}\b"),
        ("a GitHub token", r"gh[pousr]_[A-Za-z0-9]{30}"),
        ("a GitHub token", r"github_pat_\w{30}"),
        ("an API key", r"sk-(?<!\wsk-)(?=[\w-]{0,60}\d)[\w-]{20}"),
        ("an API key", r"AIza[\w-]{35}"),
        ("a Slack token", r"xox[abprs]-[\w-]{10}"),
        ("a bearer token", r"Bearer (?=[\w.~+/-]{0,60}\d)[\w.~+/-]{20}"),
        ("a password in a URL", r"://[^\s/:@]{1,100}:[^\s/@<${*]{3,100}@"),
    ]
]
_VALUE = r"""["']? ?[:=] ?["']?(?=[\w+/!@#%-]{0,60}\d)[\w+/!@#%-]{12}"""
_ASSIGNMENTS = [re.compile(name + _VALUE) for name in ("password", "secret", "token", "api[_-]?key", "access_key")]


def find(text: str) -> str | None:
    """What kind of credential the text seems to hold. The credential itself is never repeated."""
    for kind, pattern in _PATTERNS:
        if pattern.search(text):
            return kind
    lower = text.lower()
    return "a password or key" if any(pattern.search(lower) for pattern in _ASSIGNMENTS) else None


def find_in(data: Any) -> str | None:
    """Search the strings of JSON data, where no escape hides them."""
    return find("\n".join(_strings(data)))


def refuse(data: Any, name: str) -> None:
    if kind := find_in(data):
        raise UserError(f"{name} seems to hold {kind}", "Take it out: what is recorded is committed and stays.")


def _strings(data: Any) -> list[str]:
    if isinstance(data, dict | list | tuple):
        return [text for item in (data.values() if isinstance(data, dict) else data) for text in _strings(item)]
    return [data] if isinstance(data, str) else []
