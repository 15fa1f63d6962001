"""The ways in which people say that an open task is not to be built."""

import re
from dataclasses import dataclass

from tfdflow.sources.markdown.ids import Form, leading_id
from tfdflow.sources.markdown.outline import Item, Section

_CANCELLED = r"cancell?ed|dropped|abandoned|obsolete|won['\u2019]?t ?(?:do|fix)|not needed|no longer needed"
_HELD = r"blocked|on hold|deferred|postponed"
_WORD = rf"(?P<word>(?P<cancelled>{_CANCELLED})|{_HELD})"
# The word must stand as a label, as in "(cancelled)" or "BLOCKED:", since "List cancelled orders" is a task.
_IN_BRACKETS = re.compile(rf"(?:^|(?<=[\s*_]))[(\[]{_WORD}(?:[:,][^()\[\]]{{0,200}})?[)\]](?![(\[])", re.IGNORECASE)
_AS_A_SENTENCE = re.compile(rf"(?:^|(?<=[.!] )|(?<=[-\u2013\u2014] ))[*_]*{_WORD}[*_]*(?::|\.?[*_]*$)", re.IGNORECASE)
_AFTER_A_STATUS = r"(?![*_]* +(?!(?:by|on|until|for|pending|because|since|as|in|to)\b)\w)"
_STATUS = re.compile(rf"(?:^|(?<=[.!] )|(?<=[(\[]))[*_]*status[*_]*:[*_ ]*{_WORD}\b{_AFTER_A_STATUS}", re.IGNORECASE)
_STRUCK = re.compile(r"[*_]*(?:(~~?)(?!\s)(?P<by_tildes>[^~]+)(?<!\s)\1|<(del|s|strike)>(?P<by_tag>.+?)</\3>)[*_]*")
_REMARK = re.compile(rf"$|\W|(?:{_CANCELLED}|{_HELD}|superseded|replaced|moved|duplicate|see)\b", re.IGNORECASE)
_TAGS = re.compile(r"(?:\[\w{1,8}\]\s*)*")


@dataclass(frozen=True)
class Marker:
    reason: str
    cancelled: bool
    """It will never be built. Otherwise it is held for now."""


def marker_of(item: Item, form: Form) -> Marker | None:
    if item.mark == "-":
        if form == "numbered":
            return Marker("its box is [-], which Kiro writes for a task that is in progress", cancelled=False)
        return Marker("its box is [-], which marks it as cancelled", cancelled=True)
    text = " ".join(item.lead.split())
    title = _after_the_id(text)
    if _is_struck(text) or _is_struck(title):
        return Marker("it is struck out", cancelled=True)
    return _marker_for(_label_in(title), *(_STATUS.match(child.lead) for child in item.children))


def marker_above(section: Section) -> Marker | None:
    titles = [title for each in section.lineage() for title in (each.title, _after_the_id(each.title))]
    if any(map(_is_struck, titles)):
        return Marker("its heading is struck out", cancelled=True)
    return _marker_for(*map(_IN_BRACKETS.search, titles), subject="its heading")


def _label_in(title: str) -> re.Match[str] | None:
    prose = re.sub(r"`[^`]*`|~~[^~]*~~", "…", title)
    return next(filter(None, (label.search(prose) for label in (_IN_BRACKETS, _AS_A_SENTENCE, _STATUS))), None)


def _marker_for(*labels: re.Match[str] | None, subject: str = "it") -> Marker | None:
    if label := next(filter(None, labels), None):
        return Marker(f'{subject} is marked "{label["word"]}"', cancelled=bool(label["cancelled"]))
    return None


def unstruck(text: str) -> str:
    """A struck-out task as it read before, so that it keeps its id."""
    struck = _STRUCK.match(text) if _is_struck(text) else None
    return (struck["by_tildes"] or struck["by_tag"]) + text[struck.end() :] if struck else text


def _after_the_id(text: str) -> str:
    rest = text[found.end() :] if (found := leading_id(text)) else text
    return _TAGS.sub("", rest, count=1) if found and found["id"][0] == "T" else rest


def _is_struck(text: str) -> bool:
    """A whole title, with at most a remark after it. "~~Use MySQL~~ Use Postgres" is a correction."""
    if not (struck := _STRUCK.match(text)):
        return False
    is_a_sentence = (struck["by_tildes"] or struck["by_tag"]).endswith(".")
    rest = text[struck.end() :].lstrip()
    return is_a_sentence or (bool(_REMARK.match(rest)) and not rest.startswith(("`", "->", "→", "=>", "**")))
