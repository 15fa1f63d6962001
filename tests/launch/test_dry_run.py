"""What `run --dry-run` says and forecasts."""

import json

from tests.workshop import REVISE, chain, plan


def test_a_dry_run_says_what_would_move_and_writes_nothing(workshop):
    shop = workshop(chain(2), land="push")
    shop.commit({"local.txt": ""})
    output = shop.run("--dry-run")
    assert "origin/main" in output
    assert "1 commit that the run will not see. To include them: git push origin main" in output
    assert not shop.sidecar.exists()
    assert not shop.calls()
    assert "tfdflow run --task 1.1.2 --task 1.1.1" in shop.run("--task", "1.1.2", "--dry-run", status=2)


def test_a_dry_run_forecasts_no_call_for_tasks_that_the_roadmap_keeps_from_running(workshop):
    shop = workshop({"1.1.1": ["1.1.2"], "1.1.2": ["1.1.1"], "1.1.3": ["1.1.2"], "1.1.4": []})
    output = shop.run("--dry-run")
    assert "3 cannot run until the roadmap is mended" in output
    assert "about 8 agent calls" in output


def test_a_dry_run_forecasts_from_the_tasks_that_have_landed(workshop):
    shop = workshop(chain(3))
    shop.on(phase="plan", reply=plan("only"))
    shop.on(node="code-review", times=1, reply=REVISE)
    assert json.loads(shop.run("--dry-run", "--json"))["forecast"] == {"calls": 3 * 8, "seconds": None}

    shop.run("--task", "1.1.1")

    forecast = json.loads(shop.run("--dry-run", "--json"))["forecast"]
    assert forecast["calls"] == 2 * len(shop.calls(kind="agent")) == 2 * 9
    assert forecast["seconds"] > 0


def test_a_dry_run_forecasts_no_call_for_a_node_that_past_tasks_had_no_use_for(workshop):
    shop = workshop(chain(2))
    shop.workflow("""
        scope: {phase: plan, role: scoper, reply: brief}
        research: {phase: plan, role: researcher, reply: brief, each: topic, needs: [scope]}
        build: {phase: implement, role: engineer, needs: [research]}
        gate: {phase: gate, needs: [build], revise: build}
        integrate: {phase: integrate, needs: [gate], revise: build}
    """)
    shop.on(node="scope", reply={"summary": "Nothing to look into", "topics": []})
    shop.run("--task", "1.1.1")
    assert json.loads(shop.run("--dry-run", "--json"))["forecast"]["calls"] == len(shop.calls(kind="agent")) == 2


def test_a_dry_run_for_workers_says_what_is_pushed_and_refuses_a_label_that_routes_nothing(workshop):
    shop = workshop(executor={"temporal": "127.0.0.1:1", "labels": {"gates": "big"}})
    assert "unreviewed commits are pushed to origin" in " ".join(shop.run("--dry-run").split())
    shop.configure(executor={"labels": {"gate": "big"}})
    assert "did you mean 'gates'" in shop.run("--dry-run", status=2)
