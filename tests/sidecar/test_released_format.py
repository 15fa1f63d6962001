"""Sidecars that tfdflow 0.1.0 left unfinished are taken to their end. released/remake.py says what is in each."""

import json
import shutil
from collections import Counter
from pathlib import Path

import pytest

from tests.sidecar.released import snapshot
from tests.sidecar.released.remake import install_stand_in

SNAPSHOTS = Path(__file__).with_name("released")
REVIEWS_AND_AUDIT = {"code-review": 1, "expert-review": 1, "audit": 1}


@pytest.fixture
def released(workshop):
    """Makes a workshop from a snapshot. Its `calls` are only those made since."""

    def make(name):
        shop = workshop(remote=False)
        shutil.rmtree(shop.repo)
        snapshot.unpack(SNAPSHOTS / name, shop)
        install_stand_in(shop)
        shop.first = shop.git("rev-parse", "main")
        shop.green_before = json.loads((SNAPSHOTS / name / "green-trees.json").read_text())
        return shop

    return make


def calls(shop, task):
    return Counter(f"{call['node']} {call['item']}".strip() for call in shop.calls(kind="agent", task=task))


def assessment(shop, task):
    [found] = [each for each in shop.ask("assess", "--no-agent", "--no-gates")["branches"] if each["task"] == task]
    return found["classification"], found["reason"]


def test_a_run_with_a_landed_task_a_parked_one_and_an_interrupted_builder_is_finished(released):
    shop = released("power_cut")
    landed_before = shop.git("rev-parse", "tfdflow/main")
    assert shop.ask("status")["state"] == "dead"
    assert shop.statuses() == {"1.1.1": "landed", "1.1.2": "parked", "1.1.3": "working", "1.1.4": "waiting"}

    shop.tfdflow("resume", status=1)
    assert shop.landed() == ["1.1.1", "1.1.3"]
    assert [shop.show(f"src/1.1.3/{name}.txt") for name in ("a", "draft", "b")] == ["edited", "half done", "1.1.3 b"]
    assert "carry on" in shop.calls(item="b")[0]["prompt"]
    assert {call["task"] for call in shop.calls(kind="agent")} == {"1.1.3"}

    shop.tfdflow("retry", "1.1.2")
    shop.tfdflow("resume")
    assert shop.landed() == ["1.1.1", "1.1.3", "1.1.2", "1.1.4"]
    assert shop.git("rev-parse", "tfdflow/main~3") == landed_before
    assert (shop.show("docs/roadmap.md").count("[x]"), shop.show("src/1.1.2/a.txt")) == (4, "1.1.2 a")
    assert {call["task"] for call in shop.calls(kind="agent")} == {"1.1.2", "1.1.3", "1.1.4"}
    assert calls(shop, "1.1.2") == {"build fix": 1, **REVIEWS_AND_AUDIT}
    assert "The wrong approach" in shop.calls(item="fix")[0]["prompt"]
    assert calls(shop, "1.1.3") == {"build b": 1, **REVIEWS_AND_AUDIT}
    assert calls(shop, "1.1.4") == {"plan": 1, "design-review": 1, "build a": 1, **REVIEWS_AND_AUDIT}
    assert shop.ask("status")["state"] == "finished"
    assert not list(shop.sidecar.glob("worktrees/*.lease"))
    shop.assert_only_gated_trees_landed(green_before=shop.green_before)


def test_a_team_stopped_between_two_turns_at_a_fix_goes_on_and_an_assessment_is_not_asked_for_again(released):
    shop = released("team")
    shop.on(task="1.1.1", item="fix", write={"src/ui/code.txt": "ui, mended\n"})
    assert shop.ask("status")["state"] == "stopped"
    assert assessment(shop, "1.1.2") == ("adopt-partial", "The draft is worth keeping")

    shop.tfdflow("resume", status=1)
    assert [(call["args"], call["node"], call["item"]) for call in shop.calls(kind="agent")] == [
        (["frontend"], "build", "fix"),
        (["reviewer"], "review", ""),
    ]
    assert "Not good enough" in shop.calls(item="fix")[0]["prompt"]
    assert [shop.show(f"src/{name}/code.txt") for name in ("api", "ui")] == ["api, mended", "ui, mended"]
    [receipt] = [shop.show(path) for path in shop.files() if "/receipts/" in path]
    assert all(words in receipt for words in ("handoff api by backend", "handoff ui by frontend", "Verdict: pass"))
    [decision] = [each for each in shop.ask("notes")["decisions"] if each["task"]]
    assert (decision["kind"], decision["task"]) == ("parked", "1.1.2")
    assert decision["assessment"] == {"classification": "adopt-partial", "reason": "The draft is worth keeping"}
    assert shop.notes().count("assessed as") == 1

    shop.tfdflow("retry", "1.1.2")
    shop.tfdflow("resume")
    assert shop.landed() == ["1.1.1", "record_1.1.1", "1.1.2"]
    assert (shop.show("src/1.1.2/draft.txt"), shop.show("docs/roadmap.md").count("[x]")) == ("half done", 2)
    assert calls(shop, "1.1.2") == {"build a": 1, "review": 1}
    assert len(shop.calls(kind="agent")) == 4
    assert shop.ask("status")["state"] == "finished"
    shop.assert_only_gated_trees_landed(green_before=shop.green_before)
