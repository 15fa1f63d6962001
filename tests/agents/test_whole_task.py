"""`tfdflow run` through each real CLI."""

import pytest

from tests.agents.apis import Hang, Refuse, Reply, Shell
from tests.agents.clis import AGENTS, OTHER_MODEL, environment
from tests.workshop import REVISE, plan

pytestmark = pytest.mark.agents

TASK = "1.1.1"
PLAN = Reply(plan({"id": "a", "writes": ["feature.txt"]}))
PASS = Reply({"verdict": "pass", "findings": []})
DONE = Reply({"summary": "Done."})


@pytest.fixture
def shop(workshop, kind, cli_env, model):
    """The real CLI plans, and the stand-in does the rest."""
    shop = workshop(agents={"real": AGENTS[kind]}, roles={"planner": "real"})
    shop.env = environment(shop.folder, model.url, cli_env["COPILOT_CACHE_HOME"])
    return shop


def test_a_task_is_planned_built_sent_back_and_landed(shop, model):
    steps = {
        "You plan one task": iter([PLAN]),
        "You build part of": iter([Shell("echo one > feature.txt"), DONE, Shell("echo two >> feature.txt"), DONE]),
        "You review a change that has passed": iter([Reply(REVISE), PASS]),
    }
    model.script = lambda request: next(next(steps[role] for role in steps if role in request.text))
    shop.configure(roles={"engineer": "real", "code-reviewer": "real"})
    shop.run()

    assert shop.landed() == [TASK]
    assert (shop.files(), shop.show("feature.txt")) == ({"docs/roadmap.md", "feature.txt"}, "one\ntwo")
    shop.assert_only_gated_trees_landed()
    *_, fix, _, review = model.requests
    assert "Not good enough" in fix.text and "echo one" in fix.text, "the fix continues the builder's conversation"
    assert "echo one" not in review.text, "a reviewer never shares it"
    assert len(model.probes) == 1 and "agent real: it wrote in a worktree" in shop.notes()
    assert "version unknown" not in shop.notes()


@pytest.mark.parametrize("kind", ["claude"])
def test_a_builder_is_probed_until_it_has_once_been_seen_to_write(shop, model):
    shop.configure(roles={"planner": "stand-in", "engineer": "real"})
    settings = shop.folder / ".claude/settings.json"
    settings.parent.mkdir()
    settings.write_text('{"permissions": {"deny": ["Bash", "Edit", "Write"]}}')
    assert "the file is unchanged" in shop.run(status=2)
    assert not shop.calls()

    settings.unlink()
    for _ in range(2):
        assert "it wrote in a worktree" in shop.tfdflow("doctor", "--config", shop.config_file)
    assert len(model.probes) == 2


def test_401_stops_the_run_with_the_login_command(shop, model):
    model.play(Refuse(401))
    output = shop.run(status=2)
    assert "real cannot be used" in output
    assert any(words in output for words in ("login`", "sign in", "log in"))
    assert shop.statuses()[TASK] != "parked"


@pytest.mark.parametrize("refusal", [Refuse.limit(3600), Refuse(529, headers={"retry-after": 0})], ids=["429", "529"])
def test_a_paused_agent_gives_way_to_the_next(shop, model, refusal):
    model.play(refusal)
    shop.configure(roles={"planner": ["real", "stand-in"]})
    shop.run()

    assert shop.landed() == [TASK]
    assert "real is paused" in shop.notes()
    assert len(shop.calls(phase="plan")) == 1


def test_a_hang_times_out_and_is_tried_again(shop, model):
    model.play(Hang(), PLAN)
    shop.configure(limits={"idle_seconds": 8})
    shop.run()

    assert shop.landed() == [TASK]
    assert "silent for 8 s" in model.requests[-1].text


@pytest.mark.parametrize("kind", ["claude", "codex", "codex-thread", "gemini"])
def test_another_model_fails_an_exact_binding(shop, model):
    model.play(PLAN)
    model.answers_as = OTHER_MODEL
    shop.run(status=1)

    assert (shop.landed(), shop.statuses()) == ([], {TASK: "parked"})
    assert f"but {OTHER_MODEL} answered" in shop.notes()
