"""What only some of the real CLIs do."""

import json
import shutil
import time
from pathlib import Path

import pytest

from tests.agents.apis import Refuse, Reply, Shell, Write
from tfdflow.agents.registry import check, proof

pytestmark = pytest.mark.agents

DONE = Reply({"summary": "Done."})


def only(*kinds):
    return pytest.mark.parametrize("kind", kinds)


@only("claude", "codex", "codex-thread", "copilot", "gemini")
def test_with_no_model_named_the_cli_chooses(bench):
    answer = bench.call(Shell("touch made"), DONE, writes=True, model=None)
    assert (answer.reply, (bench.worktree / "made").exists()) == (DONE.value, True)


@only("claude", "codex", "copilot", "gemini")
def test_without_a_login_the_fix_is_the_login_command(bench, kind):
    bench.env = {name: value for name, value in bench.env.items() if "KEY" not in name and "PROVIDER" not in name}
    del bench.env["COPILOT_OFFLINE"]
    fault = bench.call(DONE).fault
    assert (fault.kind, f"`{kind}" in fault.fix) == ("unusable", True)

    (Path(bench.env["HOME"]) / ".codex/config.toml").write_text("analytics.enabled = false")
    found = [fault.text for fault in check(bench.agent, bench.env, writes=False)]
    assert found == ([f"{kind} is not logged in"] if kind in ("claude", "codex") else [])


@only("claude", "codex", "codex-thread", "gemini")
def test_a_provider_that_cannot_be_reached_is_overload(bench):
    closed = "http://127.0.0.1:1"
    bench.env |= {"ANTHROPIC_BASE_URL": closed, "GOOGLE_GEMINI_BASE_URL": closed}
    config = Path(bench.env["HOME"]) / ".codex/config.toml"
    config.write_text(config.read_text().replace(bench.model.url, closed))
    assert bench.call(DONE).fault.kind == "overload"


@only("claude", "copilot", "gemini")
def test_a_missing_sandbox_is_reported_with_what_to_install(bench, kind):
    (programs := bench.root / "bin").mkdir()
    for name in kind, "node":
        (programs / name).symlink_to(shutil.which(name))
    env = bench.env | {"PATH": str(programs)}

    [fault] = check(bench.agent, env)
    assert "apt install bubblewrap" in fault.fix
    assert check(bench.agent.model_copy(update={"sandbox": False}), env) == []


@only("claude")
def test_an_alias_is_answered_by_its_family(bench):
    answer = bench.call(DONE, model="sonnet")
    assert (answer.reply, proof("sonnet", answer.model)) == (DONE.value, "verified")


@only("claude")
def test_a_subscription_limit_gives_its_reset(bench):
    bench.env["CLAUDE_CODE_OAUTH_TOKEN"] = bench.env.pop("ANTHROPIC_API_KEY")
    reset = int(time.time()) + 7200
    headers = {"anthropic-ratelimit-unified-status": "rejected", "anthropic-ratelimit-unified-reset": reset}
    fault = bench.call(Refuse(429, headers=headers)).fault
    assert (fault.kind, fault.retry_at) == ("limit", reset)
    assert check(bench.agent, bench.env) == []


@only("codex", "codex-thread")
def test_codex_is_not_left_waiting_out_a_limit(bench):
    config = Path(bench.env["HOME"]) / ".codex/config.toml"
    config.write_text(config.read_text().replace("stream_max_retries = 0", ""))
    assert bench.call(Refuse(429, headers={"retry-after": 3600})).fault.kind == "limit"


@only("codex-thread")
def test_a_thread_is_named_and_leaves_the_users_configuration_alone(bench):
    codex = Path(bench.env["HOME"]) / ".codex"
    before = (codex / "config.toml").read_text()
    answer = bench.call(DONE, writes=True, effort="low")

    [entry] = map(json.loads, (codex / "session_index.jsonl").read_text().splitlines())
    assert (entry["id"], entry["thread_name"], answer.effort) == (answer.session.id, "Task 1.2", "low")
    assert (codex / "config.toml").read_text() == before


@only("acp")
def test_gemini_works_as_an_acp_agent_too(bench):
    settings = {"command": ("gemini", "--acp", "--skip-trust"), "model": "gemini-2.5-pro"}
    answer = bench.call(Write(f"{bench.worktree}/made", "x\n"), DONE, writes=True, **settings)

    assert (answer.reply, (bench.worktree / "made").read_text()) == (DONE.value, "x\n")
    assert {request.model for request in bench.model.requests} == {"gemini-2.5-pro"}
    assert bench.call(Refuse(401), **settings).fault.kind == "unusable"
