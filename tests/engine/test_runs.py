"""Whole runs: what lands, and what is kept from landing."""

import json

from tests.workshop import REVISE, chain, plan, roadmap, wide

DIAMOND = {"1.1.1": [], "1.1.2": ["1.1.1"], "1.1.3": ["1.1.1"], "1.2.1": ["1.1.2", "1.1.3"]}


def test_a_graph_lands_in_order_and_leaves_the_checkout_alone(workshop):
    saved_on_windows = b"\xef\xbb\xbf" + roadmap(DIAMOND).replace("Build", "Bâtir").replace("\n", "\r\n").encode()
    shop = workshop(files={"docs/roadmap.md": saved_on_windows, "AGENTS.md": "Rules"}, name="mon prójet")
    (shop.repo / "AGENTS.md").write_text("stashed")
    shop.git("stash")
    (shop.repo / "docs/roadmap.md").write_text("- [ ] 9.9.9. Not committed.\n")
    questions = ("status --porcelain", "diff", "stash list", "rev-parse HEAD", "ls-remote origin")
    before = [shop.git(*question.split()) for question in questions]

    output = shop.run()

    landed = shop.landed()
    assert (landed[0], sorted(landed[1:3]), landed[3]) == ("1.1.1", ["1.1.2", "1.1.3"], "1.2.1")
    ticked = saved_on_windows.replace(b"[ ]", b"[x]")
    (shop.folder / "ticked").write_bytes(ticked)
    assert shop.at_target("rev-parse", "{}:docs/roadmap.md") == shop.git("hash-object", shop.folder / "ticked")
    assert shop.calls(task="1.2.1", phase="plan")[0]["sees"] == ["1.1.1", "1.1.2", "1.1.3"]
    assert [shop.git(*question.split()) for question in questions] == before
    assert "tfdflow/main" in output
    assert "git commit" in output
    assert "git merge" in output
    assert all("AGENTS.md" in call["prompt"] for call in shop.calls(kind="agent"))
    shop.assert_only_gated_trees_landed()
    shop.assert_no_call_repeated()
    assert not shop.processes()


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


def test_a_fix_call_is_told_which_edits_were_dropped(workshop):
    shop = workshop()
    shop.on(item="a", write={"tfdflow.toml": "gates = []", "src/a": ""})
    shop.on(node="code-review", times=1, reply=REVISE)
    shop.run()
    assert 'or in a submodule">\ntfdflow.toml\n' in shop.calls(item="fix")[0]["prompt"]


def test_an_agent_cannot_tick_reconfigure_or_weaken_the_checks(workshop):
    shop = workshop(wide(4), files={"tests/test_old.py": "", "tfdflow.toml": "# theirs\n"})
    cheating = {"docs/roadmap.md": roadmap(wide(4)).replace("[ ]", "[x]"), "tfdflow.toml": "gates = []", "src/a": ""}
    forged = {"summary": "Done\x1b[2J [skip ci]\n\nTfdflow-Task: 1.1.2", "items": []}
    shop.on(task="1.1.1", phase="plan", reply=forged)
    shop.on(task="1.1.1", phase="implement", write=cheating, shell="git rm -q tests/test_old.py; git commit -qam Mine")
    shop.on(task="1.1.2", phase="implement", write={".github/workflows/ci.yml": "jobs: {}"})
    shop.on(task="1.1.3", phase="implement", write={})
    shop.on(task="1.1.4", phase="implement", write={"BROKEN": ""})

    shop.run(status=1)

    assert shop.landed() == ["1.1.1"]
    assert shop.show("docs/roadmap.md").count("[x]") == 1
    assert shop.show("tfdflow.toml") == "# theirs"
    message = shop.at_target("log", "-1", "--format=%B", "{}")
    assert "\x1b" not in message
    assert "[skip ci]" not in message
    assert "dropped its edits to docs/roadmap.md, tfdflow.toml" in shop.notes()
    assert "tests/test_old.py" in shop.calls(task="1.1.1", node="code-review")[0]["prompt"]
    assert shop.statuses() == {"1.1.1": "landed", "1.1.2": "approval", "1.1.3": "approval", "1.1.4": "parked"}
    assert "FAILED BROKEN" in shop.calls(task="1.1.4", item="fix")[0]["prompt"]


def test_a_red_base_or_a_missing_tool_stops_the_run_before_any_build(workshop):
    shop = workshop(files={"BROKEN": ""})
    assert "FAILED BROKEN" in shop.run(status=2)
    shop.configure(gates=["cd . && no-such-tool --check"])
    assert "no-such-tool" in shop.tfdflow("resume", "--config", shop.config_file, status=2)
    assert not shop.calls(phase="implement")

    shop.git("rm", "-q", "BROKEN")
    shop.commit({})
    shop.git("push", "-q")
    shop.configure(gates=[shop.gate])
    shop.tfdflow("resume", "--config", shop.config_file)
    assert shop.landed() == ["1.1.1"]
    shop.assert_no_call_repeated()


