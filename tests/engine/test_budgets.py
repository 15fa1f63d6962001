"""Caps across restarts, and the stop after three parks."""

import re

from tests.workshop import plan, wide
from tfdflow.model.config import Limits
from tfdflow.model.events import Landed, Parked, Requested
from tfdflow.rules.budget import Budget

USAGE = {"usage": {"input_tokens": 900_000, "output_tokens": 100_000, "cost": 0.6}}


def test_caps_on_cost_and_tokens_hold_across_restarts_and_an_unknown_cost_is_not_zero(workshop):
    shop = workshop(limits={"max_cost": 1})
    shop.on(phase="plan", reply=plan("a", **USAGE))
    shop.on(node="design-review", reply={"verdict": "pass", "findings": [], "usage": {"cost": -5}})
    shop.on(phase="implement", reply={"summary": "Built", **USAGE})
    output = shop.run(status=1)
    assert "the cap max_cost = 1.0 is reached" in output
    assert "max_cost counts only what agents report" in output
    assert "$1.20 + 1 call unknown" in output
    assert re.search(r"Limits .* max_calls \d+", output), "the default cap is printed"

    assert "max_cost" in shop.tfdflow("resume", status=1)
    shop.configure(limits={"max_cost": 9, "max_tokens": 2_000_000})
    assert "the cap max_tokens = 2000000" in shop.tfdflow("resume", "--config", shop.config_file, status=1)
    assert len(shop.calls(kind="agent")) == 3


def test_the_cap_on_tasks_counts_a_task_whose_first_call_was_cut_off(workshop):
    shop = workshop(wide(2), limits={"max_tasks": 1})
    shop.on(phase="plan", hold="plan")
    run = shop.start()
    shop.wait_for(phase="plan")
    run.kill()
    run.wait()
    shop.release("plan")

    output = shop.tfdflow("resume", status=1)
    assert "the cap max_tasks = 1 is reached" in output and "cost unknown" in output
    assert {call["task"] for call in shop.calls(phase="plan")} == set(shop.landed()) == {"1.1.1"}


def test_only_a_landing_or_a_new_request_breaks_a_row_of_parks(tmp_path):
    budget = Budget(Limits())
    park, request = Parked(reason="Stuck"), Requested(task="1", number=1, url="", commit="", head="")
    for event in (park, park, Landed(commit=""), park, park, request, park, request, park):
        budget.observe(event)
        assert not budget.refuses_a_task()
    budget.observe(park)
    assert "3 tasks were parked in a row" in budget.refuses_a_task()


def test_a_cap_on_calls_holds_across_restarts_until_it_is_raised(workshop):
    shop = workshop(limits={"max_calls": 2})
    assert "max_calls" in shop.run(status=1)
    shop.tfdflow("resume", status=1)
    assert len(shop.calls(kind="agent")) == 2

    shop.configure(limits={"max_calls": 20, "max_tasks": 1})
    shop.tfdflow("resume", "--config", shop.config_file)
    assert "limits.max_calls: 2 -> 20" in shop.notes()
    assert shop.landed() == ["1.1.1"]
    shop.assert_no_call_repeated()


def test_three_tasks_parked_in_a_row_keep_the_rest_from_starting(workshop):
    shop = workshop(wide(5), limits={"tasks": 1})
    shop.on(phase="plan", reply="No plan")
    assert "parked in a row" in shop.run(status=1)
    assert {call["task"] for call in shop.calls(phase="plan")} == set(wide(3))
