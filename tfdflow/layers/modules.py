"""What the lint needs to know about a source file, in any language."""

from dataclasses import dataclass, field

EVERYTHING = "*"


@dataclass(frozen=True)
class Import:
    line: int
    target: str
    """The imported file's path in the repository."""
    name: str | None = None
    """What is taken from it: a name, EVERYTHING, or None for the module as an object."""
    offered_as: str | None = None
    """The name under which other files can take it from the importer in turn."""


@dataclass
class Module:
    imports: list[Import] = field(default_factory=list)
    names: set[str] = field(default_factory=set)
    """The names that other files can import from it."""


class ParseError(Exception):
    def __init__(self, line: int, reason: str) -> None:
        super().__init__(reason)
        self.line = line
