"""The operator's notes, in their file and in the journal."""

import pytest

from tests.sidecar.support import add_task, ids, started
from tfdflow.model import events
from tfdflow.sidecar import note_rows
from tfdflow.sidecar.notes import append_note, typed_lines


@pytest.fixture
def file(sidecar):
    return sidecar.notes("first")


def test_the_file_has_one_header_which_names_the_run(file):
    append_note(file, 0, "", "one")
    append_note(file, 0, "a", "two")
    lines = file.read_text().splitlines()
    assert "first" in lines[0]
    assert lines.count(lines[0]) == 1
    assert lines[-2].endswith(" one")
    assert lines[-1].endswith(" **a** two")


def test_a_note_cannot_put_markup_or_terminal_codes_into_the_file(file):
    append_note(file, 0, "", "<img> [x](y) \x1b[2J!\n# <b>")
    assert file.read_text().endswith(" \\<img> [x]\\(y) !\n\n      # <b>\n\n")


def test_a_line_that_a_person_changed_counts_as_typed(file):
    notes = [("a", "it broke\nbadly"), ("", "resumed")]
    assert typed_lines(file, notes) == []
    for task, text in notes:
        append_note(file, 0, task, text)
    assert typed_lines(file, notes) == []
    file.write_text(file.read_text().replace("badly", "badly, ask Zoë"))
    assert typed_lines(file, notes) == ["badly, ask Zoë"]


def test_a_note_that_is_added_while_the_file_is_read_is_not_taken_for_typed(database, first, file):
    notes = note_rows.texts(database, "first")
    first.append(events.Noted(text="just now"))
    assert typed_lines(file, notes) == []


def test_only_noteworthy_events_are_notes(database, first, second):
    first.append(events.Noted(text="one"), started("a"), events.Noted(text="two"), events.Noted(text="three"))
    second.append(events.Noted(text="elsewhere"))
    assert [note.text for note in note_rows.of_run(database, "first", after=1)] == ["two", "three"]
    assert [note.text for note in note_rows.latest(database, "first", 2)] == ["three", "two"]


def test_an_earlier_run_is_handed_over_until_it_is_finished_and_reviewed(database, first, second):
    first.append(events.NotesReviewed())
    assert ids(note_rows.runs_to_hand_over(database)) == ["first", "second"]
    first.append(events.RunChanged(state="finished"))
    assert ids(note_rows.runs_to_hand_over(database)) == ["first", "second"]
    place = first.append(events.NotesReviewed())
    second.append(events.RunChanged(state="finished"), events.NotesReviewed())
    assert ids(note_rows.runs_to_hand_over(database)) == ["second"]
    assert note_rows.last_review(database, "first").seq == place


def test_a_decision_is_new_until_it_is_reviewed(database, first):
    assert note_rows.last_review(database, "first") == (0, None)
    add_task(first, "a", "parked")
    first.append(events.Parked(task="a", reason="it broke"))
    assert note_rows.has_new_decision(database)
    first.append(events.NotesReviewed())
    assert not note_rows.has_new_decision(database)
