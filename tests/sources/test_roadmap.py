"""Which checkboxes are tasks, in every form and however the file was saved."""

import re

import pytest

from tfdflow.model.errors import UserError
from tfdflow.sources.markdown.outline import MAX_BYTES
from tfdflow.sources.markdown.roadmap import parse_roadmap

DOTTED = """\
# Shop roadmap

An introduction.

## 1. Catalogue

Idea: people browse first.

### 1.1. Storage

Keep it small.

- [x] 1.1.1. Store the café's
  products. See design §4.2.
  - [ ] Add tests
  - [ ] 1.1.1.1. Index the names.
    - Found by an audit.
- [ ] 1.1.2 Cache prices.

  - Requires 1.1.1.

### 1.2. Search

- [ ] 1.2.1. Search by name. Requires step 1.1.

### 1.3. Later
"""

KIRO = """\
# Plan

- [ ] 1. Accounts
  - [x] 1.1 Add the table
    - _Requirements: 2.1, 3.1_
  - [-] 1.2 Add login
  - [ ]* 1.3 Write property tests
- [ ] 2. Sessions
  - Expire after a day
  - [ ]* 2.1 Test expiry
- [ ] 3. Checkpoint
"""

SPEC_KIT = """\
---
description: "Tasks"
---

## Phase 1: Setup

- [X] T001 Create the project
- [ ] T002 [P] Add linting
- [ ] T003 [P] [US1] Add a model

## Phase 2: Story

- [ ] T004 [P] Add a view
- [ ] T004a [P] Add a form
- [ ] T005 Wire it up (depends on
  T002\u2013T004)
"""

PLAIN = """\
# Plans

## Next

- [x] Fix login
- [ ] Add a café menu
  - [ ] Draw it
- [ ] 2 factor login

## Some day

- [ ] Go mobile
"""

SAMPLES = {"dotted": DOTTED, "numbered": KIRO, "spec-kit": SPEC_KIT, "plain": PLAIN}


def read(text):
    return parse_roadmap(text.encode(), "roadmap.md")


def kinds(roadmap):
    return [(problem.line, problem.kind) for problem in roadmap.problems]


def meaning(roadmap):
    return [(t.id, t.title, t.done, t.requires, t.step, t.optional) for t in roadmap.tasks.values()], roadmap.needs


@pytest.mark.parametrize("form", SAMPLES)
def test_each_form_is_recognised(form):
    roadmap = read(SAMPLES[form])
    assert (roadmap.form, roadmap.problems) == (form, [])


def test_dotted_tasks_and_addenda_come_in_file_order():
    tasks = read(DOTTED).tasks.values()
    assert [(t.id, t.title, t.done, t.line, t.step, t.parent, t.addendum) for t in tasks] == [
        ("1.1.1", "Store the café's products", True, 13, "1.1", None, False),
        ("1.1.1.1", "Index the names", False, 16, "1.1", "1.1.1", True),
        ("1.1.2", "Cache prices", False, 18, "1.1", None, False),
        ("1.2.1", "Search by name", False, 24, "1.2", None, False),
    ]


def test_text_leaves_out_nested_tasks_and_context_leaves_out_siblings():
    tasks = read(DOTTED).tasks
    context = "## 1. Catalogue\n\nIdea: people browse first.\n\n### 1.1. Storage\n\nKeep it small."
    assert tasks["1.1.1"].text == "- [x] 1.1.1. Store the café's\n  products. See design §4.2.\n  - [ ] Add tests"
    assert tasks["1.1.2"].text == "- [ ] 1.1.2 Cache prices.\n\n  - Requires 1.1.1."
    assert tasks["1.1.2"].context == context
    assert tasks["1.1.1.1"].context == f"{context}\n\n{tasks['1.1.1'].text}"


@pytest.mark.parametrize(
    ("line", "task_id"),
    [
        ("- [ ] 0.1.1. Add cache.", "0.1.1"),
        ("- [ ] 2.1.1a. Add cache.", "2.1.1a"),
        ("- [ ] 3.2.5.1. Add cache.", "3.2.5.1"),
        ("- [ ] Task 1.2.3 — Add cache", "1.2.3"),
        ("- [ ] **Task 1.2.3:** Add cache", "1.2.3"),
        ("- [ ] **1.2.3.** Add cache.", "1.2.3"),
        ("- [ ] **1.2.3**. Add cache.", "1.2.3"),
        ("- [ ] **1.2.3. Add cache.** It is slow.", "1.2.3"),
        ("- [ ] 1.2.3. **Add cache.**", "1.2.3"),
        ("- [ ] `1.2.3` Add cache", "1.2.3"),
        ("- [ ] 1.2.3) Add cache (requires 1.1.1)", "1.2.3"),
        ("- [ ] 1.2.3.\n  Add cache.", "1.2.3"),
        ("7. [ ] 1.2.3. Add cache.", "1.2.3"),
        ("- Storage\n  - [ ] 1.2.3. Add cache.", "1.2.3"),
        ("- [ ] **T012** [P] [US1] Add cache", "T012"),
    ],
)
def test_ways_to_write_an_id(line, task_id):
    assert [(t.id, t.title, t.addendum) for t in read(line).tasks.values()] == [(task_id, "Add cache", False)]


@pytest.mark.parametrize(
    "hidden",
    [
        "```\n- [ ] 9.9.9. Example.\n```",
        "  ~~~md\n  - [ ] 9.9.9. Example.\n  ~~~",
        "<!--\n- [ ] 9.9.9. Example.\n\n- [ ] 9.9.8. Example.\n-->",
        "- [x](https://example.com) 9.9.9. A link.",
        "  - [ ] 1. A numbered checklist\n  - [ ] 2.0 support",
    ],
)
def test_what_only_looks_like_a_task(hidden):
    roadmap = read(f"- [ ] 1.1.1. Real.\n\n{hidden}\n")
    assert (list(roadmap.tasks), roadmap.problems) == (["1.1.1"], [])


