"""The built-in workflows, each from its command to its end."""

import json

import tomlkit

from tests.workshop import REVISE, plan, roadmap, wide

SPECIALISTS = {"security", "devil-advocate", "accessibility", "performance", "user-perspective"}


def refusal(text):
    return {"verdict": "revise", "findings": [{"severity": "major", "text": text}]}


def nodes(shop):
    return [call["node"] for call in shop.calls(kind="agent")]


def prompt(shop, node, number=-1, **match):
    return shop.calls(node=node, **match)[number]["prompt"]


def command(shop, *args, status=0):
    return shop.tfdflow(*args, "--config", shop.config_file, status=status)


def test_standard_goes_on_only_when_both_keys_and_every_specialist_pass(workshop):
    shop = workshop(plans="docs/execplans/")
    topics = [{"id": "tokens", "title": "How are tokens kept?"}, {"id": "routes", "title": "Which routes exist?"}]
    shop.on(node="scope", times=1, reply={"summary": "Sized", "asks": ["desing"]})
    shop.on(node="scope", reply={"summary": "Sized", "topics": topics, "asks": ["design", "performance"]})
    for topic in ("tokens", "routes"):
        shop.on(node="research", item=topic, hold="research", reply={"summary": f"Facts on {topic}"})
    shop.on(node="design", reply={"summary": "One middleware"})
    shop.on(node="lint-contract", reply={"summary": "It belongs in Service"})
    shop.on(node="plan", reply=plan("a", acceptance=["A bad token gets 401"]))
    shop.on(node="product-review", times=1, reply=refusal("Nobody can log out"))
    shop.on(node="build", item="a", write={"src/auth.py": "check = 1\n"})
    shop.on(node="security", times=1, reply=refusal("The token is not verified"))
    shop.on(node="performance", reply={"verdict": "pass", "findings": [{"severity": "minor", "text": "A slow loop"}]})
    shop.on(kind="gate", shell="echo 12 tests passed")

    run = shop.start("run", "--goal", "Add JWT auth $(touch owned)")
    shop.wait_for(2, node="research")  # both are under way at once
    shop.release("research")
    shop.finish(run)

    called = nodes(shop)
    assert "'desing' is not on offer" in prompt(shop, "scope")
    inputs = ("Facts on tokens", "Facts on routes", "One middleware", "It belongs in Service", "Nobody can log out")
    assert all(text in prompt(shop, "plan") for text in inputs)
    before_building = called[: called.index("build")]
    assert [before_building.count(name) for name in ("plan", "design-review", "product-review")] == [2, 2, 2]
    assert all(text in prompt(shop, "delivery") for text in ("A bad token gets 401", "12 tests passed"))
    assert SPECIALISTS.intersection(called) == {"security", "performance"}  # one by its path, and one asked for
    assert "The token is not verified" in prompt(shop, "build", item="fix")
    assert (called.count("security"), called.count("final-review")) == (2, 1)
    assert "A slow loop" in prompt(shop, "final-review")
    (task,) = shop.landed()
    assert shop.files() == {"docs/roadmap.md", "src/auth.py", f"src/{task}/fix.txt", f"docs/execplans/{task}.md"}
    assert "A bad token gets 401" in shop.show(f"docs/execplans/{task}.md")
    assert shop.show("docs/roadmap.md") == roadmap(wide(1)).strip()
    shop.assert_only_gated_trees_landed()


def test_a_plan_key_that_refuses_outright_lets_nothing_be_built(workshop):
    shop = workshop()
    shop.on(node="product-review", reply=REVISE | {"verdict": "fail"})
    assert "product-review refused" in shop.run("--goal", "Add a thing", status=1)
    assert set(nodes(shop)) == {"scope", "lint-contract", "plan", "design-review", "product-review"}
    assert shop.landed() == []


def test_pre_release_asks_every_specialist_at_once_and_one_refusal_blocks(workshop):
    shop = workshop()
    for name in SPECIALISTS:
        verdict = "fail" if name == "accessibility" else "pass"
        shop.on(node=name, hold="all", reply={"verdict": verdict}, shell=f"git rev-parse HEAD >> {shop.folder}/seen")
    run = shop.start("run", "--goal", "Prepare the release", "--workflow", "pre-release")
    for name in SPECIALISTS:
        shop.wait_for(node=name)
    shop.release("all")
    assert "accessibility refused" in shop.finish(run, 1)
    assert len(set((shop.folder / "seen").read_text().split())) == 1
    assert "final-review" not in nodes(shop)
    assert shop.landed() == []


def test_a_goal_needs_no_roadmap_and_no_project_config(workshop):
    shop = workshop(remote=False, files={"Makefile": "test:\n\t! find . -name BROKEN | grep .\n"})
    shop.git("rm", "-q", "docs/roadmap.md")
    shop.commit({})
    users = shop.folder / ".config/tfdflow/config.toml"
    users.parent.mkdir(parents=True)
    users.write_text(tomlkit.dumps({"agents": shop.config["agents"]}))
    shop.on(item="work", write={"BROKEN": "", "hello.txt": "Hello\n"})
    shop.on(item="fix", write={}, shell="rm BROKEN")
    done = shop.capture("run", "--goal", "Say hello", "--workflow", "solo")
    assert done.returncode == 0, done.stdout + done.stderr
    assert nodes(shop) == ["build", "build"]
    assert shop.files() == {"Makefile", "hello.txt"}


