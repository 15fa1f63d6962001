"""Which source reads the file that `roadmap` names in the config. A new source is one more entry in `SOURCES`."""

from collections.abc import Callable
from pathlib import PurePosixPath

from tfdflow.sources.markdown.source import MarkdownSource
from tfdflow.sources.source import TaskSource

SOURCES: dict[str, Callable[[str], TaskSource]] = {
    "*.md": MarkdownSource,
}
"""By a pattern for the file's name. The first that matches is used."""


def source_at(path: str) -> TaskSource:
    """A file that no pattern matches, such as `TODO`, is read as Markdown."""
    return SOURCES[_pattern_for(path) or "*.md"](path)


def may_hold_tasks(path: str) -> bool:
    return _pattern_for(path) is not None


def _pattern_for(path: str) -> str | None:
    return next((pattern for pattern in SOURCES if PurePosixPath(path).match(pattern, case_sensitive=False)), None)
