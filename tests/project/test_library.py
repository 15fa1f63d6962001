"""A project's own workflows and roles, and who is given each call."""

import pytest

from tests.workshop import REVISE, plan
from tfdflow.model.config import Config
from tfdflow.model.errors import UserError
from tfdflow.model.replies import WorkItem
from tfdflow.project.library import Library
from tfdflow.project.run_settings import check_input, resolved_config, settings_for_a_run
from tfdflow.repo.checkout import Checkout
from tfdflow.rules.agents import binding_for

TEAM_FILE = """## Routing
- *.swift → apple

## Review Mode
default: adversarial-review

## Verification
- test -f docs/roadmap.md
"""


def library(root, **workflows):
    (folder := root / ".tfdflow/workflows").mkdir(parents=True)
    for name, text in workflows.items():
        (folder / f"{name}.yaml").write_text(text)
    return Library(root)


def test_a_project_overrides_workflows_and_roles_and_each_call_is_routed(workshop):
    own = """extends: roadmap
nodes:
  design-review: null
  expert-review: {role: historian}
  build: {needs: [plan]}
  audit: null
"""
    files = {
        ".tfdflow/workflows/roadmap.yaml": own,
        ".tfdflow/roles/planner.md": "Plan our way.",
        ".claude/agents/planner.md": "Outranked.",
        ".claude/agents/fullstack-engineer.md": "---\nname: x\ntools: Secret\n---\nBuild our way.",
        ".claude/agents/historian.md": "Remember.",
        ".claude/team.md": TEAM_FILE,
    }
    shop = workshop(files=files)
    del shop.config["gates"]
    agents = {name: {"command": [*shop.stand_in, "agent", str(shop.folder), name]} for name in ("apple", "busy")}
    shop.configure(agents=agents, roles={"planner": ["busy", "stand-in"]})
    shop.on(phase="plan", times=1, exit=75, reply={"retry_after": 600})
    shop.on(phase="plan", reply=plan({"id": "app", "writes": ["ios/App.swift"]}, "other"))
    shop.on(item="app", write={"ios/App.swift": ""})
    shop.on(node="code-review", times=1, reply=REVISE)
    output = shop.run()

    calls = shop.calls(kind="agent")
    assert {call["node"] for call in calls} == {"plan", "build", "code-review", "expert-review"}
    assert [(call["node"], call["item"], *call["args"]) for call in calls if call["args"]] == [
        ("plan", "", "busy"),
        ("build", "app", "apple"),
        ("build", "fix", "apple"),
    ]
    assert "started stand-in (instead of busy)" in output
    assert "Gates     test -f docs/roadmap.md" in output
    prompts = {call["node"]: call["prompt"] for call in calls}
    assert ("Plan our way." in prompts["plan"], "Outranked" in prompts["plan"]) == (True, False)
    assert ("Build our way." in prompts["build"], "Secret" in prompts["build"]) == (True, False)
    assert all(text in prompts["expert-review"] for text in ("Remember.", "Review adversarially"))


@pytest.mark.parametrize(
    ("item", "agent", "model"),
    [
        ({"writes": ["web/app.ts"]}, "codex", None),
        ({"writes": ["web/**/*.ts"]}, "codex", None),
        ({"writes": ["web/**/*.css"]}, "copilot", "small"),
        ({"writes": ["db/"], "weight": "heavy"}, "claude", None),
        ({"writes": ["db/"], "weight": "light"}, "copilot", "tiny"),
    ],
)
def test_the_first_route_that_fits_takes_a_work_item(item, agent, model):
    routes = [{"paths": "*.ts", "agent": "codex"}, {"weight": "heavy", "agent": "claude"}]
    roles = {"default": {"agent": "copilot", "model": "small"}}
    config = Config(roles=roles, routes=[*routes, {"weight": "light", "model": "tiny"}])
    binding = binding_for(config, "engineer", "implement", WorkItem(id="a", title="A", **item))
    assert (binding.agent, binding.model) == ((agent,), model)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("extends: standrd", r"mine.yaml:1: .*did you mean 'standard'"),
        ("extends: mine", "no other workflow 'mine'"),
        ("extends: solo\nnodes:\n  build: {role: enginer}", r"mine.yaml:3: unknown role.*did you mean 'engineer'"),
        ("extends: solo\nnodes:\n  gate: {round: 2}", r"mine.yaml:3: nodes.gate.round: unknown key"),
        ("extends: solo\ntakes: change", "only reports"),
        ("extends: team\nnodes: {confirm: {role: plan-reviewer}}", "needs confirming"),
        ("extends: team\nnodes: {confirm: {when: {asked: never}}}", "needs confirming"),
        ("extends: team\nnodes: {build: {each: task}}", "members perform 'build'"),
        ("extends: team\nnodes: {build: {writes: ['**']}}", "scope comes from the proposal"),
        ("extends: team\nnodes: {review: {advisory: true, revise: null}}", "independent review"),
    ],
)
def test_an_unsound_workflow_is_refused_with_its_place(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        library(tmp_path, mine=text).workflow("mine")


def test_a_workflow_is_refused_what_it_does_not_take(workshop):
    shop = workshop(remote=False)
    checkout = Checkout(shop.repo)
    config = resolved_config(checkout, shop.config_file)
    cases = [("review", True, False), ("solo", True, True), ("map", False, False), ("triage", True, False)]
    for name, goal, change in cases:
        with pytest.raises(UserError, match=f"workflow {name}"):
            check_input(
                settings_for_a_run(checkout, config, name, goal=goal, config_file=None), goal=goal, change=change
            )
    shop.configure(plans="../elsewhere")
    with pytest.raises(UserError, match="no folder inside the repository"):
        resolved_config(checkout, shop.config_file)
