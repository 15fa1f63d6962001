"""What goes into a launch, without the CLIs."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from pydantic import BaseModel, Field

from tests.agents.finished import call_to, place_in
from tfdflow.agents.overlay import overlay
from tfdflow.agents.packages import registry_hosts
from tfdflow.agents.registry import adapter_for, check, installed
from tfdflow.agents.schemas import strict
from tfdflow.model.config import Agent


class Finding(BaseModel):
    default: str = Field(min_length=1)
    line: int | None = None


class Review(BaseModel):
    findings: list[Finding] = Field([], description="Worst first.")


def install(folder, *names):
    for name in names:
        (folder / name).touch(0o755)


def test_a_strict_schema_requires_everything_and_keeps_the_rest_as_hints():
    closed = {"type": "object", "additionalProperties": False}
    finding = {
        "default": {"type": "string", "description": "(minLength: 1)"},
        "line": {"anyOf": [{"type": "integer"}, {"type": "null"}], "description": "(default: null)"},
    }
    findings = {"type": "array", "items": {"$ref": "#/$defs/Finding"}, "description": "Worst first. (default: [])"}
    assert strict(Review.model_json_schema()) == closed | {
        "$defs": {"Finding": closed | {"properties": finding, "required": ["default", "line"]}},
        "properties": {"findings": findings},
        "required": ["findings"],
    }


def test_a_schema_with_free_keys_goes_into_the_prompt(tmp_path):
    schema = {"type": "object", "properties": {"scores": {"type": "object", "additionalProperties": True}}}
    launch = adapter_for("codex").launch(call_to("codex", schema=schema), place_in(tmp_path, {"HOME": str(tmp_path)}))
    assert json.dumps(schema) in launch.stdin
    assert not any("--output-schema" in argument for argument in launch.argv)


def test_registry_hosts_come_from_the_users_settings_without_their_passwords(tmp_path):
    (index := tmp_path / ".cargo/registry/index/index.example.com-1949cf8c").mkdir(parents=True)
    (index / "config.json").write_text('{\n"dl": "https://files.example.com/crates"\n}')
    (tmp_path / ".cargo/config.toml").write_text('# index = "https://old.example.com"\n')
    env = {"HOME": str(tmp_path), "PATH": "", "UV_DEFAULT_INDEX": "https://me:secret@Wheels.example.com:8443/simple"}
    assert not any("secret" in host for host in registry_hosts(env))
    hosts = {host for host in registry_hosts(env) if "example" in host}
    assert hosts == {"index.example.com", "files.example.com", "wheels.example.com"}


def test_an_overlay_shares_the_login_and_forgets_what_a_call_left(tmp_path):
    (users := tmp_path / ".cli").mkdir()
    (users / "login.json").write_text("token")
    saved = (
        '\ufeff// mine\r\n{"proxy": "http://é", /* why */ "trusted": ["/"], "sandbox": {"deny": ["a"], "on": false}}'
    )
    (users / "settings.json").write_bytes(saved.encode())
    place = place_in(tmp_path)
    own = overlay(users, replace(place, folder=tmp_path), {}, ["chats"])
    for name in "chats", "extensions":
        (own / name).mkdir()

    change = {"sandbox": {"deny": ["b"], "on": True}, "trusted": None}
    assert overlay(users, place, {"settings.json": change}, ["chats"]) == own
    assert {path.name for path in own.iterdir()} == {"chats", "login.json", "settings.json"}
    assert json.loads((own / "settings.json").read_text()) == {
        "proxy": "http://é",
        "sandbox": {"deny": ["a", "b"], "on": True},
    }
    assert (users / "settings.json").read_bytes() == saved.encode()


def test_launching_again_to_reattach_disturbs_nothing(tmp_path):
    call, place = call_to("copilot"), place_in(tmp_path, {"HOME": str(tmp_path)})
    first = adapter_for("copilot").launch(call, place)
    (in_use := Path(first.env["COPILOT_HOME"]) / "session-store.db").touch()

    assert adapter_for("copilot").launch(call, place) == first
    assert in_use.exists()


def test_installed_agents_come_in_order_of_preference(tmp_path, monkeypatch):
    install(tmp_path, "gemini", "codex")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert installed() == ["codex", "gemini"]


def test_check_says_how_to_install(tmp_path):
    [fault] = check(Agent(kind="codex-thread"), {"PATH": str(tmp_path)})
    assert (fault.kind, fault.fix) == ("unusable", "Install it with `npm install -g @openai/codex`.")


def test_check_names_broken_settings(tmp_path):
    install(tmp_path, "gemini")
    (tmp_path / ".gemini").mkdir()
    (tmp_path / ".gemini/settings.json").write_text("{,}")
    [fault] = check(Agent(kind="gemini"), {"PATH": str(tmp_path), "HOME": str(tmp_path)})
    assert ".gemini/settings.json is not valid JSON" in fault.text


@pytest.mark.parametrize("kind", ["acp", "codex-thread"])
@pytest.mark.parametrize(("command", "status"), [(["no-such-agent"], 127), ([sys.executable, "-Pc", "exit(3)"], 3)])
def test_a_bridge_ends_like_its_agent_and_imports_nothing_from_the_worktree(tmp_path, kind, command, status):
    place = place_in(tmp_path, {"HOME": str(tmp_path)})
    (place.worktree / "json.py").write_text("raise SystemExit(9)")
    launch = adapter_for(kind).launch(call_to(kind, command=command), place)
    assert subprocess.run(launch.argv, input=launch.stdin, text=True, cwd=place.worktree).returncode == status
