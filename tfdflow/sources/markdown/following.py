"""Which task of an edited roadmap is which of the old one. People renumber and reword, so an id alone cannot tell."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable

from tfdflow.model.backlog import Backlog, Followed, ListedTask
from tfdflow.sources.markdown.ids import LEADING_ID, NUMBER, prefixes
from tfdflow.sources.source import text_change

_SIMILAR = 0.6
"""The share of their words that two texts must have in common to pass for one task, when their ids differ."""
_MOST_COMPARISONS = 20_000
_LIST_MARKS = re.compile(r"(?m)^\s*(?:[-*+]|\d+[.)])\s+(?:\[[^\]]\](?:\\?\*(?=\s))?\s*)?")
_WORD = re.compile(rf"{NUMBER}(?!\w)|\w+|[^\w\s]")
_ID = re.compile(r"T\d+\w*|\d+[a-z]?(?:\.\d+[a-z]?)+")


def follow(old: Backlog, new: Backlog) -> dict[str, Followed]:
    """For each task of `old` that `new` still has. Ticks, bullets, wrapping and new numbers are no rewording."""
    pairs = _Pairing(old, new)
    # The surest evidence goes first, and each round looks only at what is still unpaired.
    pairs.by(lambda task: (task.id, task.text, task.surroundings))
    pairs.by(lambda task: (_words(task), _without_ids(tuple(_WORD.findall(task.context)))))
    pairs.by(_words)
    pairs.by(lambda task: (task.id, task.title))
    pairs.by(lambda task: task.title.casefold())
    pairs.by(lambda task: _without_ids(_words(task)))
    pairs.by_similarity()
    pairs.by(lambda task: task.id)
    renamed = _renamed(pairs.found)
    return {
        before: Followed(after, _change(old.tasks[before], new.tasks[after], renamed))
        for before, after in pairs.found.items()
    }


class _Pairing:
    def __init__(self, old: Backlog, new: Backlog) -> None:
        self._old, self._new = dict(old.tasks), dict(new.tasks)
        self.found: dict[str, str] = {}

    def by(self, key: Callable[[ListedTask], Hashable]) -> None:
        if not self._old or not self._new:
            return
        groups: dict[Hashable, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for side, tasks in enumerate((self._old, self._new)):
            for task in tasks.values():
                groups[key(task)][side].append(task.id)
        for before, after in groups.values():
            if len(before) != len(after):  # a twin has come or gone, so those that kept their ids stay themselves
                for same in set(before).intersection(after):
                    self._pair(same, same)
            left = [task for task in before if task in self._old], [task for task in after if task in self._new]
            for pair in zip(*left, strict=False):
                self._pair(*pair)

    def by_similarity(self) -> None:
        if len(self._old) * len(self._new) > _MOST_COMPARISONS:
            return
        old, new = ({task.id: _vocabulary(task) for task in side.values()} for side in (self._old, self._new))
        scores = [
            (2 * len(mine & theirs) / (len(mine) + len(theirs) or 1), before == after, before, after)
            for before, mine in old.items()
            for after, theirs in new.items()
        ]
        for score, _, before, after in sorted(scores, reverse=True):
            if score >= _SIMILAR and before in self._old and after in self._new:
                self._pair(before, after)

    def _pair(self, before: str, after: str) -> None:
        self.found[before] = after
        del self._old[before], self._new[after]


def _words(task: ListedTask) -> tuple[str, ...]:
    text = _LIST_MARKS.sub("", task.text)
    own_id = LEADING_ID.match(text)
    return tuple(_WORD.findall(text, own_id.end() if own_id and own_id["id"] == task.id else 0))


def _without_ids(words: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(word for word in words if not _ID.fullmatch(word))


def _vocabulary(task: ListedTask) -> set[str]:
    return {word.casefold() for word in _words(task) if word[0].isalnum()}


def _renamed(pairs: dict[str, str]) -> set[tuple[str, str]]:
    """Each old id with its new one, and the same for their steps and phases."""
    renamed = set(pairs.items())
    for before, after in pairs.items():
        if before != after:
            renamed.update(zip(prefixes(before), prefixes(after), strict=False))
    return renamed


def _change(old: ListedTask, new: ListedTask, renamed: set[tuple[str, str]]) -> str:
    if _says_the_same(old, new, renamed):
        return ""
    return text_change(old.text, new.text)


def _says_the_same(old: ListedTask, new: ListedTask, renamed: set[tuple[str, str]]) -> bool:
    """But for the numbers by which it names other tasks, where those have moved too."""
    if old.text == new.text:
        return True
    before, after = _words(old), _words(new)
    return len(before) == len(after) and all(a == b or (a, b) in renamed for a, b in zip(before, after, strict=True))
