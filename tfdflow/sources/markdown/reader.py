"""From a file's outline to its tasks, with what each one says it requires."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from tfdflow.model.backlog import ListedTask, Problem, ProblemKind
from tfdflow.model.errors import UserError
from tfdflow.model.text import one_line
from tfdflow.sources.markdown.clauses import (
    MAX_REFERENCES,
    Clause,
    Reading,
    find_clauses,
    flatten,
    read_clause,
    read_plain_clause,
)
from tfdflow.sources.markdown.entries import Entries, Entry
from tfdflow.sources.markdown.ids import Numbers, leading_id
from tfdflow.sources.markdown.markers import Marker, marker_above, marker_of
from tfdflow.sources.markdown.outline import Item, Outline, Section, descendants


class Reader:
    """Reads a file once. Its problems are those of the text; the graph finds the rest."""

    def __init__(self, source: str, name: str) -> None:
        self.name = name
        self.outline = Outline(source, name)
        self.entries = Entries(self.outline)
        self.tasks: dict[str, ListedTask] = {}
        self.places: dict[str, Entry] = {}
        self.problems: list[Problem] = []
        ids = [entry.id for entry in self.entries.all]
        self._ids = set(ids)
        steps = self.entries.steps if self.entries.has_numbers else {}
        self.numbers = Numbers([] if self.entries.form == "plain" else [*ids, *steps])
        self._references = 0
        self._items = {entry.item for entry in self.entries.all}
        self._inside: dict[Entry | Section, list[Item]] = defaultdict(list)
        self._texts: dict[Entry | Section, str] = {}
        self._heading_markers: dict[Section, Marker | None] = {}
        self._group_requires: dict[Entry, Reading] = {}
        for entry in self.entries.all:
            self._inside[entry.parent or entry.section].append(entry.item)
        for entry in self.entries.all:
            self._add(entry)
        self._check_what_is_left()
        self.tasks = dict(sorted(self.tasks.items(), key=lambda pair: pair[1].line))

    def _report(self, line: int, kind: ProblemKind, text: str, task: str | None = None, blocks: bool = False) -> None:
        self.problems.append(Problem(line + 1, kind, text, task, blocks))

    def _add(self, entry: Entry) -> None:
        reading = self._read_dependencies(entry)
        if entry.group:
            self._group_requires[entry] = reading
            return
        parent, marker = entry.parent, self._marker(entry, reading)
        task = ListedTask(
            id=entry.id,
            title=entry.title,
            done=entry.item.done,
            line=entry.item.start + 1,
            text=self._text(entry),
            requires=tuple(dict.fromkeys(reading.requires)),
            external=tuple(dict.fromkeys(reading.external)),
            step=entry.step,
            parent=parent.id if parent and not parent.group else None,
            addendum=entry.addendum,
            optional=any(holder.item.optional for holder in _lineage(entry)),
            left_out=marker.reason if marker else "",
            cancelled=bool(marker and marker.cancelled),
            parallel=entry.parallel,
            surroundings=self._surroundings(entry),
        )
        if first := self.tasks.get(task.id):
            text = f"{task.id} is also the id of the task on line {first.line}; renumber one of them"
            self._report(entry.item.start, "duplicate", text, task.id, blocks=True)
            # Keep an open one, so that nothing takes the id for finished.
            if task.done or not first.done:
                return
        self.tasks[task.id], self.places[task.id] = task, entry

    def _marker(self, entry: Entry, reading: Reading) -> Marker | None:
        """What keeps an open task from being built: a mark on it, or on what it is nested in."""
        if entry.item.done:
            return None
        # Kiro marks a group as in progress while any of its tasks is, so only a cancellation reaches down from there.
        above = (marker_of(holder.item, self.entries.form) for holder in _lineage(entry)[:-1])
        markers = [marker_of(entry.item, self.entries.form), *(one for one in above if one and one.cancelled)]
        if entry.section not in self._heading_markers:
            self._heading_markers[entry.section] = marker_above(entry.section)
        markers.append(self._heading_markers[entry.section])
        if reading.blockers:
            markers.append(Marker(f"it is blocked by {one_line('; '.join(reading.blockers), 100)}", cancelled=False))
        return next(filter(None, markers), None)

    def _text(self, holder: Entry | Section) -> str:
        if holder not in self._texts:
            whole = holder.item if isinstance(holder, Entry) else holder
            self._texts[holder] = self.outline.text(whole, self._inside[holder])
        return self._texts[holder]

    def _surroundings(self, entry: Entry) -> tuple[str, ...]:
        sections = entry.section.lineage()
        # The document's title and introduction belong to no phase.
        introduction = [section for section in self.outline.sections[:2] if section.level < 2]
        kept = [
            section
            for section in sections
            if section is entry.section or section not in introduction or leading_id(section.title)
        ]
        holders: list[Entry | Section] = [*kept, *_lineage(entry)[:-1]]
        return tuple(text for holder in holders if (text := self._text(holder)))

    def _read_dependencies(self, entry: Entry) -> Reading:
        total = Reading()
        if entry.parent and (inherited := self._group_requires.get(entry.parent)):
            total = Reading(list(inherited.requires), list(inherited.external), blockers=list(inherited.blockers))
            self._count(len(total.requires) + len(total.external), entry.item.start)
        doubtful: list[tuple[int, Clause, Reading]] = []
        for line, clause, in_checklist in self._clauses(entry.item):
            reading = self._read(clause, line)
            total.external += reading.external
            if in_checklist:
                doubtful.append((line, clause, reading))
                continue
            total.requires += reading.requires
            total.blockers += reading.blockers
            for doubt in dict.fromkeys(reading.doubts):
                self._report(line, "ambiguous", f"{_quote(clause)} {doubt}", entry.id)
        if total.external and not total.blockers:
            text = f"{entry.id} does not wait for what is outside this roadmap: {one_line('; '.join(total.external))}"
            self._report(entry.item.start, "external", text, entry.id)
        own = {entry.id, *total.requires}
        for line, clause, reading in doubtful:
            if not own.issuperset(reading.requires):
                text = f"{_quote(clause)} is in a checklist item, so the task does not wait for it"
                self._report(line, "ambiguous", text, entry.id)
        return total

    def _clauses(self, item: Item, in_checklist: bool = False) -> Iterator[tuple[int, Clause, bool]]:
        details = [child for child in item.children if child not in self._items and not child.code]
        for paragraph in item.paragraphs:
            for clause in find_clauses(paragraph.text):
                yield paragraph.line, clause, in_checklist
                if not clause.text and paragraph is item.paragraphs[-1] and not item.mark:
                    # `Dependencies:`, then a bullet for each.
                    for child in details:
                        yield child.start, replace(clause, text=flatten(child.lead).rstrip(".")), in_checklist
                    details = []
        for child in details:
            yield from self._clauses(child, in_checklist or bool(child.mark))

    def _read(self, clause: Clause, line: int) -> Reading:
        if self.entries.form == "plain":
            return read_plain_clause(clause, self._ids)
        reading = read_clause(clause, self.numbers)
        self._count(len(reading.requires), line)
        if self.entries.form == "spec-kit":  # Its phases have no ids, and file order already covers them.
            reading.requires = [name for name in reading.requires if name[0] == "T"]
        return reading

    def _count(self, references: int, line: int) -> None:
        self._references += references
        if self._references > MAX_REFERENCES:
            raise UserError(
                f"{self.name}:{line + 1}: the roadmap names more than {MAX_REFERENCES:,} dependencies",
                "Require whole steps or phases instead of long ranges of tasks.",
            )

    def _check_what_is_left(self) -> None:
        """Point out text that looks like a task or a dependency and was not read as one."""
        for line in self.outline.swallowed:
            text = "checkboxes here will not run: they are quoted, indented too far, or in an unclosed fence or HTML"
            self._report(line, "unscheduled", text)
        for item in self.entries.without_id:
            if not item.done:
                self._report(item.start, "unscheduled", f'"{one_line(item.lead, 60)}" has no id, so it will not run')
        for section in self.outline.sections:
            for item in descendants(section):
                if item.code and item.mark and not item.done:
                    self._report(item.start, "unscheduled", "this checkbox is indented as code, so it will not run")
                elif not item.mark and re.match(r"\[[\sxX✓✔]*\]\s", item.lead):
                    self._report(item.start, "unscheduled", "this is not a checkbox; write [ ] or [x]")
            if self.entries.form == "dotted":
                self._check_prose(section)

    def _check_prose(self, section: Section) -> None:
        bullets = [paragraph for item in section.children if not item.mark for paragraph in item.paragraphs]
        for paragraph in section.paragraphs + bullets:
            for clause in find_clauses(paragraph.text):
                if self._read(clause, paragraph.line).requires:
                    text = f"{_quote(clause)} belongs to no task, so nothing waits for it; move it into the tasks"
                    self._report(paragraph.line, "ambiguous", text)


def _lineage(entry: Entry) -> list[Entry]:
    return [*_lineage(entry.parent), entry] if entry.parent else [entry]


def _quote(clause: Clause) -> str:
    return f'the dependency on "{one_line(clause.text, 80)}"'
