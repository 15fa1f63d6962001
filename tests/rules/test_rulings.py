"""Which of the queue's rulings use one of a node's rounds."""

import pytest

from tfdflow.model.changes import Ruling
from tfdflow.model.events import Task
from tfdflow.model.state import TaskState
from tfdflow.project.library import Library
from tfdflow.rules.rulings import verdict_for


@pytest.mark.parametrize(
    ("node", "ruling", "verdict", "rounds"),
    [
        ("gate", Ruling("green"), "pass", 0),
        ("gate", Ruling("red", "failed", "a newer base"), "revise", 1),
        ("gate", Ruling("conflict", "", "a newer base", ("NEWS",)), "revise", 0),
        ("integrate", Ruling("red", "failed", "its base"), "revise", 1),
        ("integrate", Ruling("red", "failed", "a newer base"), "revise", 0),
        ("integrate", Ruling("impossible", "its task is gone", "its base"), "fail", 0),
    ],
)
def test_a_repair_that_another_landing_forces_uses_no_round(node, ruling, verdict, rounds):
    state = TaskState(Task(id="t", title="", workflow="solo"), Library(None).workflow("solo"), base="its base")
    state.apply(ruled := verdict_for(state, node, ruling))
    assert (ruled.verdict, state.rounds[node]) == (verdict, rounds)
    assert verdict == "pass" or (ruling.words or "NEWS") in ruled.findings[0].text
