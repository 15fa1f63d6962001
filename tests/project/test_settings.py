import pytest

from tests.engine.projects import project, write
from tfdflow.model.errors import UserError
from tfdflow.project.settings import load_config, team_review_mode

USER = "home/tfdflow/config.toml"
TEAM = """\
# Team

## Executor Routing
<!--
- *.py → gemini
-->
Prose with an arrow → is not a route.
- *.swift, *.m → copilot (the app)
* `src/api/**` -> codex-coder
- <glob> → <executor>

## Review Mode
<!-- default: review -->
default: adversarial-review

## Verification
- npm run lint
- Tests: `npm test` (slow)
- <your command>
```sh
# a comment
make docs \\
  STRICT=1
```

## Models
default: some-model
- not a gate
"""


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "home"))
    return project(tmp_path, {})


def test_without_a_file_what_init_would_find_applies_and_the_launch_is_left_its_choices(repo):
    config = load_config(write(repo, {"Makefile": "test:\n", "TODO.md": "- [ ] one\n"}), None)
    assert (config.gates, config.roadmap) == (("make test",), "TODO.md")
    assert (config.base, config.limits.tasks, config.limits.agents, config.roles) == (None, None, None, {})


def test_the_given_file_replaces_the_one_at_the_root(repo):
    write(repo, {"tfdflow.toml": 'land = "pr"\ngates = "a"', "other.toml": '\ufeffgates = "é"\r\n'})
    assert load_config(repo, None).gates == ("a",)
    config = load_config(repo, repo / "other.toml")
    assert (config.gates, config.land) == (("é",), "branch")


def test_a_given_file_that_is_missing_is_an_error(repo):
    with pytest.raises(UserError, match=r"cannot read .*absent\.toml"):
        load_config(repo, repo / "absent.toml")


def test_the_users_tables_merge_beneath_the_projects(repo):
    user = (
        '[limits]\ntasks = 2\ngates = 3\n[agents.mine]\ncommand = ["x"]\n[roles]\nplanner = {agent="claude", model="m"}'
    )
    own = '[limits]\ntasks = 5\n[agents.mine]\nmodel = "n"\n[roles]\ndefault = "mine"\nplanner = {agent = "codex"}'
    config = load_config(write(repo, {USER: user, "tfdflow.toml": own}), None)
    assert (config.limits.tasks, config.limits.gates) == (5, 3)
    assert (config.agents["mine"].command, config.agents["mine"].model) == (("x",), "n")
    assert (config.roles["planner"].agent, config.roles["planner"].model) == (("codex",), None)


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        (USER, "[limits]\nsetup = []", r"config\.toml:2: limits\.setup: this key belongs at the top level"),
        (USER, "\n[limits]\ntask = 2", r"config\.toml:3: limits\.task: unknown key \(did you mean 'tasks'"),
        (USER, "\nland = push", r"config\.toml:2: "),
        ("tfdflow.toml", "[limits]\n\n\ntasks = 0", r"tfdflow\.toml:4: limits\.tasks"),
        (".claude/team.md", "## Routing\n<!--\n-->\n- *.c → claude\n- *.h → codx", r"team\.md:5: .*agent 'codx'"),
    ],
)
def test_an_error_names_its_own_file_and_line(repo, file, text, message):
    write(repo, {USER: "[limits]\ngates = 2", "tfdflow.toml": "[limits]\ntasks = 2"} | {file: text})
    with pytest.raises(UserError, match=message):
        load_config(repo, None)


@pytest.mark.parametrize("text", [TEAM, "\ufeff" + TEAM.replace("\n", "\r\n")], ids=["clean", "windows"])
def test_the_team_file_beats_guesses_and_its_comments_and_placeholders_are_ignored(repo, text):
    config = load_config(write(repo, {".claude/team.md": text, "Makefile": "test:\n"}), None)
    assert config.gates == ("npm run lint", "npm test", "make docs STRICT=1")
    assert [(route.paths, route.agent) for route in config.routes] == [
        (("*.swift", "*.m"), ("copilot",)),
        (("src/api/**",), ("codex",)),
    ]
    assert team_review_mode(repo) == "adversarial-review"


def test_the_project_beats_the_team_file_which_may_use_its_agents(repo):
    team = "## Routing\n- *.c → mine\n## Verification\n- theirs"
    write(repo, {".claude/team.md": team, "tfdflow.toml": 'gates = "ours"\n[agents.mine]\ncommand = ["x"]'})
    config = load_config(repo, None)
    assert (config.gates, config.routes[0].agent, team_review_mode(repo)) == (("ours",), ("mine",), None)
