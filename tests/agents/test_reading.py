"""`read` and `activity` on output in the CLIs' formats, without the CLIs."""

import json
from datetime import datetime

import pytest

from tests.agents.finished import ENDED_AT, answer_to, call_to
from tfdflow.agents.faults import classify
from tfdflow.agents.registry import activity, proof
from tfdflow.agents.resets import stated_reset
from tfdflow.model.calls import Session, Usage
from tfdflow.model.config import Agent

TEXT = 'Done.\n```json\n{"summary": "ok"}\n```'
SUCCESS = {
    "claude": [{"type": "system", "subtype": "init", "session_id": "s"}, {"type": "result", "result": TEXT}],
    "codex": [
        {"type": "thread.started", "thread_id": "s"},
        {"type": "item.completed", "item": {"type": "agent_message", "text": TEXT}},
        {"type": "turn.completed"},
    ],
    "copilot": [{"type": "assistant.message", "data": {"content": TEXT}}, {"type": "result", "exitCode": 0}],
    "gemini": [
        {"type": "message", "role": "assistant", "content": TEXT[:20]},
        {"type": "message", "role": "assistant", "content": TEXT[20:]},
        {"type": "result", "status": "success"},
    ],
    "acp": [{"type": "agent_message_chunk", "content": {"text": TEXT}}, {"type": "result", "stopReason": "end_turn"}],
}
every_kind = pytest.mark.parametrize("kind", SUCCESS)


@every_kind
def test_a_result_counts_whatever_surrounds_it(tmp_path, kind):
    lines = "".join(json.dumps(event) + "\n" for event in SUCCESS[kind]).encode()
    answer = answer_to(call_to(kind), tmp_path, b'{\xff\xfe\n[1]\n{"type": 3}\n' + lines + b'{"type": "cu', status=-15)
    assert (answer.reply, answer.fault, answer.usage) == ({"summary": "ok"}, None, Usage())


@every_kind
def test_exit_0_without_a_result_is_a_crash(tmp_path, kind):
    answer = answer_to(call_to(kind), tmp_path, SUCCESS[kind][:-1])
    assert (answer.reply, answer.fault.kind) == (None, "crash")


@every_kind
def test_a_missing_program_is_unusable_and_keeps_the_conversation(tmp_path, kind):
    answer = answer_to(call_to(kind, session=Session(id="s")), tmp_path, "", status=127)
    assert (answer.fault.kind, answer.session.id) == ("unusable", "s")
    assert ("`command`" if kind == "acp" else "npm install -g") in answer.fault.fix


def test_what_the_agents_commands_printed_is_no_fault_of_the_provider(tmp_path):
    answer = answer_to(call_to("codex"), tmp_path, SUCCESS["codex"][:1], 1, "test_login failed: status 401")
    assert answer.fault.kind == "crash"


def test_a_call_without_figures_keeps_the_running_total(tmp_path):
    session = Session(id="s", total=Usage(input_tokens=100, output_tokens=10))
    cut = answer_to(call_to("codex", session=session), tmp_path, SUCCESS["codex"][:1], -9)
    assert (cut.usage, cut.session) == (Usage(), session)

    events = [*SUCCESS["codex"], {"type": "turn.completed", "usage": {"input_tokens": 350, "output_tokens": 40}}]
    assert answer_to(call_to("codex", session=session), tmp_path, events).usage == Usage(
        input_tokens=250, output_tokens=30
    )


def test_a_builder_whose_sandbox_never_started_has_not_succeeded(tmp_path):
    refusal = {"type": "user", "tool_use_result": "Error: Sandbox is required but failed to initialize: no sockets"}
    answer = answer_to(call_to("claude", writes=True), tmp_path, [refusal, *SUCCESS["claude"]])
    assert (answer.reply, answer.fault.kind, "sandbox = false" in answer.fault.fix) == (None, "unusable", True)


def test_a_switch_of_model_in_mid_call_is_a_mismatch(tmp_path):
    turns = [{"type": "assistant", "message": {"model": model}} for model in ("big-2", "small-1", "big-2")]
    answer = answer_to(call_to("claude", model="big"), tmp_path, turns + SUCCESS["claude"])
    assert (answer.fault.kind, answer.model) == ("mismatch", "small-1")
    one_of_a_list = call_to("claude", model="big").model_copy(update={"exact": False})
    answer = answer_to(one_of_a_list, tmp_path, turns + SUCCESS["claude"])
    assert (answer.fault, answer.model) == (None, "small-1")


@pytest.mark.parametrize(
    ("asked", "reported", "expected"),
    [
        ("sonnet", "claude-sonnet-4-6", "verified"),
        ("sonnet[1m]", "claude-sonnet-4-6", "verified"),
        ("claude-haiku-4-5", "claude-haiku-4-5-20251001", "verified"),
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", "claude-haiku-4-5-20251001", "verified"),
        ("gpt-5.5", "GPT-5.5-2026-04-23", "verified"),
        ("opus", "claude-sonnet-4-6", "mismatch"),
        ("gpt-5", "gpt-5.5", "mismatch"),
        ("gpt-5.5", "gpt-5.5-mini", "mismatch"),
        ("gemini-2.5-flash-lite", "gemini-2.5-flash", "mismatch"),
        ("auto", "gemini-2.5-pro", "unverified"),
        (None, "gpt-5.5", "unverified"),
        ("gpt-5.5", None, "unverified"),
    ],
)
def test_proof(asked, reported, expected):
    assert proof(asked, reported) == expected


@pytest.mark.parametrize(
    ("text", "status", "kind"),
    [
        ("API key not valid. Please pass a valid API key.", 400, "unusable"),
        ("Credit balance is too low (billing_error)", 400, "unusable"),
        ("Quota exceeded. Check your plan and billing details.", None, "unusable"),
        ("Quota exceeded for metric: requests per minute", 429, "limit"),
        ("We're currently experiencing high demand", None, "overload"),
        ("unexpected status 503: the model is not available", None, "overload"),
        ("Prompt is too long: 401429 tokens", 400, "crash"),
    ],
)
def test_errors_are_told_apart(text, status, kind):
    assert classify(Agent(kind="codex"), text, status, ENDED_AT).kind == kind


@pytest.mark.parametrize(
    ("text", "reset"),
    [
        ("Your quota will reset after 1h2m3s.", datetime(2027, 1, 2, 21, 2, 3)),
        ("Please try again in 2 hours and 5 minutes.", datetime(2027, 1, 2, 22, 5)),
        ("Try again at 9:25 PM.", datetime(2027, 1, 2, 21, 26)),
        ("Try again at 6:25 AM.", datetime(2027, 1, 3, 6, 26)),
        ("or try again at Jan 5th, 2027 6:25 PM.", datetime(2027, 1, 5, 18, 26)),
        ("Try again at 66:25 PM.", None),
        ("Try again later.", None),
    ],
)
def test_stated_resets(text, reset):
    assert stated_reset(text, datetime(2027, 1, 2, 20).timestamp()) == (reset and reset.timestamp())


def test_activity_is_one_clean_line():
    use = {"type": "tool_use", "name": "Bash", "input": {"command": "make\n\x1b[2Jtest"}}
    assert activity("claude", json.dumps({"type": "assistant", "message": {"content": [use]}})) == "Bash: make test"
    assert activity("command", "\x1b[1mworking\n") == "working"
    assert [activity(kind, '{"type": "cu') for kind in SUCCESS] == [None] * len(SUCCESS)
