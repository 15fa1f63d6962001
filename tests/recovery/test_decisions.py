"""The operator's commands on a task, on live runs and on stopped ones."""

from pathlib import Path

from tests.recovery.test_assess import SHORT, branch
from tests.workshop import REVISE, wide


def test_decisions_reach_a_live_run(workshop):
    shop = workshop(wide(4) | {"1.2.1": ["1.1.4"]})
    shop.workflow(
        SHORT.replace("needs: [check]", "needs: [sign-off]")
        + "sign-off: {phase: review, role: operator, needs: [check], revise: build}"
    )
    shop.configure(notify=f'echo "$TFDFLOW_EVENT $TFDFLOW_TASK" >> {shop.folder}/notices', lookahead=False)
    shop.on(task="1.1.1", phase="review", reply=REVISE)
    shop.on(task="1.1.2", phase="review", times=1, reply=REVISE)
    shop.on(task="1.1.4", phase="implement", hold="never")
    run = shop.start("run", "--wait")
    shop.wait_for_output(run, "assessed as", 2)
    shop.wait_for_output(run, "waits for approval")
    shop.wait_for(task="1.1.4", phase="implement")

    assert "only a review" in shop.tfdflow("override", "1.1.1", "gate", "--why", "No time", status=2)
    shop.tfdflow("override", "1.1.1", "check", "--why", "A matter of taste")
    shop.tfdflow("retry", "1.1.2", "--from", "plan", "--note", "Use the $OLD `parser`")
    shop.tfdflow("reject", "1.1.3", "--note", "Rename it")
    shop.tfdflow("skip", "1.1.4")
    shop.wait_for_output(run, "waits for approval", 4)
    for task in wide(3):
        shop.tfdflow("approve", task)
    shop.finish(run)

    assert sorted(shop.landed()) == list(wide(3))
    assert "Use the $OLD `parser`" in shop.calls(task="1.1.2", phase="plan")[1]["prompt"]
    assert "Rename it" in shop.calls(task="1.1.3", item="fix")[0]["prompt"]
    assert shop.git("branch", "--list", "tfdflow/task/*") == "tfdflow/task/1.1.4"
    assert shop.git("show", "tfdflow/task/1.1.4:src/1.1.4/a.txt") == "1.1.4 a"
    assert not shop.calls(task="1.2.1")
    assert "A matter of taste" in shop.notes()
    assert {"parked 1.1.1", "approval 1.1.3", "ended "} <= set((shop.folder / "notices").read_text().splitlines())


def test_work_mended_by_hand_is_picked_up_and_gc_frees_only_what_has_landed(workshop):
    shop = workshop(wide(3), files={".gitignore": ".env\n"}, copy=[".env"], limits={"parked_in_a_row": 9})
    (shop.repo / ".env").write_text("MODE=test\n")
    shop.workflow(SHORT)
    shop.on(phase="implement", item="a", write={"BROKEN": ""})
    shop.run(status=1)

    first, second = (Path(shop.tfdflow("open", task).splitlines()[0]) for task in wide(2))
    assert (first / ".env").exists()
    for number, folder in enumerate((first, second)):
        (folder / "BROKEN").rename(folder / f"mended-{number}.txt")
    assert "not committed" in shop.tfdflow("adopt", "1.1.1", status=2)
    for folder in (first, second):
        shop.commit({}, at=folder)
    shop.capture("adopt", "1.1.1", at=first).check_returncode()
    assert "taken in" in shop.tfdflow("retry", "1.1.2")
    shop.tfdflow("resume", status=1)
    assert sorted(shop.landed()) == ["1.1.1", "1.1.2"]
    assert {"mended-0.txt", "mended-1.txt"} <= shop.files()
    shop.assert_only_gated_trees_landed()

    (second / "afterthought.txt").touch()
    shop.tfdflow("gc", "--days", "0")
    assert not list((shop.sidecar / "worktrees").iterdir())
    assert (first.exists(), second.exists()) == (False, True)
    assert shop.git("branch", "--list", "--format=%(refname:lstrip=4)", "tfdflow/task/*").split() == ["1.1.2", "1.1.3"]
    assert {job.parent.name for job in shop.sidecar.glob("runs/*/jobs/*/*")} == {"1.1.3"}
    assert "parked" in shop.notes()


def test_a_surviving_branch_is_never_built_over_unasked(workshop):
    shop = workshop(wide(3))
    shop.workflow(SHORT)
    for name in ("tfdflow/task/1.1.1", "roadmap-1-1-2", "tfdflow/task/1.1.3"):
        branch(shop, name, {f"old-{name[-1]}.txt": ""})
    assert "tfdflow adopt 1.1.2" in shop.run(status=1)
    assert not shop.calls(kind="agent")

    shop.tfdflow("adopt", "1.1.1", "--partial")
    undo = shop.tfdflow("discard", "1.1.2").splitlines()[0].partition("get it back: ")[2]
    shop.tfdflow("retry", "1.1.3")
    shop.tfdflow("resume")

    assert {path for path in shop.files() if path.startswith("old")} == {"old-1.txt"}
    assert sorted(shop.landed()) == list(wide(3))
    assert "Earlier work" in shop.calls(task="1.1.1", phase="implement")[0]["prompt"]
    assert not shop.git("branch", "--list", "roadmap-*")
    shop.git(*undo.split()[1:])
    for name in ("roadmap-1-1-2", "tfdflow/task/1.1.3"):
        assert f"old-{name[-1]}.txt" in shop.git("ls-tree", name)
