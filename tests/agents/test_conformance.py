"""What every adapter must do, shown with the real CLIs. Where one cannot, the test names it."""

import json
import time

import pytest
from pydantic import BaseModel

from tests.agents.apis import INPUT_TOKENS, OUTPUT_TOKENS, Hang, Refuse, Reply, Say, Shell
from tests.agents.clis import OTHER_MODEL
from tfdflow.agents.registry import check, proof
from tfdflow.model.calls import Session

pytestmark = pytest.mark.agents

DONE = {"summary": "déjà vu"}


class Finding(BaseModel):
    text: str
    line: int | None = None


class Review(BaseModel):
    summary: str
    findings: list[Finding] = []


def test_a_call_gives_its_reply_model_and_usage(bench, kind):
    prompt = "Keep @decorators, $(this), `that` and é. " + "Long prompts work. " * 8000 + "The end."
    review = {"summary": "déjà vu", "findings": [{"text": "Odd.", "line": None}]}
    answer = bench.call(Reply(review), prompt=prompt, schema=Review.model_json_schema(), effort="high")

    assert (answer.fault, answer.reply) == (None, review)
    [request] = bench.model.requests
    assert json.dumps(prompt)[1:-1] in request.text
    assert "findings" in request.text
    assert (answer.usage.input_tokens, answer.usage.output_tokens) == (INPUT_TOKENS, OUTPUT_TOKENS)
    assert (answer.usage.cost is not None) == (kind == "claude")
    assert request.model == (bench.agent.model or request.model)
    assert proof(bench.agent.model, answer.model) == (
        "unverified" if kind in ("codex", "copilot", "acp") else "verified"
    )
    if kind not in ("gemini", "acp"):
        assert 'effort": "high"' in request.text
    assert check(bench.agent, bench.env) == []


def test_a_conversation_continues_with_its_flags_and_counts_only_the_new_call(bench):
    first = bench.call(Reply(DONE), writes=True, prompt="Remember the heron.")
    second = bench.call(Shell("echo made > made.txt"), Reply(DONE), writes=True, session=first.session)

    assert (second.reply, second.session.id) == (DONE, first.session.id)
    assert "Remember the heron." in bench.model.requests[0].text
    assert {request.model for request in bench.model.requests} == {bench.agent.model or "mock-model"}
    assert (bench.worktree / "made.txt").read_text() == "made\n"
    assert (second.usage.input_tokens, second.usage.output_tokens) == (2 * INPUT_TOKENS, 2 * OUTPUT_TOKENS)
    assert second.usage.cost == (first.usage.cost and pytest.approx(2 * first.usage.cost))
    assert "made.txt" in bench.activities() or "Run it" in bench.activities()


def test_a_forgotten_conversation_is_a_crash_that_starts_afresh(bench):
    answer = bench.call(Reply(DONE), writes=True, session=Session(id="0cb916db-26aa-40f2-86b5-1ba81b225fd2"))
    assert (answer.fault.kind, answer.session, bench.model.requests) == ("crash", None, [])


def test_a_call_that_hangs_is_cut_short_and_can_be_continued(bench):
    hung = lambda: len(bench.model.requests) == 2  # noqa: E731
    cut = bench.call(Shell("echo pelican"), Hang(), writes=True, prompt="Remember the heron.", until=hung)
    assert (cut.reply, cut.fault.kind, cut.usage.cost) == (None, "crash", None)

    assert bench.call(Reply(DONE), writes=True, session=cut.session).reply == DONE
    assert "Remember the heron." in bench.model.requests[0].text


def test_prose_is_unreadable(bench):
    answer = bench.call(Say("Looks fine to me."))
    assert (answer.reply, answer.fault.kind) == (None, "unreadable")


def test_401_asks_for_a_login(bench):
    fault = bench.call(Refuse(401)).fault
    assert fault.kind == "unusable"
    assert "log" in fault.fix or "sign in" in fault.fix


def test_429_is_a_limit_with_its_reset(bench):
    fault = bench.call(Refuse.limit(3600)).fault
    assert fault.kind == "limit"
    assert fault.retry_at == pytest.approx(time.time() + 3600, abs=120)


def test_529_is_overload(bench):
    assert bench.call(Refuse(529, headers={"retry-after": 0})).fault.kind == "overload"


def test_an_unknown_model_is_unusable(bench):
    fault = bench.call(Refuse(404, "The model does not exist")).fault
    assert (fault.kind, "`model`" in fault.fix) == ("unusable", True)


def test_another_model_is_a_mismatch(bench, kind):
    bench.model.answers_as = OTHER_MODEL
    answer = bench.call(Reply(DONE))
    if kind in ("copilot", "acp"):  # They never say who answered, so the call must not count as verified.
        assert (answer.reply, answer.model) == (DONE, None)
    else:
        assert (answer.reply, answer.fault.kind, answer.model) == (None, "mismatch", OTHER_MODEL)
