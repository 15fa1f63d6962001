"""Which checkboxes are tasks, in each form of roadmap, and what their ids are."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from tfdflow.sources.markdown.clauses import KEYWORD, first_sentence
from tfdflow.sources.markdown.ids import Form, leading_id, title_id
from tfdflow.sources.markdown.markers import unstruck
from tfdflow.sources.markdown.outline import Item, Outline, Section

ADDENDUM = "Addendum: "
_TAGS = re.compile(r"(?:\[(?:[A-Z]{1,3}\d*|Story)\]\s*)*")
_NUMBERED_HEADING = re.compile(r"[*_]*(?:(?i:phase|step)\s+)?([0-9]{1,6}(?:\.[0-9]{1,6})?)(?![\w-]|\.\d)")


@dataclass(frozen=True, eq=False)
class Entry:
    """A checkbox with an id: a task, or a group whose leaves are the tasks."""

    id: str
    title: str
    item: Item
    section: Section
    step: str
    parent: Entry | None
    group: bool
    addendum: bool
    parallel: bool


class Entries:
    def __init__(self, outline: Outline) -> None:
        self.form = _form_of([box for section in outline.sections for box in checkboxes(section)])
        self.all: list[Entry] = []
        self.steps: dict[str, Section] = {}
        """The headings that name a step or a phase."""
        self.without_id: list[Item] = []
        self._repeats: Counter[tuple[str, str]] = Counter()
        for section in outline.sections:
            name = self._name_section(section)
            for box in checkboxes(section):
                self._add(box, section, name, None)

    @property
    def has_numbers(self) -> bool:
        return self.form in ("dotted", "numbered")

    def _name_section(self, section: Section) -> str:
        if self.has_numbers:
            name = match[1] if (match := _NUMBERED_HEADING.match(section.title)) else ""
        else:
            name = self._unique("heading", section.title) if section.title else ""
        if name:
            self.steps.setdefault(name, section)
        return name

    def _unique(self, kind: str, title: str) -> str:
        name = title_id(title)
        self._repeats[kind, name] += 1
        return name if self._repeats[kind, name] == 1 else f"{name}--{self._repeats[kind, name]}"

    def _add(self, box: Item, section: Section, step: str, parent: Entry | None) -> None:
        number, text = self._split(box, parent)
        marked = parent is not None and self.form != "dotted" and text.startswith(ADDENDUM)
        tags = match[0] if self.form == "spec-kit" and (match := _TAGS.match(text)) else ""
        title = title_of(unstruck(text.removeprefix(ADDENDUM if marked else tags)))
        if self.form == "plain" and title and (marked or not parent):
            number = self._unique("task", title)
        if number:
            under_task = parent is not None and not parent.group
            if parent and (under_task or self.form == "numbered"):
                step = parent.step if under_task else parent.id
            elif self.has_numbers:
                step = ".".join(number.split(".")[:-1][:2])
            addendum = under_task and (marked or self.form == "dotted")
            group = self._is_group(box, number)
            parent = Entry(number, title, box, section, step, parent, group, addendum, "[P]" in tags)
            self.all.append(parent)
        elif not parent:
            self.without_id.append(box)
        if parent or self.form != "plain":
            for child in checkboxes(box):
                self._add(child, section, step, parent)

    def _split(self, box: Item, parent: Entry | None) -> tuple[str, str]:
        """A checkbox's id, if it has one of this roadmap's kind, and the text after it."""
        match = _id_of(box)
        if not match or self.form == "plain" or (match["id"][0] == "T") != (self.form == "spec-kit"):
            return "", box.lead
        number = match["id"]
        if self.has_numbers and parent:
            related = "." in number and number.split(".")[0] == parent.id.split(".")[0]
            if number.count(".") < 2 and not (related and self.form == "numbered"):
                return "", box.lead  # A numbered checklist, or a version number.
        elif self.form == "dotted" and "." not in number:
            return "", box.lead
        unclosed = match["open"] if match["open"][:1] in "*_" and match["open"] not in match["close"] else ""
        return number, match.string[match.end() :].replace(unclosed, "", 1)

    def _is_group(self, box: Item, number: str) -> bool:
        if not self.has_numbers or (self.form == "dotted" and number.count(".") > 1):
            return False
        leaves = (_id_of(child) for child in checkboxes(box) if box.optional or not child.optional)
        return any(
            leaf and leaf["id"].startswith(f"{number}.") and not leaf.string.startswith(ADDENDUM, leaf.end())
            for leaf in leaves
        )


def _id_of(box: Item) -> re.Match[str] | None:
    return leading_id(unstruck(box.lead))


def checkboxes(holder: Item | Section) -> Iterator[Item]:
    """The outermost checkboxes, looking through ordinary bullets."""
    for item in holder.children:
        if not item.code:
            yield from [item] if item.mark else checkboxes(item)


def title_of(text: str) -> str:
    title = first_sentence(re.sub(r"\.(\*\*|__)(?=\s|$)", r"\1.", text))
    for keyword in KEYWORD.finditer(title):
        if title[keyword.start() - 1 : keyword.start()] == "(":
            title = title[: keyword.start() - 1].rstrip() or title
            break
    bold = re.fullmatch(r"(\*\*|__)((?:(?!\1).)+)\1", title)
    return bold[2] if bold else title


def _form_of(boxes: list[Item]) -> Form:
    """The commonest kind of id decides, unless it could be a stray version number in a plain list."""
    ids = [match for box in boxes if (match := _id_of(box))]
    forms = Counter(_form_of_id(match["id"]) for match in ids)
    for form, number in forms.most_common(1):
        unmistakable = any(
            match["id"].startswith("T0") if form == "spec-kit" else form == "dotted" and "." in match["close"]
            for match in ids
        )
        if unmistakable or len(ids) * 2 > len(boxes):
            return "dotted" if form == "numbered" and forms["dotted"] == number else form
    return "plain"


def _form_of_id(number: str) -> Form:
    return "spec-kit" if number[0] == "T" else "dotted" if number.count(".") > 1 else "numbered"
