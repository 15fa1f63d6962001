import json
import subprocess
import sys

import pytest

from tests.workshop import chain, plan, wide


def small_run(workshop, land):
    shop = workshop(chain(2), land=land)
    shop.on(task="1.1.1", phase="plan", reply=plan("a", "b"))
    shop.on(task="1.1.2", item="a", write={"src/1.1.2/BROKEN": ""})
    shop.on(task="1.1.2", item="fix", write={"src/1.1.2/mended": ""}, shell="rm -f src/1.1.2/BROKEN")
    return shop


@pytest.mark.sweep
@pytest.mark.parametrize(("land", "seed", "power_cuts"), [("push", 1, 0), ("branch", 2, 0.3)])
def test_a_crash_at_every_journal_write_and_ref_update_reaches_the_same_tree(workshop, land, seed, power_cuts):
    calm, shop = small_run(workshop, land), small_run(workshop, land)
    calm.run()
    script = __file__.replace("engine/test_crashes.py", "crashing.py")
    arguments = [sys.executable, script, str(seed), str(power_cuts), shop.config_file]
    done = subprocess.run(arguments, cwd=shop.repo, env=shop.env, capture_output=True, text=True, timeout=280)

    assert done.returncode == 0, done.stderr[-3000:]
    assert "Traceback" not in done.stderr
    points = json.loads(done.stdout)
    moves = "git push" if land == "push" else "git update-ref"
    for kind in ("JobStarted", "JobFinished", "GateStarted", "GateFinished", "Landing", "Landed", moves):
        assert any(point.startswith(f"before {kind}") for point in points), kind
        assert any(point.startswith(f"after {kind}") for point in points), kind
    assert shop.at_target("rev-parse", "{}^{tree}") == calm.at_target("rev-parse", "{}^{tree}")
    assert shop.landed() == ["1.1.1", "1.1.2"]
    shop.assert_only_gated_trees_landed()
    if not power_cuts:
        shop.assert_no_call_repeated()
    assert not list(shop.sidecar.glob("worktrees/*.lease"))


def test_jobs_outlive_a_killed_coordinator_and_resume_collects_them(workshop):
    shop = workshop(wide(2))
    shop.on(phase="implement", hold="build")
    coordinator = shop.start()
    shop.wait_for(2, phase="implement")
    coordinator.kill()
    coordinator.wait()

    assert shop.ask("status")["state"] == "dead"
    assert "tfdflow resume" in shop.run(status=1)
    resumed = shop.start("resume")
    shop.release("build")
    shop.finish(resumed)
    assert sorted(shop.landed()) == ["1.1.1", "1.1.2"]
    shop.assert_no_call_repeated()
    assert "no unfinished run" in shop.tfdflow("resume")


def test_after_a_power_cut_a_builder_carries_on_from_its_uncommitted_edits(workshop):
    shop = workshop()
    shop.on(phase="implement", times=1, write={"src/draft.txt": "half done"}, hold="never")
    shop.start()
    shop.wait_for(phase="implement")
    shop.power_cut()
    for worktree in shop.sidecar.glob("clone.git/worktrees/*"):
        (worktree / "index.lock").touch()

    shop.tfdflow("resume")
    assert shop.show("src/draft.txt") == "half done"
    assert "carry on" in shop.calls(phase="implement")[1]["prompt"]
    assert len(shop.calls(phase="plan")) == 1


def test_two_runs_share_a_graph_and_build_each_task_once(workshop):
    graph = wide(4) | {"1.2.1": ["1.1.1", "1.1.4"]}
    shop = workshop(graph, land="push", limits={"tasks": 2})
    shop.on(phase="plan", hold="both")
    runs = [shop.start(), shop.start()]
    shop.wait_for(4, phase="plan")
    shop.release("both")

    for run in runs:
        shop.finish(run)
    assert sorted(shop.landed()) == sorted(graph)
    shop.assert_no_call_repeated()
    shop.assert_only_gated_trees_landed()


def test_a_provider_limit_holds_across_a_restart(workshop):
    shop = workshop(wide(2))
    shop.configure(agents={"other": shop.config["agents"]["stand-in"]}, roles={"planner": "other"})
    shop.on(phase="implement", times=1, reply={"retry_after": 3600}, exit=75)
    shop.on(task="1.1.2", phase="plan", hold="plan")
    first = shop.start()
    shop.wait_for(task="1.1.2", phase="plan")
    shop.wait_for_output(first, "stand-in is paused")
    first.kill()
    first.wait()
    before = shop.calls(kind="agent")

    second = shop.start("resume")
    shop.release("plan")
    shop.wait_for_output(second, "1.1.2 plan: pass")  # so it has had the chance to start both tasks' next calls
    shop.tfdflow("stop")
    shop.finish(second, 130)
    assert shop.calls(kind="agent") == before
