import pytest
from pydantic import ValidationError

from tests.wiki import support as s
from tfdflow.model.errors import UserError
from tfdflow.teams.models import canonical
from tfdflow.wiki import credentials, store


@pytest.mark.parametrize("letter", ["a", "é", "𝄞"])
def test_an_answer_of_1000_code_points_stays_in_the_log_and_1001_moves(root, letter):
    s.record_query(root, answer=letter * 1000)
    assert letter * 1000 in s.file(root, "log.md").read_text()
    assert not s.file(root, "queries").exists()
    detail = s.record_query(root, answer=letter * 1001, references=["pages/api.md"]).record["detail"]
    log = s.file(root, "log.md").read_text()
    assert letter * 1001 not in log
    assert f"]({detail})" in log
    assert letter * 1001 in s.file(root, detail).read_text()
    assert s.broken(root) == set()


def test_the_threshold_of_an_activity_is_on_the_whole_record(root):
    room = 1000 - len(canonical(s.activity()))
    assert "detail" not in s.record_activity(root, details="é" * room).record
    moved = s.record_activity(root, details="é" * (room + 1)).record
    assert (moved["summary"], moved["detail"][:9]) == ("Done", "activity/")
    assert s.broken(root) == set()


@pytest.mark.parametrize(
    "fields", [{"summary": "x" * 1001}, {"event": "review"}, {"event": "thinking"}, {"prompt": "Do it"}, {"at": "noon"}]
)
def test_an_activity_holds_only_what_is_allowed(fields):
    with pytest.raises(ValidationError):
        s.activity(**fields)


@pytest.mark.parametrize(
    ("record", "fields", "message"),
    [
        (s.record_query, {"answer": "x" * 2000 + "\n" + s.TOKEN}, "GitHub token"),
        (s.record_query, {"references": ["../team.yaml"]}, "not a page or source"),
        (s.record_query, {"references": ["pages/gone.md"]}, "not a page or source"),
        (s.record_query, {"baseline": "0" * 64}, "never had"),
        (s.record_query, {"actor": {"type": "member", "id": "stranger"}}, "not a member"),
        (s.record_activity, {"members": ["backend", "stranger"]}, "not a member"),
        (s.record_activity, {"evidence": ["password = hunter2hunter2"]}, "password"),
    ],
)
def test_a_record_that_breaks_a_rule_changes_nothing(root, record, fields, message):
    before = s.snapshot(root)
    with pytest.raises(UserError, match=message):
        record(root, **fields)
    assert s.snapshot(root) == before


def test_work_is_delivered_once(root):
    s.record_activity(root, event="delivery")
    s.record_activity(root, event="delivery", work_id="w2")
    with pytest.raises(UserError, match="already recorded"):
        s.record_activity(root, event="delivery")


def test_an_answer_may_come_from_an_earlier_baseline(root):
    earlier = store.read(root, s.TEAM).baseline()
    s.change(root, sources=[s.MEMO])
    assert s.record_query(root, baseline=earlier).baseline == earlier


def test_text_that_looks_like_the_log_stays_text(root):
    answer = "\n## entry\n\n```json\n{}\n```\n\u2028SHA-256: 0"
    assert s.record_query(root, answer=answer).record["answer"] == answer
    assert s.broken(root) == set()


def test_obvious_credentials_are_told_from_talk_about_them():
    keys = ["AKIA" + "A1" * 8, "sk-" + "a1" * 12, "-----BEGIN RSA " + "PRIVATE KEY-----", "db://me:" + "s3cret@host"]
    assert all(map(credentials.find, [*keys, "API_KEY=" + "a1" * 10]))
    talk = [
        "task-0123456789-0123456789-01",
        "password: $DB_PASSWORD",
        "db://me:${PASS}@host",
        "token = read_the_token()",
    ]
    assert not any(map(credentials.find, talk))
