"""Caps across restarts, and the stop after three parks."""

import re

from tests.workshop import plan, wide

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
