"""The landing queue, on whole runs. Gates and reviews are held and released to fix the order."""

import random

import pytest

from tests.workshop import SOLO, plan, wide

SETTLE = "grep -v '^[<=>]\\{7\\}' NEWS > NEWS.new; mv NEWS.new NEWS"


def test_tasks_that_wait_for_the_gate_share_one_run_and_land_from_the_cache(workshop):
    shop = workshop(wide(4), land="push")
    shop.on(node="build", task="1.1.1")
    shop.on(node="build", hold="builds")
    shop.on(node="code-review", hold="reviews")
    shop.on(kind="gate", times=1)
    shop.on(kind="gate", times=1, hold="first")
    run = shop.start()
    shop.wait_for(2, kind="gate")
    shop.release("builds")
    shop.wait_for_output(run, "build a: pass", 4)
    shop.release("first")
    shop.wait_for(4, node="code-review")
    shop.on(kind="gate", hold="never")  # from here on, only a tree that has passed already can land
    shop.release("reviews")

    shop.finish(run)
    assert sorted(shop.landed()) == list(wide(4))
    assert len(shop.calls(kind="gate", tree=shop.at_target("rev-parse", "{}^{tree}"))) == 1
    stacked = [sum(path.startswith("src/") for path in call["files"]) for call in shop.calls(kind="gate")]
    assert stacked[:2] == [0, 1]
    assert 4 in stacked[2:4]
    shop.assert_only_gated_trees_landed()


def test_tasks_that_append_to_one_changelog_land_with_one_fix_each(workshop):
    shop = workshop(wide(3), files={"NEWS": "news\n"})
    shop.workflow(SOLO)
    shop.on(item="work", shell="echo $TFDFLOW_TASK >> NEWS", hold="builds")
    shop.on(item="fix", times=1)  # leaves the markers in
    shop.on(item="fix", shell=SETTLE)
    run = shop.start()
    shop.wait_for(3, item="work")
    shop.release("builds")

    shop.finish(run)
    assert sorted(shop.show("NEWS").split()) == [*wide(3), "news"]
    fixes = shop.calls(item="fix")
    assert len(fixes) == 2 + 1
    assert "conflict markers remain in NEWS" in fixes[1]["prompt"]
    shop.assert_only_gated_trees_landed()


def test_a_flaky_gate_is_reported_and_costs_no_fix_call(workshop):
    shop = workshop()
    shop.on(kind="gate", times=1)
    shop.on(kind="gate", times=1, exit=1)
    shop.run()
    assert not shop.calls(item="fix")
    assert "flaky" in shop.notes()


def test_a_base_that_someone_else_moves_is_kept_and_when_red_blames_no_task(workshop):
    shop = workshop(land="push")
    shop.on(node="code-review", hold="review")
    run = shop.start()
    shop.wait_for(node="code-review")
    theirs = [shop.commit({"BROKEN": "", "theirs.txt": ""})]
    shop.git("push", "-q")
    shop.release("review")
    assert "no task is to blame" in shop.finish(run, 2)

    (shop.repo / "BROKEN").unlink()
    theirs.append(shop.commit({}))
    shop.git("push", "-q")
    shop.tfdflow("resume")
    assert {"theirs.txt", "src/1.1.1/a.txt"} <= shop.files()
    assert not shop.calls(item="fix")
    shop.assert_no_call_repeated()
    shop.assert_only_gated_trees_landed(foreign=theirs)


def test_a_spare_slot_checks_unfinished_work_and_the_next_builder_hears_of_it(workshop):
    shop = workshop()
    shop.on(phase="plan", reply=plan("a", {"id": "b", "needs": ["a"]}, {"id": "c", "needs": ["b"]}))
    shop.on(item="a", write={"BROKEN": ""})
    shop.on(item="b", hold="b")
    shop.on(item="c", shell="rm BROKEN")
    run = shop.start()
    shop.wait_for_journal('"result":"red"')
    shop.release("b")

    shop.finish(run)
    assert "FAILED BROKEN" in shop.calls(item="c")[0]["prompt"]
    assert not shop.calls(item="fix")


@pytest.mark.parametrize("seed", [3, *(pytest.param(seed, marks=pytest.mark.sweep) for seed in (0, 1, 2))])
def test_any_mix_of_faults_lands_exactly_the_sound_tasks_on_gated_trees(workshop, seed):
    chance = random.Random(seed)
    tasks = list(wide(7))
    graph = {
        task: chance.sample(tasks[:place], min(place, chance.choice([0, 0, 1]))) for place, task in enumerate(tasks)
    }
    limits = {"gates": chance.randint(1, 3), "tasks": chance.randint(2, 7), "parked_in_a_row": 9}
    shop = workshop(graph, land=chance.choice(["push", "branch"]), files={"NEWS": "news\n"}, limits=limits)
    shop.workflow(SOLO.replace("rounds: 1", "rounds: 3"))
    kinds = {task: chance.choice(["sound", "sound", "CLASH", "CLASH", "news", "news", "BROKEN"]) for task in tasks}
    for task, kind in kinds.items():
        shell = "echo $TFDFLOW_TASK >> NEWS" if kind == "news" else ""
        shop.on(task=task, item="work", write={f"src/{task}/{kind}": ""}, shell=shell)
        shop.on(task=task, item="fix", shell=f"rm -f src/{task}/CLASH; {SETTLE}")
    sound = []
    for task in tasks:
        if kinds[task] != "BROKEN" and set(graph[task]) <= set(sound):
            sound.append(task)

    shop.run(status=int(sound != tasks))

    landed = shop.landed()
    assert sorted(landed) == sound
    assert all(landed.index(need) < landed.index(task) for task in landed for need in graph[task])
    assert sorted(shop.show("NEWS").split()) == [*(task for task in sound if kinds[task] == "news"), "news"]
    assert not any(shop.calls(task=task, item="fix") for task in tasks if kinds[task] == "sound")
    shop.assert_only_gated_trees_landed()
