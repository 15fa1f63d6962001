"""What clauses name, and the graph they make."""

import pytest

from tests.sources.test_roadmap import kinds, read

IDS = ["1.1.1", "1.1.2", "1.1.10", "1.2.1", "1.3.1", "2.1.1a", "2.1.1b", "2.1.2", "3.1.1"]


def subject(body):
    """A roadmap whose last task, 9.1.1, has this text after its title."""
    return read("".join(f"- [x] {name}. Done.\n" for name in IDS) + f"- [ ] 9.1.1. Add cache. {body}\n")


def graph(*lines):
    """`1.1.2 < 1.1.1` is an open task that requires another; a leading `x` ticks it."""
    text = ""
    for line in lines:
        name, _, requires = line.removeprefix("x").partition(" < ")
        indent = "  " if name.count(".") == 3 else ""
        text += f"{indent}- [{'x' if line[0] == 'x' else ' '}] {name}. Work. Requires {requires or 'none'}.\n"
    return read(text)


@pytest.mark.parametrize(
    ("body", "requires"),
    [
        ("\n  - Requires 1.1.1 and 1.1.2.", "1.1.1 1.1.2"),
        ("\n      - Requires 1.1.1", "1.1.1"),
        ("\n  - Success: fast. Requires 1.1.1.", "1.1.1"),
        ("Requires: 1.1.1", "1.1.1"),
        ("Dependencies: 1.1.1, 1.2.", "1.1.1 1.2"),
        ("Dependencies: Task 1.1.2.", "1.1.2"),
        ("Dependencies: 2.", "2"),
        ("Dependencies: depends on 1.2 for storage and informs 1.3.", "1.2"),
        ("\n  - Dependencies:\n    - 1.1.1 (parser)\n    - Step 1.2.", "1.1.1 1.2"),
        ("\n  - Depends on: 1.1.1\n  - Depend on 1.1.2", "1.1.1 1.1.2"),
        ("\n  - **Requires:** **1.1.1**, `1.1.2` and [1.2.1](#search)", "1.1.1 1.1.2 1.2.1"),
        ("\n  Requires 1.1.1\n  Success: as fast as 1.1.2", "1.1.1"),
        ("Blocked by 1.1.1 & 1.1.2/1.2.1.", "1.1.1 1.1.2 1.2.1"),
        ("Prerequisite: 1.1.1 shipped.", "1.1.1"),
        ("Requires\n  1.1.1,\n  and 1.1.2.[^1] Unlike 1.2.1.", "1.1.1 1.1.2"),
        ("Requires phases 1, 2, and 3 for their data.", "1 2 3"),
        ("Requires phase 1 and 2.1.2.", "1 2.1.2"),
        ("Requires steps 1.1-1.3.", "1.1 1.2 1.3"),
        ("Requires steps 1.1 - 1.3.", "1.1 1.2 1.3"),
        ("Requires steps 1.1-\n  1.3.", "1.1 1.2 1.3"),
        ("Dependencies: 1\u20133.", "1 2 3"),
        ("Requires 1.1.2 through 1.3.1.", "1.1.2 1.1.10 1.2.1 1.3.1"),
        ("Requires `1.3.1` to `2.1.2`.", "1.3.1 2.1.1 2.1.2"),
        ("Requires 1.1.1-10.", "1.1.1 1.1.2 1.1.10"),
        ("Requires 2.1.1a-2.1.1b.", "2.1.1a 2.1.1b"),
        ("Requires 1.1.1 (the parser, e.g. as in 1.2.1) and completion of 1.1.2.", "1.1.1 1.1.2"),
        ("Requires the parser (1.1.1) and the index from 1.1.2.", "1.1.1 1.1.2"),
        ("It is slow (depends on 1.1.1), unlike 1.1.2.", "1.1.1"),
        ("Requires 1.1.1. See design §4.2 and 1.1.2.", "1.1.1"),
        ("Soon (depends on the index from 1.1.1).", "1.1.1"),
        ("Requires 1.1.1; see 1.1.2.", "1.1.1"),
        ("Depends on: none.", ""),
        ("Parse `Requires 1.1.1` and ``a ` Requires 1.1.2``.", ""),
        ("~~Requires 1.1.1.~~ <!-- Requires 1.1.2. -->", ""),
        ("Do it after 1.1.1, deferred to 1.1.2 (from review:1.2.1).", ""),
        ("**Superseded by 1.1.1.**", ""),
        ("It no longer depends on 1.1.1, and 1.2.1 requires 1.1.2.", ""),
        ("A write requires 2 locks and depends on luck.", ""),
        ("\n\n  ```\n  Requires 1.1.1.\n  ```", ""),
    ],
)
def test_clauses(body, requires):
    task = subject(body).tasks["9.1.1"]
    assert (task.requires, task.external) == (tuple(requires.split()), ())


