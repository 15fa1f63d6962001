"""The review phase, on whole runs."""

from tests.workshop import REVISE, plan, wide
from tfdflow.recovery import orders


def test_reviews_bind_and_one_failure_stops_only_its_dependants(workshop):
    shop = workshop(wide(5) | {"1.2.1": ["1.1.3"]}, remote=False, limits={"parked_in_a_row": 9})
    for node in ("code-review", "expert-review"):
        finding = {"severity": "major", "text": f"A finding of {node}"}
        shop.on(task="1.1.1", node=node, times=1, reply={"verdict": "revise", "findings": [finding]})
    shop.on(task="1.1.2", phase="review", write={"meddled.txt": ""})
    shop.on(task="1.1.3", node="code-review", reply=REVISE)
    shop.on(task="1.1.4", node="code-review", reply="Looks good to me!")
    shop.on(task="1.1.5", node="expert-review", reply={"verdict": "fail", "findings": []})

    shop.run(status=1)

    assert sorted(shop.landed()) == ["1.1.1", "1.1.2"]
    assert "meddled.txt" not in shop.files()
    (fix,) = shop.calls(task="1.1.1", item="fix")
    assert "A finding of code-review" in fix["prompt"]
    assert "A finding of expert-review" in fix["prompt"]
    repeat = shop.calls(task="1.1.1", node="code-review")[1]["prompt"]
    assert "A finding of code-review" in repeat
    assert "since-your-review.diff" in repeat
    assert len(shop.calls(task="1.1.3", item="fix")) == 3
    assert len(shop.calls(task="1.1.4", node="code-review")) == 3
    assert not shop.calls(task="1.1.5", item="fix")
    assert not shop.calls(task="1.2.1", phase="implement")
    assert shop.git("show", "tfdflow/task/1.1.3:src/1.1.3/a.txt") == "1.1.3 a"


def test_a_repeat_review_is_told_how_the_plan_changed_or_that_nothing_did(workshop):
    shop = workshop()
    shop.on(phase="plan", times=1, reply=plan("a"))
    shop.on(phase="plan", reply=plan("a", "b"))
    shop.on(item="fix", write={})
    for node in ("design-review", "code-review"):
        shop.on(node=node, times=1, reply=REVISE)
    shop.run()
    first, repeat = (call["prompt"] for call in shop.calls(node="design-review"))
    assert "has changed" not in first
    assert "\n+- b: A part" in repeat and "\n+- a:" not in repeat
    assert "nothing has changed since" in shop.calls(node="code-review")[1]["prompt"]


def test_a_command_reviews_each_item_and_the_operator_reviews_the_plan(workshop):
    shop = workshop()
    shop.workflow("""
        plan: {phase: plan, role: planner}
        sign-off: {phase: review, role: operator, needs: [plan], revise: plan}
        build: {phase: implement, role: engineer, needs: [sign-off]}
        scan: {phase: review, command: "! grep -r TODO src", each: item, needs: [build], revise: build}
        gate: {phase: gate, needs: [scan], revise: build}
        integrate: {phase: integrate, needs: [gate], revise: build}
    """)
    shop.on(phase="plan", reply=plan("a", {"id": "b", "needs": ["a"]}))
    shop.on(item="a", write={"src/a.txt": "TODO later"})
    shop.on(item="fix", write={"src/a.txt": "Done"})
    assert "its plan needs your review" in shop.run(status=1)
    assert shop.calls(node="build") == []
    orders.answer(shop.repo, "1.1.1", approved=True)
    shop.tfdflow("resume")
    assert [call["item"] for call in shop.calls(node="build")] == ["a", "fix", "b"]
    assert "src/a.txt:TODO later" in shop.calls(item="fix")[0]["prompt"]
    assert shop.landed() == ["1.1.1"]
