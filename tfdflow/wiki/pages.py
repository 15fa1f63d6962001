"""How pages and the index are written, and what is read back from them."""

import json
import posixpath
import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import unquote

from tfdflow.wiki.models import Page

# Patterns, because YAML and CommonMark parsers take seconds over thousands of pages.
_FRONT = re.compile(r'---\ntitle: (".*")\nsummary: (".*")\nstatus: (current|disputed)\n---\n')
_CODE = re.compile(r"\n {0,3}(```+|~~~+)(?s:.*?)(?:\n {0,3}\1|\Z)|`[^`\n]*`|<!--(?s:.*?)(?:-->|\Z)")
_LINKS = [
    re.compile(r"\]\(\s*<?([^\s)>]+)"),
    re.compile(r"\n {0,3}\[[^]^\n][^]\n]*\]:[ \t]*<?([^\s>]+)"),
    re.compile(r""" (?:href|src)=["']([^"'\n]+)"""),
]


class Parsed(NamedTuple):
    title: str
    summary: str
    disputed: bool
    links: set[str]
    """Paths from the wiki's top. Links to the web are left out."""

    @property
    def citations(self) -> set[str]:
        return {link for link in self.links if link.startswith("raw/")}


def render(page: Page) -> str:
    title, summary = (json.dumps(text, ensure_ascii=False) for text in (page.title, page.summary))
    return f"---\ntitle: {title}\nsummary: {summary}\nstatus: {page.status}\n---\n\n{page.body.rstrip()}\n"


def parse(text: str) -> Parsed | None:
    if not (front := _FRONT.match(text)):
        return None
    prose = _CODE.sub("", text[front.end() :])
    targets = {unquote(target.partition("#")[0]) for pattern in _LINKS for target in pattern.findall(prose)}
    links = {_resolve(target) for target in targets if target and not re.match(r"(?i)https?:|mailto:", target)}
    try:
        return Parsed(json.loads(front[1]), json.loads(front[2]), front[3] == "disputed", links)
    except ValueError:
        return None


def parse_all(files: Mapping[str, str]) -> dict[str, Parsed]:
    return {path: page for path, text in files.items() if path.startswith("pages/") and (page := parse(text))}


def index(pages: Mapping[str, Parsed]) -> str:
    lines = [
        f"- [{_escaped(page.title)}]({path}){' (disputed)' if page.disputed else ''}: {_escaped(page.summary)}\n"
        for path, page in sorted(pages.items())
    ]
    return "# Index\n\n" + ("".join(lines) or "No pages yet.\n")


def _resolve(target: str) -> str:
    return target if ":" in target else posixpath.normpath(posixpath.join("pages", target))


def _escaped(text: str) -> str:
    return re.sub(r"[][\\<`]", r"\\\g<0>", text)