@pytest.mark.parametrize(
    ("body", "requires", "external"),
    [
        ("Requires 1.1.1 and depends on Acme 1.2.1, 1.3, and 2.1.2.", "1.1.1", ["Acme 1.2.1, 1.3 and 2.1.2"]),
        ('Requires Acme Step 1.2, "Cats and dogs", and 1.1.1.', "1.1.1", ['Acme Step 1.2, "Cats and dogs"']),
        ("Requires the phase 1 schema dependency.", "", ["the phase 1 schema dependency"]),
        ("Requires step 1.2 of the Acme roadmap.", "", ["step 1.2 of the Acme roadmap"]),
        ("Requires archived task `1.1.2` and 1.1.1.", "1.1.1", ["archived task 1.1.2"]),
        ("Requires archived tasks `1.1.2` and `1.1.1`.", "", ["archived tasks 1.1.2 and 1.1.1"]),
        ("Prerequisite: ADR-002 accepted; 1.1.1 delivered.", "1.1.1", ["ADR-002 accepted"]),
        ("Requires ADR 2, 1.1.1 and TBD.", "1.1.1", ["ADR 2", "TBD"]),
        ("Requires v1.1.1, § 1.2, and 2 approvals.", "", ["v1.1.1", "§ 1.2", "2 approvals"]),
        ("\n  - [ ] Depend on Acme `1.1.1`.", "", ["Acme 1.1.1"]),
    ],
)
def test_other_projects_and_human_gates_are_reported_and_make_no_edge(body, requires, external):
    roadmap = subject(body)
    task = roadmap.tasks["9.1.1"]
    assert (task.requires, task.external) == (tuple(requires.split()), tuple(external))
    assert (kinds(roadmap), roadmap.ready) == ([(10, "external")], ["9.1.1"])


@pytest.mark.parametrize(
    ("body", "requires", "line"),
    [
        ("Requires 1.1.1 or 1.1.2.", "1.1.1 1.1.2", 10),
        ("Requires 1.1.1 or equivalent.", "1.1.1", 10),
        ("Requires 1.2.1-1.1.1.", "1.2.1 1.1.1", 10),
        ("Requires 9.1.1.", "9.1.1", 10),
        ("\n  - [ ] Test it. Requires 1.1.1.", "", 11),
        ("\n\n### 9.2. Next\n\nDependencies: depends on 1.1 and informs 1.2.", "", 14),
    ],
)
def test_doubtful_clauses_warn_and_block_nothing(body, requires, line):
    roadmap = subject(body)
    assert roadmap.tasks["9.1.1"].requires == tuple(requires.split())
    assert (kinds(roadmap), roadmap.ready) == ([(line, "ambiguous")], ["9.1.1"])


def test_steps_phases_and_lettered_ids_resolve_to_tasks():
    assert subject("Requires 1.1, 2.1.1 and phase 3.").needs["9.1.1"] == (*IDS[:3], "2.1.1a", "2.1.1b", "3.1.1")


def test_a_step_with_a_heading_and_no_tasks_is_known():
    assert read("### 1.1. Dropped\n### 1.2. Next\n- [ ] 1.2.1. Work. Requires step 1.1.\n").ready == ["1.2.1"]