def test_review_reports_on_a_branch_and_changes_nothing(workshop):
    shop = workshop(gates=[])
    shop.git("switch", "-qc", "feature")
    shop.commit({"page.html": "<img>\n"})
    shop.git("switch", "-q", "main")
    shop.on(node="scope", reply={"summary": "A page", "asks": ["accessibility"]})
    shop.on(node="accessibility", reply=refusal("The image has no text"), write={"page.html": "mended"})
    shop.on(node="final-review", reply=refusal("page.html:1 shuts people out"), shell=f"cp page.html {shop.folder}")
    refs = shop.git("for-each-ref")

    output = command(shop, "review", "feature", "--goal", "Show the logo")
    assert all(text in output for text in ("final-review: revise", "page.html:1 shuts people out"))
    assert set(nodes(shop)) == {"scope", "security", "accessibility", "final-review"}
    assert all(text in prompt(shop, "final-review") for text in ("The image has no text", "Show the logo"))
    assert (shop.folder / "page.html").read_text() == "<img>\n"
    assert (shop.git("for-each-ref"), shop.git("status", "--porcelain")) == (refs, "")

    done = shop.capture("review", "main..feature", "--json", "--config", shop.config_file)
    assert json.loads(done.stdout)["reports"][-1]["verdict"] == "revise"
    assert "changes nothing in main" in command(shop, "review", status=2)


def test_review_with_no_remote_compares_the_branch_in_hand_with_main(workshop):
    shop = workshop(remote=False)
    shop.git("switch", "-qc", "feature")
    shop.commit({"page.html": "<img>\n"})
    assert "what HEAD adds to main" in command(shop, "review", "--dry-run")


def test_map_writes_only_docs_and_all_of_them_and_can_be_updated(workshop):
    shop = workshop(gates=[])
    shop.on(node="survey", reply={"summary": "A tool", "topics": [{"id": "core", "title": "The core"}]})
    shop.on(node="research", reply={"summary": "The core is small"})
    forbidden = {"src/code.py": "", "docs/roadmap.md": "Gone\n"}
    shop.on(node="write", times=1, write={"ARCHITECTURE.md": "Small\n", "docs/core.md": "Core\n", **forbidden})
    shop.on(node="write", times=1, write={"AGENTS.md": "See docs/core.md\n"})
    shop.on(node="write", write={"ARCHITECTURE.md": "Larger\n"})
    command(shop, "map")
    assert all(text in prompt(shop, "write") for text in ("missing or empty: AGENTS.md", "The core is small"))
    assert shop.files() == {"ARCHITECTURE.md", "AGENTS.md", "docs/core.md", "docs/roadmap.md"}
    assert "1.1.1" in shop.show("docs/roadmap.md")
    command(shop, "map", "--update")
    assert "keep its structure" in prompt(shop, "write")
    assert (shop.show("ARCHITECTURE.md"), len(shop.landed())) == ("Larger", 2)


def test_plan_lands_only_a_roadmap_that_reads_cleanly_and_was_reviewed(workshop):
    shop = workshop(gates=[], roadmap="plans/next.md", files={"design.md": "Notes are files.\n"})
    good = roadmap({"1.1.1": [], "1.1.2": ["1.1.1"]})
    drafts = [roadmap({"1.1.1": [], "1.1.2": ["1.1.9"]}), good.replace("[ ]", "[x]", 1), good]
    for text in (*drafts, good + "  - Success: it works.\n"):
        shop.on(node="draft", times=1, write={"plans/next.md": text, "src/early.py": ""})
    shop.on(node="roadmap-review", times=1, reply=refusal("1.1.2 has no success criterion"))
    assert "not a committed file" in command(shop, "plan", "--goal", "Keep notes", "--doc", "nope.md", status=2)

    command(shop, "plan", "--goal", "Keep notes", "--doc", "design.md")
    asked = ["- design.md", "1.1.9", "only the host changes a tick", "no success criterion"]
    assert all(text in call["prompt"] for text, call in zip(asked, shop.calls(node="draft"), strict=True))
    assert shop.files() == {"design.md", "docs/roadmap.md", "plans/next.md"}
    assert "Success: it works" in shop.show("plans/next.md")


def test_a_roadmap_task_of_three_items_costs_eight_calls_and_little_text(workshop):
    shop = workshop()
    shop.on(phase="plan", reply=plan("a", "b", "c"))
    shop.run()
    prompts = [call["prompt"] for call in shop.calls(kind="agent")]
    assert len(prompts) == 8
    assert len("".join(prompts).encode()) < 26_000
