"""Writing a new task in a roadmap's own style."""

import re
from collections.abc import Sequence
from itertools import count

from tfdflow.model.text import printable
from tfdflow.sources.markdown.clauses import KEYWORD, find_clauses
from tfdflow.sources.markdown.entries import ADDENDUM, Entry, title_of
from tfdflow.sources.markdown.ids import leading_id, parts, title_id
from tfdflow.sources.markdown.outline import Item, Section, plain_spaces
from tfdflow.sources.markdown.reader import Reader

_BULLET = re.compile(r"(?P<indent>\s*)(?P<marker>[-*+]|(?P<number>\d+)(?P<stop>[.)]))(?P<gap>\s+)")
_BLOCK_START = re.compile(r"[-+#><\[=]|[*_](?![*_]{0,2}[^\s*_])|```|~~~|\d+(?=[.)](?:\s|$))")


class Insertion:
    """Where a new task goes: after its last sibling if it has one, else at the end of what holds it."""

    def __init__(self, reader: Reader, step: str | None, addendum_of: str | None) -> None:
        self._reader = reader
        self._lines = reader.outline.lines
        self._form = reader.entries.form
        self._addendum = addendum_of is not None
        entries = reader.entries.all
        self._holder: Entry | Section = reader.outline.sections[-1]
        if addendum_of is not None:
            if addendum_of not in reader.places:
                raise ValueError(f"the roadmap has no task {addendum_of!r}")
            self._holder, self._stem = reader.places[addendum_of], addendum_of
            self._siblings = [entry for entry in entries if entry.parent is self._holder]
            return
        outer = [entry for entry in entries if not entry.parent or entry.parent.group]
        if not step:
            last = next((entry for entry in reversed(outer) if not entry.parent or self._form == "dotted"), None)
            step = last.step if last else ""
        self._stem = step
        self._siblings = [entry for entry in outer if entry.step == step]
        if step and not self._siblings:
            if step not in reader.entries.steps or (self._form == "dotted" and "." not in step):
                raise ValueError(f"the roadmap has no step {step!r}")
            self._holder = reader.entries.steps[step]

    def write(self, title: str, details: Sequence[str], requires: Sequence[str]) -> tuple[int, str, str]:
        """The line to insert before, the text to insert, and the new task's id."""
        if not (title := _as_text(title)):
            raise ValueError("a task needs a title")
        task_id, heading = self._heading(f"\\{title}" if title[0] == "[" else title)
        body = [_as_paragraph(text) for detail in details if (text := _as_text(detail))]
        if requires:
            names = [f"`{name}`" if self._form == "plain" else name for name in requires]
            body.insert(0, f"{'Depends on' if self._form == 'spec-kit' else 'Requires'} {', '.join(names)}.")
        bullet = self._bullet()
        lines = [f"{bullet}[ ] {heading}", *(self._nested_bullet(bullet) + text for text in body)]

        after = self._siblings[-1].item if self._siblings and not self._addendum else self._whole()
        end = after.end
        while end > after.start and not self._lines[end - 1].strip():
            end -= 1
        if end and (isinstance(after, Section) or self._is_spaced()):
            lines.insert(0, "")
        if end < len(self._lines) and self._lines[end].strip() and not _BULLET.match(self._lines[end]):
            lines.append("")
        if end and self._lines[end - 1][-1] not in "\r\n":
            lines.insert(0, "")
        endings = (line[len(line.rstrip("\r\n")) :] for line in reversed(self._lines[:end]))
        newline = next(filter(None, endings), "\n")
        return end, "".join(line + newline for line in lines), task_id

    def _whole(self) -> Item | Section:
        return self._holder.item if isinstance(self._holder, Entry) else self._holder

    def _heading(self, title: str) -> tuple[str, str]:
        """A fresh id, and the text that follows the checkbox."""
        marker = ADDENDUM if self._addendum and self._form != "dotted" else ""
        if self._form == "plain":
            title = f'"{title}"' if leading_id(title) else title
            titles = (f"({number}) {title}" if number > 1 else title for number in count(1))
            title = next(title for title in titles if title_id(title_of(title)) not in self._reader.tasks)
            return title_id(title_of(title)), marker + title
        # An id that is only referred to is taken too: the new task must not stand in for a missing one.
        taken = self._reader.numbers.known.union(*(task.requires for task in self._reader.tasks.values()))
        stem = "T" if self._form == "spec-kit" else f"{self._stem}." if self._stem else ""
        number = 1 + max((parts(name[len(stem) :])[0] for name in taken if name.startswith(stem)), default=0)
        holder = [self._holder] if isinstance(self._holder, Entry) else []
        model = (self._siblings or holder or self._reader.entries.all)[-1]
        task_id = stem + str(number).zfill(len(re.findall("[0-9]+", model.id)[0]) if stem == "T" else 0)
        written = leading_id(model.item.lead)
        assert written
        emphasis = written["open"] if written["open"] in written["close"] else ""
        before = (emphasis if written["open"] != "[" else "[") + (written["label"] or "")
        after = re.sub(r"\s+", " ", written.string[written.end("id") : written.end()]).rstrip()
        return task_id, f"{before}{task_id}{after if stem else after or '.'} {marker}{title}"

    def _prefix(self, item: Item) -> re.Match[str]:
        match = _BULLET.match(plain_spaces(self._lines[item.start]))
        assert match
        return match

    def _bullet(self) -> str:
        if self._siblings:
            last = self._prefix(self._siblings[-1].item)
            marker = f"{int(last['number']) + 1}{last['stop']}" if last["number"] else last["marker"]
            return f"{last['indent']}{marker}{last['gap']}"
        if isinstance(self._holder, Entry):
            return self._nested_bullet(self._prefix(self._holder.item)[0])
        return f"{self._symbol()} "

    def _symbol(self) -> str:
        markers = (self._prefix(entry.item)["marker"] for entry in self._reader.entries.all)
        return next((marker for marker in markers if marker in "-*+"), "-")

    def _nested_bullet(self, bullet: str) -> str:
        """Indent as the file's first sub-bullet does, but at least as far as the text of `bullet`."""
        outer = next((entry.item for entry in self._reader.entries.all if entry.item.children), None)
        own, extra = bullet[: len(bullet) - len(bullet.lstrip())], ""
        if outer and (inner := _BULLET.match(self._lines[outer.children[0].start])):
            extra = inner["indent"].removeprefix(self._prefix(outer)["indent"])
        indent = own + extra
        padding = " " * (len(bullet.expandtabs(4)) - len(indent.expandtabs(4)))
        return f"{indent}{padding}{self._symbol()} "

    def _is_spaced(self) -> bool:
        return len(self._siblings) > 1 and not self._lines[self._siblings[-1].item.start - 1].strip()


def _as_text(text: str) -> str:
    """One line of Markdown that declares no dependency."""
    line = " ".join(plain_spaces(printable(" ".join(text.split()))).split())
    if any(find_clauses(line)):
        line = KEYWORD.sub(r"`\g<0>`", re.sub(r"[\\`*_~<&\[]", r"\\\g<0>", line))
    return line


def _as_paragraph(line: str) -> str:
    """Escape whatever would start a checkbox, list, heading, fence or HTML block."""
    if start := _BLOCK_START.match(line):
        at = start.end() if start[0].isdigit() else 0
        line = f"{line[:at]}\\{line[at:]}"
    return line
