"""Proposals, their triage, and the work that it adds."""

import json
import sys

import pytest

from tests.workshop import wide

ROADMAP = """# Roadmap

## 1. Start

### 1.1. First

- [ ] 1.1.1. Build one.
- [ ] 1.1.2. Build two.

### 1.2. Second

- [x] 1.2.1. Built before.
"""
LIGHT = """
    build: {phase: implement, role: engineer}
    gate: {phase: gate, needs: [build]}
    integrate: {phase: integrate, needs: [gate]}
    audit: {phase: audit, role: auditor, needs: [integrate]}
"""
# Proposals are known by keys that the host makes, so this triager reads them from its prompt.
TRIAGER = """
import json, re, sys
prompt, rules = sys.stdin.read(), json.loads(sys.argv[1])
rules = rules[-1 if "was not accepted" in prompt else 0]
found = re.findall(r"(?m)^Proposal (\\w+), .*\\): (.*)", prompt)
open(sys.argv[2], "a").write(json.dumps(sorted(title for _, title in found)) + "\\n")
task = {"action": "task", "place": "1.1"}
print(json.dumps({"decisions": [{"proposal": k, "title": title, **rules.get(title, task)} for k, title in found]}))
"""


def triages(shop, *rules):
    """Gives a function that returns the titles which each call was given."""
    log = shop.folder / "triaged.jsonl"
    command = [sys.executable, "-S", "-c", TRIAGER, json.dumps(rules or [{}]), str(log)]
    shop.configure(agents={"triager": {"command": command}}, roles={"triager": "triager"})
    return lambda: [json.loads(line) for line in log.read_text().splitlines()]


def audit(*titles):
    return {"summary": "Looked", "proposals": [{"title": title, "text": "See the code"} for title in titles]}


def test_a_settled_step_is_triaged_once_and_an_addendum_is_neither_planned_nor_audited(workshop):
    shop = workshop(files={"docs/roadmap.md": ROADMAP})
    shop.on(task="1.1.1", phase="audit", reply=audit("Mend the typo", "Add a cache", "Rewrite it"))
    shop.on(task="1.1.2", phase="audit", reply=audit("mend a typo!"), hold="first")
    shop.on(task="1.1.2", node="expert-review", reply={"verdict": "pass", "proposals": [{"title": "Log more"}]})
    rules = {
        "Mend the typo": {"action": "addendum", "place": "1.1.1"},
        "Add a cache": {"action": "task", "place": "1.2", "requires": ["1.1.2"], "details": ["- [x] 9.9.9. Fake."]},
        "Rewrite it": {"action": "drop", "reason": "Not worth it"},
    }
    asked = triages(shop, rules | {"Log more": {"action": "task", "place": "7.7"}}, rules)
    run = shop.start()
    shop.wait_for_journal("Rewrite it")
    shop.release("first")
    shop.finish(run)

    assert asked() == [["Add a cache", "Log more", "Mend the typo", "Rewrite it"]] * 2  # 7.7 is no step
    landed = shop.landed()
    assert (landed[2], set(landed[3:])) == ("triage_1", {"1.1.1.1", "1.1.3", "1.2.2"})
    text = shop.show("docs/roadmap.md")
    assert "- [x] 1.1.1. Build one.\n  - [x] 1.1.1.1. Mend the typo" in text
    assert "- [x] 1.2.2. Add a cache\n  - Requires 1.1.2.\n  - \\- [x] 9.9.9. Fake." in text
    assert [call["node"] for call in shop.calls(task="1.1.1.1", kind="agent")] == ["build", "code-review"]
    assert shop.calls(task="1.2.2", phase="audit")
    assert "proposal 'Rewrite it' -> dropped: Not worth it" in shop.notes()
    shop.assert_only_gated_trees_landed()


def test_an_auditor_that_never_stops_proposing_meets_the_cap_and_the_rest_wait(workshop):
    shop = workshop(limits={"growth": 3})
    shop.workflow(LIGHT)
    for number in range(1, 9):
        shop.on(phase="audit", task=f"1.1.{number}", reply=audit(f"Idea {number}a", f"Idea {number}b"))
    triages(shop)
    shop.run()
    assert sorted(task for task in shop.landed() if "triage" not in task) == list(wide(4))
    assert "[ ]" not in shop.show("docs/roadmap.md")
    assert "may gain only 3 tasks" in shop.notes()
    left = [each["reason"] for each in shop.ask("notes")["decisions"]]
    assert len(left) == 4 * 2 - 3

    shop.run("--goal", left[0], "--workflow", "solo")
    assert [each["reason"] for each in shop.ask("notes")["decisions"]] == left[1:]


def test_proposals_survive_a_power_cut_and_show_in_the_notes(workshop):
    shop = workshop(wide(2))
    shop.workflow(LIGHT)
    shop.on(task="1.1.1", phase="audit", reply=audit("Add a cache"))
    shop.on(task="1.1.2", phase="implement", times=1, hold="never")
    asked = triages(shop, {"Add a cache": {"action": "drop", "reason": "It is quick"}})
    run = shop.start()
    shop.wait_for(task="1.1.2")
    shop.wait_for_output(run, "audit: pass")
    shop.power_cut()
    assert "Proposal from 1.1.1: Add a cache" in shop.tfdflow("notes")
    shop.tfdflow("resume")
    assert asked() == [["Add a cache"]]
    assert sorted(shop.landed()) == ["1.1.1", "1.1.2"]  # a triage that adds nothing lands nothing
    assert "dropped: It is quick" in shop.notes()


@pytest.mark.parametrize("chosen", [False, True])
def test_a_users_workflow_called_triage_is_never_run_for_the_host(workshop, chosen):
    own = "extends: roadmap\nnodes: {expert-review: null, integrate: {needs: [code-review]}}\n"
    shop = workshop(files={".tfdflow/workflows/triage.yaml": own}, remote=False)
    shop.on(phase="audit", reply={"summary": "", "proposals": [{"title": "Add more"}]})
    shop.on(phase="triage", reply={"decisions": []})
    options = ["--workflow", "triage"] if chosen else []
    shop.run(*options, status=1)
    assert shop.landed() == ["1.1.1"]
    assert {call["role"] for call in shop.calls(task="triage_1")} == {"triager"}
    assert bool(shop.calls(node="expert-review")) != chosen