def test_file_order_is_not_run_order():
    roadmap = graph("1.1.1 < 1.1.3", "1.1.2", "1.1.3 < 1.1.2", "1.1.4")
    assert (roadmap.ready, roadmap.critical_path()) == (["1.1.2", "1.1.4"], ["1.1.2", "1.1.3", "1.1.1"])


def test_a_task_is_left_out_of_its_own_step_and_so_is_its_addendum():
    roadmap = graph("1.1.1", "1.1.2 < step 1.1", "1.1.2.1")
    assert roadmap.needs == {"1.1.1": (), "1.1.2": ("1.1.1",), "1.1.2.1": ("1.1.2",)}
    assert (roadmap.blocked, roadmap.critical_path()) == ({}, ["1.1.1", "1.1.2", "1.1.2.1"])


def test_an_open_addendum_holds_up_its_step_but_not_its_parent():
    assert graph("x1.1.1", "1.1.1.1", "1.2.1 < 1.1.1", "1.2.2 < 1.1", "1.2.3 < 1.1.1.1").ready == ["1.1.1.1", "1.2.1"]


def test_a_cycle_blocks_only_its_own_tasks():
    roadmap = graph("1.1.1 < 1.2", "1.2.1 < 1.1.1", "1.3.1 < 1.2.1", "1.3.2")
    assert (list(roadmap.blocked), kinds(roadmap)) == (["1.1.1", "1.2.1"], [(1, "cycle"), (2, "cycle")])
    assert roadmap.ready == roadmap.critical_path() == ["1.3.2"]
    assert (roadmap.ticked("1.1.1").ready, roadmap.ticked("1.1.1").problems) == (["1.2.1", "1.3.2"], [])


def test_a_dangling_id_blocks_its_task_until_it_is_ticked():
    roadmap = graph("1.1.1 < 7.7.7", "1.1.2 < 1.1.1", "1.1.3")
    assert roadmap.blocked == {"1.1.1": "line 1: 1.1.1 requires 7.7.7, which is not in the roadmap"}
    assert roadmap.ready == ["1.1.3"]
    assert (roadmap.ticked("1.1.1").blocked, roadmap.ticked("1.1.1").ready) == ({}, ["1.1.2", "1.1.3"])


def test_a_duplicate_id_is_blocked_and_not_taken_for_done():
    roadmap = graph("x1.1.1", "1.1.1", "1.1.2 < 1.1.1")
    assert (list(roadmap.blocked), kinds(roadmap), roadmap.ready) == (["1.1.1"], [(2, "duplicate")], [])


def test_a_tick_is_trusted():
    assert graph("1.1.1", "x1.1.2 < 1.1.1", "1.1.3 < 1.1.2").ready == ["1.1.1", "1.1.3"]


def test_a_roadmap_that_hardly_states_dependencies_gets_a_warning():
    assert kinds(graph("1.1.1", "1.1.2", "1.1.3 < 1.1.1")) == [(1, "unordered")]


def test_a_tick_out_of_order_does_not_release_the_rest_of_a_list():
    assert read("- [ ] One\n- [x] Two\n- [ ] Three\n").ready == ["one"]


def test_a_forward_dependency_in_an_ordered_list_is_no_cycle():
    roadmap = read("- [ ] T001 A (depends on T003)\n- [ ] T002 B (depends on T001)\n- [ ] T003 C\n")
    assert (roadmap.blocked, roadmap.critical_path()) == ({}, ["T003", "T001", "T002"])


def test_a_kiro_groups_dependency_applies_to_its_leaves():
    roadmap = read("- [ ] 1. A. Depends on task 2.\n  - [ ] 1.1 B\n- [ ] 2. C\n  - [ ] 2.1 D\n")
    assert roadmap.needs == {"1.1": ("2.1",), "2.1": ()}


def test_tasks_that_require_one_phase_share_its_members():
    needs = graph("1.1.1", "1.1.2", "2.1.1 < phase 1", "2.1.2 < phase 1").needs
    assert needs["2.1.1"] is needs["2.1.2"]
