"""Whole runs: what lands, and what is kept from landing."""

from tests.workshop import REVISE, chain, roadmap, wide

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


def test_a_roadmap_problem_blocks_only_its_task_until_it_is_mended(workshop):
    shop = workshop(wide(1) | {"1.1.2": ["1.1.9"]}, land="push")
    assert "1.1.9" in shop.run(status=1)
    assert shop.statuses() == {"1.1.1": "landed", "1.1.2": "blocked"}

    shop.git("pull", "-q")
    shop.commit({"docs/roadmap.md": shop.show("docs/roadmap.md").replace("1.1.9", "1.1.1")})
    shop.git("push", "-q")
    shop.tfdflow("resume")
    assert shop.landed() == ["1.1.1", "1.1.2"]


def test_a_change_to_the_checkout_during_a_call_is_reported(workshop):
    shop = workshop()
    shop.on(phase="implement", shell=f"echo escaped > '{shop.repo}/stray.txt'")
    shop.run()
    assert "your checkout changed (stray.txt)" in shop.notes()
