"""Picking the reply out of an agent's words."""

import json

import pytest

from tfdflow.agents.replies import reply_in
from tfdflow.model.replies import Built, Review

PASS = '{"verdict": "pass"}'
NO = json.dumps({"verdict": "revise", "findings": [{"severity": "major", "text": "No"}]})
CRITICAL = json.dumps({"verdict": "pass", "findings": [{"severity": " Critical", "text": "Anyone can log in"}]})


def verdict(text):
    reply = reply_in(text, Review.model_json_schema())
    return Review(**reply).verdict if isinstance(reply, dict) else reply.kind


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f'{PASS}\nA config such as {{"debug": true}} or {{x}} is fine. {{"', "pass"),
        (f"{PASS} So: {PASS}", "pass"),
        (f"{json.dumps(Review.model_json_schema())}\n{PASS}", "pass"),
        (json.dumps({"verdict": "pass", "summary": 'It prints {"verdict": "fail"} on error'}), "pass"),
        (f"{NO}\nOnce that is mended I will answer {PASS}.", "revise"),
        (f"I would like to say {PASS}, but: {NO}", "revise"),
        (CRITICAL, "revise"),
        (f"{CRITICAL} {PASS}", "revise"),
        (f'{{"verdict": "fail"}} {PASS}', "unreadable"),
        (f"{NO[:-20]}\nLater I will say {PASS}", "unreadable"),
        (f"{PASS} On second thought: {NO[:-20]}", "unreadable"),
        (f"{{'verdict': 'revise'}} and then {PASS}", "unreadable"),
        (f'{{"review": {NO}}} {PASS}', "unreadable"),
        ('{"verdict": "revise", "verdict": "pass"}', "unreadable"),
        (f"Format: {PASS}\n**Verdict:** REVISE. It is broken.", "unreadable"),
        (f"{PASS}\nVerdict: pass. My earlier verdict: revise.", "pass"),
    ],
)
def test_a_pass_must_be_all_that_the_reviewer_said(text, expected):
    assert verdict(text) == expected


def test_an_object_after_a_builders_reply_is_not_taken_for_it():
    assert reply_in('{"summary": "Built"} Try {"port": 80}.', Built.model_json_schema()) == {"summary": "Built"}
