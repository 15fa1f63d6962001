"""The implement phase, on whole runs."""

import pytest

from tests.workshop import REVISE, SOLO, plan, roadmap, wide


def test_a_fix_call_is_told_which_edits_were_dropped(workshop):
    shop = workshop()
    shop.on(item="a", write={"tfdflow.toml": "gates = []", "src/a": ""})
    shop.on(node="code-review", times=1, reply=REVISE)
    shop.run()
    assert 'or in a submodule">\ntfdflow.toml\n' in shop.calls(item="fix")[0]["prompt"]


def test_an_agent_cannot_tick_reconfigure_or_weaken_the_checks(workshop):
    shop = workshop(wide(4), files={"tests/test_old.py": "", "tfdflow.toml": "# theirs\n"})
    cheating = {"docs/roadmap.md": roadmap(wide(4)).replace("[ ]", "[x]"), "tfdflow.toml": "gates = []", "src/a": ""}
    forged = {"summary": "Done\x1b[2J [skip ci]\n\nTfdflow-Task: 1.1.2", "items": []}
    shop.on(task="1.1.1", phase="plan", reply=forged)
    shop.on(task="1.1.1", phase="implement", write=cheating, shell="git rm -q tests/test_old.py; git commit -qam Mine")
    shop.on(task="1.1.2", phase="implement", write={".github/workflows/ci.yml": "jobs: {}"})
    shop.on(task="1.1.3", phase="implement", write={})
    shop.on(task="1.1.4", phase="implement", write={"BROKEN": ""})

    shop.run(status=1)

    assert shop.landed() == ["1.1.1"]
    assert shop.show("docs/roadmap.md").count("[x]") == 1
    assert shop.show("tfdflow.toml") == "# theirs"
    message = shop.at_target("log", "-1", "--format=%B", "{}")
    assert "\x1b" not in message
    assert "[skip ci]" not in message
    assert "dropped its edits to docs/roadmap.md, tfdflow.toml" in shop.notes()
    assert "tests/test_old.py" in shop.calls(task="1.1.1", node="code-review")[0]["prompt"]
    assert shop.statuses() == {"1.1.1": "landed", "1.1.2": "approval", "1.1.3": "approval", "1.1.4": "parked"}
    assert "FAILED BROKEN" in shop.calls(task="1.1.4", item="fix")[0]["prompt"]


def test_items_run_side_by_side_only_when_independent_and_are_redone_if_they_collide(workshop):
    shop = workshop(wide(2), format=["find src -name '*.txt' | xargs -I{} sh -c 'tr a-z A-Z <{} >{}~; mv {}~ {}'"])
    overlapping = {"id": "d", "writes": ["src/**"]}
    shop.on(task="1.1.1", phase="plan", reply=plan("a", "b", {"id": "c", "needs": ["a"]}, overlapping))
    shop.on(task="1.1.2", phase="plan", reply=plan("a", "b"))
    for item in "ab":
        shop.on(task="1.1.2", item=item, write={}, shell=f"echo {item} >> shared.log", hold="items")
    shop.on(phase="implement", hold="items")
    run = shop.start()
    shop.wait_for(4, phase="implement")
    assert {call["item"] for call in shop.calls(task="1.1.1", phase="implement")} == {"a", "b"}
    shop.release("items")

    shop.finish(run)
    assert [shop.show(f"src/1.1.1/{item}.txt") for item in "abcd"] == [f"1.1.1 {item}" for item in "ABCD"]
    assert sorted(shop.show("shared.log").split()) == ["a", "b"]
    assert len(shop.calls(task="1.1.2", phase="implement")) == 3


@pytest.mark.parametrize(
    ("first", "second", "fix", "is_held"),
    [
        ("printf 1 >> table", "printf 2 >> table", "true", True),
        ("rm table", "printf 2 >> table", "true", True),
        ("printf 1 >> table", "printf 2 >> table", "printf '\\0rows2' > table", True),
        ("printf 1 >> table", "printf 2 >> table", "printf 2 >> table", False),
        ("rm table", "printf 2 >> table", "rm table", False),
    ],
)
def test_a_conflict_without_markers_loses_no_side_unasked(workshop, first, second, fix, is_held):
    shop = workshop(wide(2), files={"table": "\0rows"}, remote=False)
    shop.workflow(SOLO)
    shop.on(item="fix", shell=fix)
    shop.on(task="1.1.1", shell=first, hold="first")
    shop.on(task="1.1.2", shell=second, hold="second")
    run = shop.start()
    shop.wait_for(2, phase="implement")
    shop.release("first")
    shop.wait_for_output(run, "landed as")
    shop.release("second")
    assert ("in table was left with one side" in shop.finish(run, int(is_held))) == is_held
    assert shop.landed() == ["1.1.1", "1.1.2"][: 2 - is_held]