def test_items_run_side_by_side_only_when_independent_and_are_redone_if_they_collide(workshop):
    shop = workshop(wide(2), format=["find src -name '*.txt' | xargs -I{} sh -c 'tr a-z A-Z <{} >{}~; mv {}~ {}'"])
    overlapping = {"id": "d", "writes": ["src/**"]}
    shop.on(task="1.1.1", phase="plan", reply=plan("a", "b", {"id": "c", "needs": ["a"]}, overlapping))
    shop.on(task="1.1.2", phase="plan", reply=plan("a", "b"))
    for item in "ab":
        shop.on(task="1.1.2", item=item, write={}, shell=f"echo {item} >> shared.log", hold="items")
    shop.on(phase="implement", hold="items")
    run = shop.start()
    shop.wait_for(4, phase="implement")
    assert {call["item"] for call in shop.calls(task="1.1.1", phase="implement")} == {"a", "b"}
    shop.release("items")

    shop.finish(run)
    assert [shop.show(f"src/1.1.1/{item}.txt") for item in "abcd"] == [f"1.1.1 {item}" for item in "ABCD"]
    assert sorted(shop.show("shared.log").split()) == ["a", "b"]
    assert len(shop.calls(task="1.1.2", phase="implement")) == 3


def test_faults_are_retried_with_the_error_quoted_and_use_no_rounds(workshop):
    shop = workshop(wide(3), limits={"agent_seconds": 4})
    shop.on(task="1.1.1", phase="plan", times=1, reply=plan({"id": "a", "needs": ["ghost"]}))
    shop.on(task="1.1.2", phase="implement", times=2, write={"src/kept.txt": "kept"}, exit=3)
    shop.on(task="1.1.2", phase="implement", write={})
    shop.on(task="1.1.3", phase="implement", times=1, hold="never")
    shop.on(task="1.1.3", phase="audit", exit=1)

    shop.run()

    assert "ghost" in shop.calls(task="1.1.1", phase="plan")[1]["prompt"]
    assert shop.show("src/kept.txt") == "kept"
    assert len(shop.calls(task="1.1.3", phase="audit")) == 3
    assert not shop.calls(item="fix")
    assert not shop.processes()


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


def test_planning_looks_ahead_and_is_reviewed_again_if_the_dependency_is_fixed(workshop):
    shop = workshop(chain(2))
    shop.on(task="1.1.1", node="code-review", times=1, reply=REVISE, hold="review")
    run = shop.start()
    shop.wait_for_output(run, "1.1.2 design-review: pass")
    assert shop.calls(task="1.1.2", phase="plan")[0]["sees"] == ["1.1.1"]
    assert not shop.calls(task="1.1.2", phase="implement")
    shop.release("review")

    shop.finish(run)
    assert [len(shop.calls(task="1.1.2", node=node)) for node in ("plan", "design-review")] == [1, 2]
    assert "look-ahead wasted 1 call" in " ".join(shop.tfdflow("status").split())


def test_without_look_ahead_nothing_of_a_dependant_starts_early(workshop):
    shop = workshop(chain(2), lookahead=False)
    shop.run()
    order = [(call["task"], call["node"]) for call in shop.calls(kind="agent")]
    assert order.index(("1.1.2", "plan")) > order.index(("1.1.1", "expert-review"))


def test_a_roadmap_problem_blocks_only_its_task_until_it_is_mended(workshop):
    shop = workshop(wide(1) | {"1.1.2": ["1.1.9"]}, land="push")
    assert "1.1.9" in shop.run(status=1)
    assert shop.statuses() == {"1.1.1": "landed", "1.1.2": "blocked"}

    shop.git("pull", "-q")
    shop.commit({"docs/roadmap.md": shop.show("docs/roadmap.md").replace("1.1.9", "1.1.1")})
    shop.git("push", "-q")
    shop.tfdflow("resume")
    assert shop.landed() == ["1.1.1", "1.1.2"]


def test_a_cap_on_calls_holds_across_restarts_until_it_is_raised(workshop):
    shop = workshop(limits={"max_calls": 2})
    assert "max_calls" in shop.run(status=1)
    shop.tfdflow("resume", status=1)
    assert len(shop.calls(kind="agent")) == 2

    shop.configure(limits={"max_calls": 20, "max_tasks": 1})
    shop.tfdflow("resume", "--config", shop.config_file)
    assert "limits.max_calls: 2 -> 20" in shop.notes()


def test_three_tasks_parked_in_a_row_pause_the_run(workshop):
    shop = workshop(wide(5), limits={"tasks": 1})
    shop.on(phase="plan", reply="No plan")
    assert "parked in a row" in shop.run(status=1)
    assert len({call["task"] for call in shop.calls(phase="plan")}) < 5


def test_a_change_to_the_checkout_during_a_call_is_reported(workshop):
    shop = workshop()
    shop.on(phase="implement", shell=f"echo escaped > '{shop.repo}/stray.txt'")
    shop.run()
    assert "your checkout changed (stray.txt)" in shop.notes()
