import json
import shutil

import pytest

from tests.workshop import REVISE, plan, roadmap, wide
from tfdflow.recovery import classify
from tfdflow.recovery.evidence import Evidence
from tfdflow.recovery.replies import Assessment

COMPLETE = {"classification": "adopt-complete", "reason": "It looks whole"}
SHORT = """
    plan: {phase: plan, role: planner}
    build: {phase: implement, role: engineer, needs: [plan]}
    gate: {phase: gate, needs: [build], revise: build, rounds: 0}
    check: {phase: review, role: code-reviewer, needs: [gate], revise: build, rounds: 0}
    integrate: {phase: integrate, needs: [check], revise: build}
"""


def assess(shop, *options):
    output = shop.tfdflow("assess", "--json", *options)
    return {found["branch"]: found for found in json.loads(output[output.index("{\n") :])["branches"]}


def kinds(found):
    return {name: each["classification"] for name, each in found.items()}


def branch(shop, name, files, start="main"):
    shop.git("switch", "-qc", name, start)
    shop.commit(files, f"Work on {name}")
    shop.git("switch", "-q", "main")


def test_parked_tasks_are_assessed_and_only_unjudged_work_costs_a_call(workshop):
    shop = workshop(wide(3), land="push", limits={"parked_in_a_row": 9})
    shop.workflow(SHORT)
    shop.on(task="1.1.1", phase="plan", reply=plan("a"))
    shop.on(task="1.1.1", phase="implement", write={"src/BROKEN": ""})
    shop.on(task="1.1.2", phase="review", reply=REVISE)
    shop.on(task="1.1.3", phase="implement", exit=1)
    shop.on(phase="assess", reply=COMPLETE)
    shop.run(status=1)

    [call] = shop.calls(phase="assess")
    assert (call["task"], call["sees"]) == ("1.1.3", ["1.1.3"])
    assert "**1.1.1** assessed as continue-manual: the gate is red" in shop.notes()
    assert "**1.1.3** assessed as adopt-partial: the assessor calls it complete, but no green gate" in shop.notes()

    def everything():
        return [shop.git(*line.split()) for line in ("for-each-ref", "status -s", "ls-remote origin")], shop.notes()

    before, found = everything(), assess(shop)
    assert everything() == before
    assert len(shop.calls(phase="assess")) == 1
    red, refused, crashed = (found[f"tfdflow/task/1.1.{n}"] for n in (1, 2, 3))
    assert (red["classification"], red["next"]) == ("continue-manual", "tfdflow open 1.1.1")
    assert (red["evidence"]["gate"], red["evidence"]["outside_scope"]) == ("red", ["src/BROKEN"])
    assert (refused["evidence"]["gate"], refused["evidence"]["reviews"]) == ("green", {"check": "revise"})
    assert (crashed["evidence"]["gate"], crashed["next"]) == ("green", "tfdflow adopt 1.1.3")

    shutil.rmtree(shop.sidecar)
    found = assess(shop, "--config", shop.config_file)
    assert list(kinds(found).values()) == ["adopt-partial", "adopt-complete", "adopt-complete"]
    assert everything()[0] == before[0]


def test_an_assessor_that_fails_is_asked_once_and_keeps_no_run_waiting(workshop):
    shop = workshop()
    shop.workflow(SHORT)
    shop.on(phase="implement", exit=1)
    shop.on(phase="assess", reply="No JSON here")
    shop.run(status=1)

    assert len(shop.calls(phase="assess")) == 1
    assert "the assessor gave no answer" in shop.notes()
    shutil.rmtree(shop.tfdflow("open", "1.1.1").splitlines()[0])
    shop.tfdflow("discard", "1.1.1")
    shop.tfdflow("resume")
    assert not shop.git("branch", "--list", "tfdflow/task/*")


