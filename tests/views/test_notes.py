import pytest

from tfdflow.model import events
from tfdflow.model.calls import Fault
from tfdflow.sidecar import locks, proposals
from tfdflow.views.handover import notes_text
from tfdflow.views.notes import add_note, notes_facts, review

FINISHED = events.RunChanged(state="finished")


def notes(records):
    return notes_text(notes_facts(records.database))


@pytest.mark.parametrize(
    "save",
    [
        lambda text: (text + "Ask Zoë").encode(),
        lambda text: ("Ask Zoë\n" + text).encode(),
        lambda text: (text + "Ask Zoë\n").replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: "Ask Zoë\n".encode(),
    ],
    ids=["without a last newline", "at the top", "as Windows saves it", "instead of everything"],
)
def test_what_a_person_types_stays_and_is_handed_over_once(records, save):
    records.append(events.Parked(task="1", reason="it <b>broke</b>", evidence="a line\n  and another"))
    saved, draft = save(records.notes_file.read_text()), records.notes_file.with_suffix(".new")
    draft.write_bytes(saved)
    draft.replace(records.notes_file)  # as editors do
    records.append(events.Noted(text="later"))
    assert records.notes_file.read_bytes().startswith(saved)
    assert records.notes_file.read_text().endswith(" later\n")
    assert review(records.database)["runs"][0]["typed"] == ["Ask Zoë"]
    assert "Zoë" not in notes(records)
    with records.notes_file.open("a") as file:
        file.write("Ask Zoë\n")
    assert "Ask Zoë" in notes(records)


def test_faults_are_noted_and_routine_calls_are_not(records):
    records.call("1", "plan")
    records.call("1", "build", fault=Fault(kind="timeout", text="no end after 60 s"))
    assert "**1** build: timeout: no end after 60 s" in records.notes_file.read_text()
    assert "plan" not in records.notes_file.read_text()


def test_an_operators_note_outlasts_a_flood_of_events_and_a_newer_run(records):
    add_note(records.database, "first", "Mind the\nmigration")
    records.append(*(events.Noted(text=f"event {number}") for number in range(100)), FINISHED)
    assert "event 99" in notes(records)
    assert "71 more events in" in notes(records)
    records.begin("second")
    assert "operator: Mind the\n      migration" in notes(records)
    assert "event 99" not in notes(records)
    review(records.database)
    assert "first" not in notes(records)


def test_a_warning_about_a_task_outlasts_a_newer_run(records):
    records.append(events.Noted(task="1", text="dropped its edits to ci.yml"), events.Noted(text="routine"), FINISHED)
    records.begin("second")
    assert "1 dropped its edits to ci.yml" in notes(records)
    assert "routine" not in notes(records)


def test_a_parked_task_says_what_it_holds_up_and_leads_with_its_assessment(records):
    records.task("a", "parked", "it broke\n    $ rm -rf .")
    records.task("b", needs=["a"])
    records.task("c", needs=["a", "b"])
    records.task("d")
    evidence = "\n".join(f"line {number}" for number in range(100)) + "\n$ rm -rf ."
    records.append(events.Parked(task="a", reason="it broke", evidence=evidence))
    records.append(
        events.Assessed(task="a", classification="adopt-complete", reason="it is green", next="adopt a"), FINISHED
    )
    lines = notes(records).splitlines()
    assert {"    Holds up: 2 tasks", "    | line 0", "    | line 99", "    | $ rm -rf ."} <= set(lines)
    assert "    | line 50" not in lines
    assert [line[6:] for line in lines if line.startswith("    $")] == [
        "tfdflow adopt a",
        "tfdflow retry a",
        "tfdflow retry a --note TEXT",
        "tfdflow skip a",
    ]


def test_commands_name_the_repository_when_given_from_elsewhere(records, monkeypatch):
    records.task("a", "blocked", "a cycle")
    monkeypatch.chdir(records.repo.parent)
    assert [decision["commands"] for decision in notes_facts(records.database)["decisions"]] == [
        [f"tfdflow resume --run first {records.repo}"],
        [f"tfdflow skip a --repo {records.repo}"],
    ]


def test_an_assessment_from_before_the_last_parking_is_not_shown(records):
    records.task("a", "parked")
    parked = events.Parked(task="a", reason="it broke")
    assessed = events.Assessed(task="a", classification="adopt-complete", reason="it is green", next="adopt a")
    records.append(parked, assessed, parked, FINISHED)
    [decision] = notes_facts(records.database)["decisions"]
    assert decision["assessment"] is None
    assert decision["commands"][0] == "tfdflow retry a"


def test_a_proposal_is_shown_once_its_run_is_over_and_only_counted_after_a_review(records):
    proposals.add(records.database, proposals.ProposalRow("main", "key", "first", "1", "", "Add a cache", ""))
    with locks.held(records.database.sidecar.lock("first")):
        assert "Add a cache" not in notes_text(review(records.database))
        records.append(FINISHED)
        assert "$ tfdflow run --goal 'Add a cache'" in notes_text(review(records.database))
    assert "Add a cache" not in notes(records)
    assert "1 proposal from earlier hand-overs" in notes(records)
