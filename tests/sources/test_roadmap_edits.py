"""Ticking a task, and adding one."""

import pytest

from tests.sources.test_roadmap import DOTTED, KIRO, PLAIN, SAMPLES, SAVED, SPEC_KIT, read


def inserted(before, after):
    """The text that was added, given that nothing else changed."""
    pairs = enumerate(zip(before.data, after.data, strict=False))
    start = next((index for index, (old, new) in pairs if old != new), len(before.data))
    end = start + len(after.data) - len(before.data)
    assert after.data[:start] + after.data[end:] == before.data
    return after.data[start:end].decode(errors="replace")


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("form", SAMPLES)
def test_a_tick_changes_one_character(form, saved):
    roadmap = read(SAVED[saved](SAMPLES[form]))
    for task in [task.id for task in roadmap.tasks.values() if not task.done]:
        ticked = roadmap.ticked(task)
        pairs = zip(roadmap.data.decode(), ticked.data.decode(), strict=True)
        assert [new for old, new in pairs if old != new] == ["x"]
        assert ticked.is_done(task) and not roadmap.is_done(task)
        assert ticked == read(ticked.data.decode()) == ticked.ticked(task)
        roadmap = ticked


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("form", SAMPLES)
def test_a_task_or_addendum_can_be_added_anywhere(form, saved):
    roadmap = read(SAVED[saved](SAMPLES[form]))
    first = next(iter(roadmap.tasks))
    for task in roadmap.tasks.values():
        for place in ({"step": task.step}, {"addendum_of": task.id}):
            grown, new = roadmap.with_task("Fix login", ["It fails."], [first], **place)
            added = grown.tasks[new]
            assert "It fails." in inserted(roadmap, grown) and "It fails." in added.text
            assert list(added.requires) == [first] and not added.done
            assert (added.step, added.parent) == (task.step, place.get("addendum_of"))
            assert added.addendum == ("addendum_of" in place)
            assert [(t.id, t.text) for t in grown.tasks.values() if t.id != new] == [
                (t.id, t.text) for t in roadmap.tasks.values()
            ]


@pytest.mark.parametrize(
    ("text", "place", "task_id", "lines"),
    [
        (DOTTED, {"step": "1.2"}, "1.2.2", "by name. Requires step 1.1.\n- [ ] 1.2.2. New\n  - Why\n\n### 1.3"),
        (DOTTED, {"step": "1.3"}, "1.3.1", "Later\n\n- [ ] 1.3.1. New\n  - Why\n"),
        (DOTTED, {"addendum_of": "1.1.1"}, "1.1.1.2", "audit.\n  - [ ] 1.1.1.2. New\n    - Why\n- [ ] 1.1.2"),
        (KIRO, {"step": "1"}, "1.4", "tests\n  - [ ] 1.4 New\n    - Why\n- [ ] 2."),
        (KIRO, {}, "4", "Checkpoint\n- [ ] 4. New\n  - Why\n"),
        (KIRO, {"addendum_of": "1.2"}, "1.2.1", "login\n    - [ ] 1.2.1 Addendum: New\n      - Why\n"),
        (SPEC_KIT, {"step": "phase-1-setup"}, "T006", "model\n- [ ] T006 New\n  - Why\n\n## Phase 2"),
        (PLAIN, {"step": "next"}, "new", "factor login\n- [ ] New\n  - Why\n\n"),
        ("\ufeff* [ ] A\r\n\t* a\r\n\r\n* [ ] B", {}, "new", "B\r\n\r\n* [ ] New\r\n\t* Why\r\n"),
        ("9. [ ] **Task 1.1.1:** A\n", {}, "1.1.2", "A\n10. [ ] **Task 1.1.2:** New\n    - Why\n"),
        ("- [ ] 1.1.1. A. Requires 1.1.2.\n", {}, "1.1.3", "\n- [ ] 1.1.3. New\n"),
        ("", {}, "new", "- [ ] New\n  - Why\n"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 9 else "",
)
def test_a_new_task_follows_the_files_style(text, place, task_id, lines):
    grown, new = read(text).with_task("New", ["Why"], [], **place)
    assert new == task_id
    assert lines in grown.data.decode()


@pytest.mark.parametrize(
    "words",
    [
        "Fine\n- [ ] 7.7.7. Smuggled\r# Heading",
        "[ ] 7.7.7. Smuggled",
        "7.7.7. Smuggled",
        "- [ ] T777 Smuggled",
        "[P] Parallel",
        "Done. Requires 1.1.2 and `fix-login` (depends on T002).",
        "` Requires 1.1.2.",
        "Dependencies:",
        "```",
        "<!--",
        "---",
        "\x1b[31mRed\u2028- [ ] 7.7.7.",
    ],
)
@pytest.mark.parametrize("form", SAMPLES)
def test_an_agents_words_stay_text(form, words):
    roadmap = read(SAMPLES[form])
    grown, new = roadmap.with_task(words, [words, "1.1.2", "Last"], [], step=next(iter(roadmap.tasks.values())).step)
    added = grown.tasks[new]
    assert (added.requires, added.external, added.parallel, grown.problems) == ((), (), False, [])
    assert len(added.text.splitlines()) == 4 and "\x1b" not in grown.data.decode()


def test_harmless_markdown_is_kept():
    details = ["`make test` requires **care** & time.", "**Why:** see [the docs](docs/a_b.md)."]
    grown, new = read(DOTTED).with_task("Use `lru_cache`", details, [])
    assert grown.tasks[new].text == "\n  - ".join(["- [ ] 1.2.2. Use `lru_cache`", *details])


@pytest.mark.parametrize(
    ("title", "requires", "place", "cause"),
    [
        ("New", [], {"step": "4.4"}, "no step '4.4'"),
        ("New", [], {"step": "1"}, "no step '1'"),
        ("New", [], {"addendum_of": "4.4.4"}, "no task '4.4.4'"),
        ("New", ["4.4.4"], {}, "no task, step or phase '4.4.4'"),
        ("New", ["1.2.1"], {"step": "1.1"}, "could never run"),
        (" \n", [], {}, "needs a title"),
    ],
)
def test_a_task_that_cannot_be_added_is_refused(title, requires, place, cause):
    with pytest.raises(ValueError, match=cause):
        read(DOTTED).with_task(title, [], requires, **place)


def test_a_task_that_an_open_fence_would_swallow_is_refused():
    with pytest.raises(ValueError, match="would not be read back"):
        read("- [ ] 1.1.1. A\n  ```\n").with_task("New", [], [], addendum_of="1.1.1")