def test_branches_of_df12_build_are_assessed_and_adopted_with_no_sidecar(workshop):
    tasks = roadmap(wide(6)).replace("[ ] 1.1.6", "[x] 1.1.6") + "  - [ ] 1.1.6.1. Addendum (from review). Mend it.\n"
    shop = workshop(files={"docs/roadmap.md": tasks, "shared.txt": "old\n"}, land="push")
    progress = "# Plan\n\n## Progress\n\n- [x] One\n- [ ] Two\n\n## Checks\n\n- [ ] Not an item\n"
    branch(shop, "roadmap-1-1-1", {"one.txt": "", "docs/roadmap.md": tasks.replace("[ ]", "[x]")})
    branch(shop, "roadmap-1-1-2", {"docs/execplans/roadmap-1-1-2.md": progress})
    branch(shop, "roadmap-1-1-3", {"shared.txt": "mine\n"})
    shop.git("branch", "roadmap-1-1-4")
    branch(shop, "roadmap-1-1-5", {"five.txt": ""})
    branch(shop, "roadmap-1-1-6", {"six.txt": ""})
    branch(shop, "roadmap-1-1-6-addendum", {"more.txt": ""})
    branch(shop, "roadmap-ideas", {"ideas.txt": ""})
    shop.git("worktree", "add", "-q", shop.folder / "five", "roadmap-1-1-5")
    (shop.folder / "five/unsaved.txt").touch()
    shop.commit({"shared.txt": "new\n", "six.txt": ""})
    shop.git("push", "-q")
    shop.origin.rename(away := shop.folder / "away")

    found = assess(shop, "--no-agent", "--no-gates", "--config", shop.config_file)
    assert not shop.calls()
    assert {each["task"]: (each["classification"], each["reason"][:18]) for each in found.values()} == {
        "1.1.1": ("adopt-partial", "it merges and no g"),
        "1.1.2": ("adopt-partial", "1 of its plan's 2 "),
        "1.1.3": ("adopt-partial", "it no longer merge"),
        "1.1.4": ("discard", "it changes nothing"),
        "1.1.5": ("continue-manual", "a worktree holds e"),
        "1.1.6.1": ("adopt-partial", "it merges and no g"),
    }

    away.rename(shop.origin)
    assert "unsaved.txt" in shop.tfdflow("adopt", "1.1.5", "--config", shop.config_file, status=2)
    shop.tfdflow("adopt", "1.1.1", "--config", shop.config_file)
    shop.tfdflow("resume")
    assert shop.landed() == ["1.1.1"]
    assert shop.show("docs/roadmap.md") == tasks.replace("[ ] 1.1.1", "[x] 1.1.1").strip()
    assert {call["phase"] for call in shop.calls(kind="agent")} == {"review", "audit"}
    shop.assert_only_gated_trees_landed(foreign=[shop.git("rev-parse", "main")])


WORK = Evidence(head="h", base="b", files=("a.txt",))


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        ({"gate": "green", "built": True}, "adopt-complete"),
        ({"gate": "green"}, None),
        ({"gate": "green", "items": 2, "items_done": 2}, None),
        ({"gate": "green", "built": True, "reviews": {"check": "fail"}}, "continue-manual"),
        ({"gate": "green", "built": True, "conflicts": ("a.txt",)}, "adopt-partial"),
        ({"gate": "green", "built": True, "ticked": True}, "discard"),
        ({"adds_nothing": True, "uncommitted": ("b.txt",)}, "continue-manual"),
        ({"base": None}, "continue-manual"),
    ],
)
def test_clear_cases(facts, expected):
    found = classify.clear_case(WORK.model_copy(update=facts))
    assert (found and found.classification) == expected


@pytest.mark.parametrize(("gate", "granted"), [("green", True), ("red", False), (None, False)])
def test_an_agents_word_never_makes_work_complete(gate, granted):
    found = classify.bounded(Assessment(**COMPLETE), WORK.model_copy(update={"gate": gate}))
    assert (found.classification == "adopt-complete") is granted
