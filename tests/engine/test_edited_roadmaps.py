"""A roadmap that is renumbered or reworded under a run."""

import re

from tests.workshop import SOLO, plan

ROADMAP = "docs/roadmap.md"
BEFORE = "- [ ] 1.1.1. Add a cache.\n- [ ] 1.1.2. Add search.\n- [ ] 1.1.3. Add export.\n- [ ] 1.1.4. Add a menu.\n"
AFTER = (
    "- [ ] 1.1.1. Encrypt passwords. Requires 1.1.2.\n- [ ] 1.1.2. Add a cache.\n- [ ] 1.1.3. Add fuzzy search.\n"
    "- [ ] 1.1.4. ~~Add export.~~\n"
)


def built(shop, phase="implement"):
    return sorted(re.search(r'"task">\n- \[ \] \S+ ([\w ]+)', call["prompt"])[1] for call in shop.calls(phase=phase))


def test_during_a_run_a_moved_task_is_followed_and_a_reworded_one_planned_again(workshop):
    shop = workshop(files={ROADMAP: BEFORE}, land="push")
    shop.on(phase="implement", times=4, hold="builds")
    shop.on(phase="implement", write={}, shell="mkdir -p new; touch new/$TFDFLOW_TASK")
    run = shop.start()
    shop.wait_for(4, phase="implement")
    shop.commit({ROADMAP: AFTER})
    shop.git("push", "-q")
    shop.release("builds")
    shop.finish(run)

    assert shop.show(ROADMAP) == AFTER.replace("[ ]", "[x]", 3).strip()
    assert sorted(shop.landed()) == ["1.1.1", "1.1.2", "1.1.3"]
    first = ["Add a cache", "Add a menu", "Add export", "Add search"]
    assert built(shop) == built(shop, "plan") == sorted([*first, "Add fuzzy search", "Encrypt passwords"])
    [again] = [call for call in shop.calls(phase="plan") if "fuzzy" in call["prompt"]]
    assert "-- [ ] 1.1.2. Add search.\n+- [ ] 1.1.3. Add fuzzy search." in again["prompt"]
    assert not any(path.startswith(("src/1.1.3", "src/1.1.4")) for path in shop.files())
    assert (shop.statuses()["1.1.3"], shop.statuses()["1.1.1-new"]) == ("skipped", "landed")


def parked_and_renumbered(workshop):
    shop = workshop(files={ROADMAP: "- [ ] 1.1.1. Add a cache.\n"}, remote=False)
    shop.on(node="code-review", times=1, reply={"verdict": "fail"})
    shop.run(status=1)
    shop.commit({ROADMAP: "- [ ] 1.1.1. Encrypt passwords.\n- [ ] 1.1.2. Add a cache.\n"})
    return shop


def test_a_parked_task_that_has_moved_stays_with_its_run_and_its_old_number_is_free(workshop):
    shop = parked_and_renumbered(workshop)
    shop.run(status=1)
    assert shop.show(ROADMAP) == "- [x] 1.1.1. Encrypt passwords.\n- [ ] 1.1.2. Add a cache."
    shop.tfdflow("override", "1.1.1", "code-review", "--why", "It is fine")
    shop.tfdflow("resume")
    assert (shop.landed(), built(shop)) == (["1.1.1", "1.1.2"], ["Add a cache", "Encrypt passwords"])


def test_a_surviving_branch_is_adopted_for_the_task_that_it_was_built_for(workshop):
    shop = parked_and_renumbered(workshop)
    shop.tfdflow("skip", "1.1.1")
    shop.tfdflow("adopt", "1.1.1", "--config", shop.config_file)
    shop.tfdflow("resume")
    assert shop.show(ROADMAP) == "- [ ] 1.1.1. Encrypt passwords.\n- [x] 1.1.2. Add a cache."


def test_a_task_that_is_reworded_after_it_landed_is_built_further_with_the_difference(workshop):
    shop = workshop(files={ROADMAP: "- [ ] 1.1.1. Add a cache.\n"}, remote=False)
    shop.workflow(SOLO)
    shop.on(phase="implement", times=1, write={"first": ""})
    shop.run()
    shop.commit({ROADMAP: "- [ ] 1.1.1. Add a cache.\n  - Entries expire.\n"})
    assert "has changed since it landed" in shop.run()
    assert "+  - Entries expire." in shop.calls(phase="implement")[1]["prompt"]
    assert ("first" in shop.files(), "[x]" in shop.show(ROADMAP)) == (True, True)


def test_what_is_left_out_is_said_before_the_run_and_cannot_be_asked_for(workshop):
    shop = workshop(files={ROADMAP: AFTER + "- [ ] 1.1.5. Sell data. Blocked by legal sign-off.\n"}, remote=False)
    said = shop.run("--dry-run")
    assert "1.1.4 is left out: it is struck out" in said and "it is blocked by legal sign-off" in said
    assert "Left out (2)" in shop.tfdflow("roadmap", ROADMAP)
    assert "1.1.4 is left out" in shop.run("--task", "1.1.4", status=2)


def test_an_optional_task_is_taken_as_soon_as_another_turns_out_to_need_it(workshop):
    shop = workshop(files={ROADMAP: "- [ ] 1.1.1. Add search.\n- [ ]* 1.1.2. Add an index.\n"}, remote=False)
    shop.on(phase="plan", task="1.1.1", times=1, reply=plan(waits_for=["1.1.2"]))
    shop.run()
    assert shop.landed() == ["1.1.2", "1.1.1"]
