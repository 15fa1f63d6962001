"""Dependency clauses: finding them in a paragraph, and reading what they name.

A clause runs from a keyword to the end of its sentence. It is a list of phrases, and the words in front of a
phrase's number decide whether the number is one of this roadmap's.
"""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, field

from markdown_it import MarkdownIt

from tfdflow.sources.markdown.ids import NUMBER, Numbers, parts

MAX_REFERENCES = 500_000

# The words that open a clause. Those that are also everyday nouns need a colon.
KEYWORD = re.compile(
    r"\b(?:requires|depends?\s+(?:up)?on|dependent\s+on|blocked\s+(?:by|on)"
    r"|(?:dependenc(?:y|ies)|depends|deps|pre-?requisites?)(?=\s?:))\b",
    re.IGNORECASE,
)
_INLINE = MarkdownIt("commonmark").enable("strikethrough")
_HINT = re.compile("requi|dep[es]|blocked", re.IGNORECASE)
_CODE = r"`[^`]*`"
_FULL_STOP = r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\bcf)\.(?=\s|\[\^|$)"
_KEYWORD_OUTSIDE_CODE = re.compile(rf"{_CODE}|(?P<keyword>{KEYWORD.pattern})(?P<colon>\s?:)?\s*", re.IGNORECASE)
# A full stop, a word that turns to other tasks, or the next label, such as `Success:`.
_CLAUSE_END = re.compile(
    rf"{_CODE}|[()]|(?P<stop>{_FULL_STOP}|\b(?i:see|informs|unlocks|unblocks|enables|(?<=[;,] )blocks|but not)\b"
    r"|(?<=\s)[A-Z][a-z]+(?: [A-Za-z]+)?:(?!\s*T?\d))"
)
_SENTENCE_END = re.compile(rf"{_CODE}|(?<=.)(?P<stop>{_FULL_STOP})")
_SEPARATOR = re.compile(
    rf"{_CODE}|\"[^\"]{{0,200}}\"|“[^”]{{0,200}}”|[()]"
    r"|(?P<separator>[,;&+]|(?<=\d) ?/ ?(?=T?\d)|\b(?:and|or|plus|then)\b(?!-))"
)
_LABEL = r"(?i:phase|step|task|item|subtask|milestone)s?"
# An id or a range. It is no part of a file name, a section number or a longer word.
_REFERENCE = re.compile(
    rf"(?<![\w§#./-])(?<!§ )(?:(?P<label>{_LABEL})\s+)?(?P<first>{NUMBER})(?:\.[x*](?!\w))?"
    rf"(?:(?:\s?(?:[-\u2010-\u2014]|\.\.\.?)\s?|\s(?:through|thru|to)\s)(?:{_LABEL}\s+)?(?P<last>{NUMBER}))?"
    r"(?![\w%]|[-.]\w)"
)
# Words before an id that leave it this roadmap's: `completion of 1.1.1`, `the parser from 1.1.1`.
_FILLER = re.compile(
    r"(?:(?:the|both|either|all|of|also|only|completion|completed?|completing|finished|roadmap|this|local|on)\s+)*",
    re.IGNORECASE,
)
_PREPOSITION = re.compile(
    r"\b(?:from|in|(?<!independent )of|after|(?:added|delivered|introduced|provided) by) (?:the |roadmap )?$"
)
_NOUN = re.compile(r"\s+(?!(?:complete|done|delivered|shipped|for|to|being)\b)\w")
_ARCHIVE = re.compile(r"\barchived?\b", re.IGNORECASE)
_OTHER_ROADMAP = re.compile(r"\s*(?:in|of|from)\s+(?:the\s+)?(?!this\b|roadmap\b)\S+\s+(?:roadmap|project|repo)")
_NOT_THIS_TASK = re.compile(r"(?:\d|\b(?:not|never|longer|which|that|who|nothing)|n't)\s+$", re.IGNORECASE)
_BEFORE_A_REMARK = re.compile(r"(?:\s-|[\u2013\u2014.:;\[])\s*$")
_NOTHING = re.compile(r"(?:none|nothing|n/a|no)(?![\w-])|[-\u2013\u2014]?$", re.IGNORECASE)


@dataclass(frozen=True)
class Clause:
    text: str
    declared: bool
    """It opens a sentence or a bracket, or has a colon. In a mere turn of phrase, only a clear id counts."""
    blocks: bool = False
    """It says "blocked by", so the task must not run, whether or not the host can check what it names."""


@dataclass
class Reading:
    requires: list[str] = field(default_factory=list)
    external: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    blockers: list[str] = field(default_factory=list)
    """What blocks the task and is no task of the roadmap."""


def first_sentence(markdown: str) -> str:
    text = " ".join(markdown.split())
    return next((text[: match.start()] for match in _SENTENCE_END.finditer(text) if match["stop"]), text)


def flatten(markdown: str) -> str:
    """The words of a paragraph on one line, without markup, comments or struck text. Code stays in backticks."""
    words, struck = [], 0
    for token in _INLINE.parseInline(markdown)[0].children or []:
        if token.tag == "s":
            struck += token.nesting
        elif struck:
            continue
        elif token.type == "code_inline":
            code = token.content.replace("`", "'")
            words.append(code if _REFERENCE.fullmatch(code.rstrip(".")) else f"`{code}`")
        elif token.type == "text":
            words.append(token.content.replace("`", "'"))
        elif token.type.endswith("break"):
            words.append("\n")
    # A range may wrap after its dash.
    return " ".join(re.sub(r"(?<=\d[-\u2013])\n", "", "".join(words)).split())


def find_clauses(markdown: str) -> Iterator[Clause]:
    if not _HINT.search(markdown):
        return
    text = flatten(markdown)
    keywords = [match for match in _KEYWORD_OUTSIDE_CODE.finditer(text) if match["keyword"]]
    last: Clause | None = None
    for keyword, following in zip(keywords, [*keywords[1:], None], strict=False):
        before = text[max(0, keyword.start() - 20) : keyword.start()]
        body = _up_to_end(text[keyword.end() : following.start() if following else None])
        capital = keyword[0][0].isupper()
        opens = before[-1:] in ("", "(") or (capital and (keyword["colon"] or not before.rstrip()[-1:].isalpha()))
        blocks = keyword[0].lower().startswith("blocked")
        opens = opens or (blocks and bool(_BEFORE_A_REMARK.search(before)))
        # `Requires 1.1.1 and depends on ...`, `Dependencies: depends on ...`
        continues = last and last.declared and (not last.text or last.text.endswith(" and"))
        if opens or continues:
            yield (last := Clause(body, declared=True, blocks=blocks))
        elif _is_clear(_REFERENCE.match(body)) and (capital or not _NOT_THIS_TASK.search(before)):
            yield (last := Clause(body, declared=False))


def read_plain_clause(clause: Clause, ids: Container[str]) -> Reading:
    """In a list without numbers, a task is named by its id in backticks."""
    reading = Reading([name for name in re.findall("`([^`]*)`", clause.text) if name in ids])
    if clause.blocks and not reading.requires and not _NOTHING.match(clause.text):
        reading.blockers = [clause.text]
    return reading


def read_clause(clause: Clause, numbers: Numbers) -> Reading:
    reading = Reading()
    if _NOTHING.match(clause.text):
        return reading
    outside: list[list[str]] = []
    # A name or a label carries over to the bare numbers after it: `Acme 1.1 and 1.2`, `phases 2 and 3`.
    elsewhere = labelled = choice = False
    for separator, phrase in _phrases(clause.text):
        reference = _REFERENCE.search(_without_asides(phrase))
        bare = reference is not None and reference.start() == 0 and not reference["label"]
        if reference and not bare:
            labelled = bool(reference["label"])
        alternative = separator == "or" and bool(reading.requires)
        choice |= alternative
        if outside and separator != ";" and ((elsewhere and bare) or phrase[0] in '"“'):
            outside[-1].append(f"{'' if separator == ',' else ' '}{separator} {phrase}")
        elif reference and _is_ours(reference, numbers, labelled) and (clause.declared or _is_clear(reference)):
            reading.requires += _expand(reference, numbers, reading)
            elsewhere = False
            if len(reading.requires) > MAX_REFERENCES:
                break  # The caller refuses the file.
        elif not alternative:
            outside.append([phrase])
            # A singular label covers one number: `archived task 1.1.1 and 2.1.1`.
            elsewhere = bool(reference and "." in reference["first"] and (reference["label"] or "s").endswith("s"))
    if clause.declared:
        reading.external = ["".join(pieces) for pieces in outside]
        reading.blockers = list(reading.external) if clause.blocks else []
    if choice:
        reading.doubts.append("offers a choice, so the task waits for every id it names")
    return reading


def _up_to_end(text: str) -> str:
    depth = 0
    for match in _CLAUSE_END.finditer(text):
        depth += {"(": 1, ")": -1}.get(match[0], 0)
        if depth < 0 or (match["stop"] and depth == 0):
            return text[: match.start()].strip()
    return text.strip()


def _phrases(text: str) -> Iterator[tuple[str, str]]:
    """Each phrase of a list, with the separator before it."""
    depth, start, separator = 0, 0, ""
    for match in _SEPARATOR.finditer(text):
        depth += {"(": 1, ")": -1}.get(match[0], 0)
        if match["separator"] and depth == 0:
            if phrase := text[start : match.start()].strip():
                yield separator, phrase
            start, separator = match.end(), match[0] if phrase or separator != ";" else ";"
    if phrase := text[start:].strip():
        yield separator, phrase


def _without_asides(phrase: str) -> str:
    """Blank out code, quotations and brackets. `the parser (1.1.1)` is just its id."""
    bare = re.sub(rf"{_CODE}|\"[^\"]*\"|“[^“”]*”|\([^()]*\)|\[\^\w+\]", "…", phrase)
    aside = re.search(r"\(([^()]*)\)", phrase)
    if aside and not _REFERENCE.search(bare) and _is_clear(_REFERENCE.fullmatch(aside[1])):
        return aside[1]
    return bare


def _is_clear(reference: re.Match[str] | None) -> bool:
    """It cannot be a quantity or a short version number."""
    return bool(reference and (reference["label"] or reference["first"].count(".") > 1 or reference[0][0] == "T"))


def _is_ours(reference: re.Match[str], numbers: Numbers, labelled: bool) -> bool:
    phrase, first = reference.string, reference["first"]
    before, after = phrase[: reference.start()], phrase[reference.end() :]
    if _ARCHIVE.search(before) or _OTHER_ROADMAP.match(after):
        return False
    if _FILLER.fullmatch(before):
        if "." in first or first[0] == "T":
            return True
        # `the phase 1 schema dependency` is a name, and `2 approvals` a quantity.
        return not _NOUN.match(after) or (labelled and not before.lower().endswith("the "))
    return bool(_PREPOSITION.search(before[-30:])) and first in numbers.known and _is_clear(reference)


def _expand(reference: re.Match[str], numbers: Numbers, reading: Reading) -> list[str]:
    first, last = reference["first"], reference["last"]
    if not last:
        return [first]
    if last.isdigit() and (stem := re.match(r".*\.|T", first)):  # `1.2.1-4`
        last = stem[0] + last
    if len(parts(first)) != len(parts(last)) or parts(first) > parts(last):
        reading.doubts.append("has a range that cannot be expanded, so the task waits for its two ends")
        return [first, last]
    return numbers.between(first, last)