@pytest.mark.parametrize(
    "lost",
    [
        "- [ ] No id",
        "- [] 1.1.2. No box.",
        "> - [ ] 1.1.2. Quoted.",
        "    - [ ] 1.1.2. Code.",
        "- [x] Done\n        - [ ] 1.1.2. Indented too far.",
        "```\n- [ ] 1.1.2. In an open fence.",
        "<!--\n- [ ] 1.1.2. In an open comment.",
        "<details>\n- [ ] 1.1.2. No blank line.",
    ],
)
def test_an_open_checkbox_that_will_not_run_is_pointed_out(lost):
    roadmap = read(f"- [x] 1.1.1. Real.\n- [x] Done without an id\n# More\n{lost}\n")
    assert (list(roadmap.tasks), kinds(roadmap)) == (["1.1.1"], [(4, "unscheduled")])


def test_front_matter_holds_no_tasks_but_rules_may_surround_them():
    assert list(read("---\nitems:\n- [ ] 9.9.9. No.\n---\n- [ ] 1.1.1. Yes.\n").tasks) == ["1.1.1"]
    assert list(read("---\n- [ ] 1.1.1. Yes.\n---\n").tasks) == ["1.1.1"]


SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "stars": lambda text: re.sub(r"(?m)^( *)- ", r"\1* ", text),
    "pluses": lambda text: re.sub(r"(?m)^( *)- ", r"\1+ ", text),
    "numbers": lambda text: re.sub(r"(?m)^- ", "1. ", re.sub(r"(?m)^( +)", r"\1\1", text)),
    "capital": lambda text: text.replace("[x]", "[X]"),
    "tabs": lambda text: text.replace("  ", "\t"),
    "no-break": lambda text: text.replace(" ", "\u00a0"),
    "trailing": lambda text: text.replace("\n", "  \n"),
    "decomposed": lambda text: text.replace("é", "e\u0301"),
    "unfinished": lambda text: text.rstrip(),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("form", SAMPLES)
def test_how_a_file_was_saved_changes_nothing(form, saved):
    assert meaning(read(SAVED[saved](SAMPLES[form]))) == meaning(read(SAMPLES[form]))


def test_kiro_leaves_are_the_work_and_optional_ones_hold_nothing_up():
    roadmap = read(KIRO)
    assert roadmap.needs == {"1.1": (), "1.2": ("1.1",), "1.3": ("1.2",), "2": ("1.2",), "2.1": ("2",), "3": ("2",)}
    assert [task.id for task in roadmap.tasks.values() if task.optional] == ["1.3", "2.1"]
    assert roadmap.ticked("1.2").ready == ["2"]
    assert (roadmap.tasks["1.2"].step, roadmap.tasks["1.2"].context) == ("1", "# Plan\n\n- [ ] 1. Accounts")
    assert roadmap.tasks["1.1"].requires == ()


def test_spec_kit_parallel_tasks_run_together_within_a_heading():
    roadmap = read(SPEC_KIT)
    assert roadmap.ready == ["T002", "T003"]
    assert roadmap.needs["T004"] == roadmap.needs["T004a"] == ("T002", "T003")
    assert roadmap.tasks["T005"].requires == ("T002", "T003", "T004")
    assert set(roadmap.needs["T005"]) == {"T002", "T003", "T004", "T004a"}


def test_a_plain_list_runs_in_file_order():
    roadmap = read(PLAIN)
    titles = [task.title for task in roadmap.tasks.values()]
    assert titles == ["Fix login", "Add a café menu", "2 factor login", "Go mobile"]
    assert roadmap.critical_path() == list(roadmap.tasks)[1:]
    assert roadmap.tasks["go-mobile"].step == "some-day"


def test_plain_ids_survive_moves_and_are_safe_names():
    titles = ["C++", "C#", "日本語", "中文", "../../x.lock", "-rf", "42", "long " * 20 + "a", "long " * 20 + "b"]
    ids = [
        {task.title: task.id for task in read("".join(f"- [ ] {title}\n" for title in order)).tasks.values()}
        for order in (titles, titles[::-1])
    ]
    assert ids[0] == ids[1]
    assert len(set(ids[0].values())) == len(titles)
    assert all(re.fullmatch(r"[a-z][a-z0-9-]{0,39}", name) for name in ids[0].values())


def test_repeated_plain_titles_are_separate_tasks():
    assert list(read("- [x] Release\n- [ ] Release 2\n- [ ] Release\n").tasks) == ["release", "release-2", "release--2"]


def test_a_version_number_does_not_make_a_plain_list_dotted():
    assert read("- [ ] Fix login\n- [ ] 1.0.0 release\n- [ ] Go mobile\n").form == "plain"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"ok\ncaf\xe9", "roadmap.md:2: the file is not UTF-8"),
        (b"\n" * (MAX_BYTES + 1), "larger than"),
        (b"- " * 50 + b"[ ] deep", "roadmap.md:1: lists are nested more than 20 deep"),
        (b"\n" + b"[" * 100_001, "roadmap.md:2: a paragraph is longer"),
        (b"".join(b"- [ ] 1.1.%d. A. Requires 1.1.1-1.1.800.\n" % n for n in range(800)), "more than 500,000"),
    ],
    ids=["encoding", "size", "nesting", "paragraph", "ranges"],
)
def test_unreadable_input_is_refused(data, cause):
    with pytest.raises(UserError, match=cause):
        parse_roadmap(data, "roadmap.md")
