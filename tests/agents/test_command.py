import json

import pytest

from tests.agents.finished import ENDED_AT, answer_to, call_to

CALL = call_to("command")
REPLY = {"summary": 'a } and a " and é', "items": [{"id": "a"}]}


@pytest.mark.parametrize(
    "stdout",
    [
        json.dumps(REPLY),
        f'{{"log": 1}}\n{json.dumps(REPLY, indent=2)}\nbye }} {{ "\n'.replace("\n", "\r\n"),
        f"\ufeffHere it is:\n```json\n{json.dumps(REPLY, ensure_ascii=False)}\n```\n",
        (bytes(range(256)) + b'{"\x00') * 20_000 + json.dumps(REPLY).encode(),
        '{"a":' * 70_000 + "x" * 600 + json.dumps(REPLY),
    ],
    ids=["plain", "pretty", "fenced", "after noise", "after deep nesting"],
)
def test_the_reply_is_the_last_object(tmp_path, stdout):
    assert answer_to(CALL, tmp_path, stdout).reply == REPLY


@pytest.mark.parametrize(
    "stdout", ["", "Looks fine.", '{"findings": [{"text": "cut"}', '{"a":' * 300 + "1" + "}" * 300]
)
def test_no_whole_object_is_unreadable(tmp_path, stdout):
    assert answer_to(CALL, tmp_path, stdout).fault.kind == "unreadable"


def test_half_a_surrogate_pair_can_be_journalled(tmp_path):
    assert '"a?"' in answer_to(CALL, tmp_path, r'{"summary": "a\ud800"}').model_dump_json()


@pytest.mark.parametrize(("seconds", "retry_at"), [("30", ENDED_AT + 30), ('"soon"', None), ("NaN", None)])
def test_status_75_is_a_limit(tmp_path, seconds, retry_at):
    fault = answer_to(CALL, tmp_path, f'{{"retry_after": {seconds}}}', 75).fault
    assert (fault.kind, fault.retry_at) == ("limit", retry_at)


@pytest.mark.parametrize(("status", "kind"), [(1, "crash"), (-9, "crash"), (126, "unusable"), (127, "unusable")])
def test_a_bad_exit_voids_the_reply(tmp_path, status, kind):
    answer = answer_to(CALL, tmp_path, json.dumps(REPLY), status, "\x1b[31mout of cheese")
    assert (answer.reply, answer.fault.kind) == (None, kind)
    assert answer.fault.text.endswith(": out of cheese")
