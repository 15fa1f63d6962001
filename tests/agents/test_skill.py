"""The skill that `tfdflow init --skill` installs is where each CLI looks for it."""

import subprocess

import pytest

from tests.agents.clis import AGENTS
from tests.engine.projects import project
from tests.workshop import PATIENCE
from tfdflow.project.starter import initialise

pytestmark = pytest.mark.agents


@pytest.mark.parametrize("argv", [["claude", "--print"], ["codex", "exec"]], ids=lambda argv: argv[0])
def test_the_cli_offers_the_skill_to_its_model(tmp_path, cli_env, model, argv):
    repo = project(tmp_path / "target", {"tfdflow.toml": ""})
    initialise(repo, skill=True)
    argv = [*argv, "--model", AGENTS[argv[0]]["model"], "Build the roadmap"]
    subprocess.run(argv, cwd=repo, env=cli_env, stdin=subprocess.DEVNULL, check=True, timeout=PATIENCE)
    assert any("- tfdflow:" in request.text for request in model.requests)
