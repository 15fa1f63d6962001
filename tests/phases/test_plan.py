"""The plan phase, on whole runs."""

from tests.workshop import plan, wide


def test_a_planner_adds_an_edge_but_never_a_cycle(workshop):
    shop = workshop(wide(2))
    shop.on(task="1.1.1", phase="plan", times=1, reply=plan(waits_for=["1.1.2"]))
    shop.on(task="1.1.2", phase="plan", times=1, reply=plan(waits_for=["1.1.1"]), hold="second")
    run = shop.start()
    shop.wait_for_output(run, "1.1.1 plan: pass")
    shop.release("second")

    shop.finish(run)
    assert shop.landed() == ["1.1.2", "1.1.1"]
    assert "already waits for this task" in shop.calls(task="1.1.2", phase="plan")[1]["prompt"]
    assert shop.calls(task="1.1.1", phase="plan")[1]["sees"] == ["1.1.2"]
