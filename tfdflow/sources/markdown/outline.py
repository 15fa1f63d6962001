"""The block structure of a Markdown file: sections, list items and paragraphs. Lines count from 0."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate

from markdown_it import MarkdownIt
from markdown_it.token import Token

from tfdflow.model.errors import UserError

MAX_BYTES = 2_000_000
MAX_DEPTH = 20
MAX_PARAGRAPH = 100_000

# Without the rule for indented code, a paragraph lined up under its task's title is still read.
# The rules for quotes and link definitions can take quadratic time, and neither holds tasks: both stay paragraphs.
_BLOCKS = MarkdownIt("commonmark", {"maxNesting": 2 * MAX_DEPTH + 4}).disable(
    ["inline", "text_join", "code", "blockquote", "reference"]
)
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_ODD_SPACES = re.compile("[\u00a0\u2000-\u200b\u202f\u3000]")
_BOX = re.compile(r"\[([ xX~/-])\](\\?\*(?=\s))?(?![(\[])\s*")
_ANY_OPEN_BOX = re.compile(r"^[ \t>]*(?:[-*+]|\d+[.)])[ \t]+\[ \]", re.MULTILINE)


@dataclass(frozen=True)
class Paragraph:
    line: int
    text: str


@dataclass(eq=False)
class Item:
    start: int
    end: int
    code: bool
    """Indented as a code block."""
    paragraphs: list[Paragraph] = field(default_factory=list)
    children: list[Item] = field(default_factory=list)
    mark: str = ""
    """The character in its checkbox, if it has one. The box is cut from the first paragraph."""
    optional: bool = False

    @property
    def lead(self) -> str:
        return self.paragraphs[0].text if self.paragraphs else ""

    @property
    def done(self) -> bool:
        return self.mark in ("x", "X")


@dataclass(eq=False)
class Section:
    """A heading and what follows it, up to the next heading of any level."""

    level: int
    title: str
    start: int
    end: int
    parent: Section | None = None
    paragraphs: list[Paragraph] = field(default_factory=list)
    children: list[Item] = field(default_factory=list)

    def lineage(self) -> list[Section]:
        return [*self.parent.lineage(), self] if self.parent else [self]


class Outline:
    def __init__(self, source: str, name: str) -> None:
        self.bom = "\ufeff" if source.startswith("\ufeff") else ""
        self.lines: list[str] = _LINE.findall(source, len(self.bom))
        self.swallowed: list[int] = []
        """Where a block holds what look like open checkboxes, probably by mistake."""
        first = _front_matter_lines(self.lines)
        self.sections = [Section(0, "", first, len(self.lines))]
        self._read(_BLOCKS.parse("\n" * first + plain_spaces("".join(self.lines[first:]))), name)

    @cached_property
    def offsets(self) -> list[int]:
        """The byte at which each line starts."""
        return list(accumulate((len(line.encode()) for line in self.lines), initial=len(self.bom.encode())))

    def text(self, whole: Item | Section, without: list[Item]) -> str:
        kept, start = [], whole.start
        for item in without:
            kept += self.lines[start : item.start]
            start = item.end
        kept += self.lines[start : whole.end]
        text = "\n".join(line.rstrip() for line in kept)
        return re.sub(r"\n{3,}", "\n\n", text).strip("\n") if without else text.strip("\n")

    def _read(self, tokens: list[Token], name: str) -> None:
        items: list[Item] = []
        for index, token in enumerate(tokens):
            start, end = token.map or (0, 0)
            holder = items[-1] if items else self.sections[-1]
            match token.type:
                case "list_item_open":
                    indented = self.lines[start].expandtabs(4).startswith("    ")
                    items.append(Item(start, end, items[-1].code if items else indented))
                    holder.children.append(items[-1])
                case "list_item_close":
                    items.pop()
                case "heading_open" if token.level == 0:
                    self._open_section(int(token.tag[1]), tokens[index + 1].content, start)
                # Inside a list, a line of dashes turns the text above it into a heading.
                case "paragraph_open" | "heading_open":
                    _add_paragraph(holder, start, tokens[index + 1].content)
                case "fence" | "html_block" | "inline" if _hides_by_mistake(token):
                    self.swallowed.append(start)
            if len(items) > MAX_DEPTH:
                raise UserError(f"{name}:{start + 1}: lists are nested more than {MAX_DEPTH} deep", "Flatten them.")
            if token.type == "inline" and len(token.content) > MAX_PARAGRAPH:
                cause = f"{name}:{start + 1}: a paragraph is longer than {MAX_PARAGRAPH:,} characters"
                raise UserError(cause, "Split it with blank lines.")

    def _open_section(self, level: int, title: str, start: int) -> None:
        last = self.sections[-1]
        last.end = start
        parent = next(section for section in reversed(last.lineage()) if section.level < level)
        self.sections.append(Section(level, title, start, len(self.lines), parent))


def plain_spaces(text: str) -> str:
    return _ODD_SPACES.sub(" ", text)


def descendants(holder: Item | Section) -> Iterator[Item]:
    for item in holder.children:
        yield item
        yield from descendants(item)


def _add_paragraph(holder: Item | Section, line: int, text: str) -> None:
    if isinstance(holder, Item) and line == holder.start and (box := _BOX.match(text)):
        holder.mark, holder.optional, text = box[1], bool(box[2]), text[box.end() :]
    holder.paragraphs.append(Paragraph(line, unicodedata.normalize("NFC", text)))


def _hides_by_mistake(token: Token) -> bool:
    if not token.map or not _ANY_OPEN_BOX.search(token.content):
        return False
    if token.type == "fence":
        has_closing_line = token.map[1] - token.map[0] - len(_LINE.findall(token.content)) == 2
        return not has_closing_line
    return token.type == "inline" or "-->" not in token.content


def _front_matter_lines(lines: list[str]) -> int:
    first_text = next((line for line in lines[1:] if line.strip() and not line.startswith("#")), "")
    if lines and lines[0].rstrip() == "---" and re.match(r"[\w-]+:", first_text):
        return next((n + 1 for n, line in enumerate(lines) if n and line.rstrip() in ("---", "...")), 0)
    return 0
