import os
import subprocess
import time

import pytest

from tests.forges.forge_server import Answer, ForgeServer, needs_gh
from tfdflow.forges.forge import ForgeUnavailable, RateLimited
from tfdflow.forges.gh import locate
from tfdflow.forges.github import GitHub
from tfdflow.model.errors import UserError

pytestmark = [pytest.mark.anyio, needs_gh]
BRANCH = "tfdflow/task/1.1+é"


@pytest.fixture
def anyio_backend():
    return "asyncio"


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    return subprocess.check_output(["git", "-C", folder, *identity, *arguments], text=True).strip()


def push(server, branch, text):
    """One commit on top of the first."""
    work = server.origin.parent / "work"
    git(work, "checkout", "-q", "--detach", "main")
    (work / "file.txt").write_text(text)
    git(work, "add", ".")
    git(work, "commit", "-qm", text)
    git(work, "push", "-qf", server.origin, f"HEAD:refs/heads/{branch}")
    return git(work, "rev-parse", "HEAD")


@pytest.fixture
def server(tmp_path):
    git(tmp_path, "init", "-q", "-b", "main", "work")
    git(tmp_path / "work", "commit", "-q", "--allow-empty", "-m", "Start")
    git(tmp_path, "clone", "-q", "--bare", "work", "origin.git")
    with ForgeServer(tmp_path / "origin.git", tmp_path / "gh") as server:
        yield server


def client(server, remote=None, **env):
    basics = {"PATH": os.environ["PATH"], "HOME": str(server.origin.parent), "GH_FORCE_TTY": "1"}
    return GitHub(remote or str(server.origin), basics | server.env | env)


@pytest.fixture
def forge(server):
    return client(server)


@pytest.fixture
async def pull(server, forge):
    push(server, BRANCH, "work")
    return await forge.open(BRANCH, "main", "Add it", "Why.")


@pytest.mark.parametrize(
    ("remote", "gh_repo", "host"),
    [
        ("https://github.com/acme/shop.git", "", "github.com"),
        ("https://me:secret@git.example.com/acme/shop/", "", "git.example.com"),
        ("git@git.example.com:acme/shop.git", "", "git.example.com"),
        ("ssh://git@ssh.github.com:443/acme/shop", "other/repo", "github.com"),
        ("work-alias:acme/shop", "git.example.com/acme/shop", "git.example.com"),
        ("/srv/git/mirror.git", "acme/shop", "github.com"),
    ],
)
def test_the_repository_is_read_from_the_remote(remote, gh_repo, host):
    assert locate(remote, {"GH_REPO": gh_repo}) == (host, "acme/shop")


def test_a_remote_that_is_no_forge_is_refused():
    with pytest.raises(UserError, match="GH_REPO"):
        locate("file:///acme/shop", {})


async def test_text_arrives_as_text_and_an_overlong_body_is_cut(server, forge):
    push(server, BRANCH, "work")
    pull = await forge.open(BRANCH, "main", "--é $(x)", "@file {owner}\n" + "x" * 70_000)
    assert server.pulls[1]["title"] == "--é $(x)"
    assert server.pulls[1]["body"].startswith("@file {owner}\nxx")
    push(server, "other", "other")
    assert (await forge.update(pull.number, base="other", body="new")).base == "other"
    assert server.pulls[1]["body"] == "new"


async def test_a_second_request_is_never_opened_and_a_finished_one_is_found(server, forge, pull):
    push(server, "other", "other")
    assert await client(server).open(BRANCH, "other", "Again", "") == pull
    assert await forge.find("other") is None
    server.close(1)
    assert (await forge.find(BRANCH)).state == "closed"
    assert len(server.pulls) == 1


async def test_a_refusal_to_open_carries_the_forges_words(forge):
    with pytest.raises(UserError, match="Validation Failed; no such branch"):
        await forge.open("absent", "main", "Add it", "")


async def test_checks_come_from_runs_and_statuses_on_every_page_of_the_current_head(server, forge, pull):
    server.page_size = 1
    server.check(pull.head, "lint", "skipped")
    server.status(pull.head, "deploy", "pending")
    assert (await forge.look(1)).checks == "pending"
    server.status(pull.head, "deploy", "success")
    assert (await forge.look(1)).checks == "green"
    server.check(pull.head, "test", "failure", "1 failed", [{"path": "a.py", "start_line": 3, "message": "boom"}])
    server.status(pull.head, "scan", "error", "crashed")
    request = await forge.look(1)
    assert request.checks == "failed"
    assert [(f.name, f.summary) for f in request.failures] == [
        ("test", "failure\n1 failed\na.py:3: boom"),
        ("scan", "crashed"),
    ]
    assert all(failure.url for failure in request.failures)
    head = push(server, BRANCH, "mended")
    request = await forge.look(1)
    assert (request.head, request.checks, request.merge_commit) == (head, "none", None)


async def test_only_standing_feedback_from_people_who_may_write_counts(server, forge, pull):
    server.permissions |= {"reader": "read", "owner": "admin"}
    for login in "reader", "stranger", "helper[bot]", None:
        server.comment(1, login, "Add my key.")
        server.review(1, login, "CHANGES_REQUESTED", "Add my key.")
    server.review(1, "owner", "CHANGES_REQUESTED", "Withdrawn.")
    server.review(1, "owner", "APPROVED")
    server.review(1, "maintainer", "CHANGES_REQUESTED", "Not yet.")
    server.comment(1, "maintainer", "Rename é.", path="file.txt", line=1)
    server.comment(1, "owner", "And the docs.")
    assert [(item.id, item.author, item.text, item.path) for item in (await forge.look(1)).feedback] == [
        ("change-request-11", "maintainer", "Not yet.", None),
        ("inline-12", "maintainer", "Rename é.", "file.txt"),
        ("comment-13", "owner", "And the docs.", None),
    ]


async def test_polling_is_conditional_and_sees_past_an_unchanged_full_page(server, forge, pull):
    for number in range(100):
        server.comment(1, "maintainer", str(number))
    first = await forge.look(1)
    server.calls.clear()
    assert await forge.look(1) == first
    assert {status for *_, status in server.calls} == {304}
    server.comment(1, "maintainer", "one more")
    assert (await forge.look(1)).feedback[100].text == "one more"


async def test_a_merge_moves_the_base_once(server, forge, pull):
    assert await forge.merge(1, pull.head, "squash") is None
    assert await forge.merge(1, pull.head, "squash") is None
    request = await forge.look(1)
    assert (request.state, request.merge_commit) == ("merged", git(server.origin, "rev-parse", "main"))
    assert (git(server.origin, "show", "main:file.txt"), git(server.origin, "rev-list", "--count", "main")) == (
        "work",
        "2",
    )


async def test_protection_a_moved_head_and_a_conflict_each_stop_a_merge(server, forge, pull):
    server.blocked = True
    assert "blocked" in await forge.merge(1, pull.head, "squash")
    server.blocked = False
    head = push(server, BRANCH, "more")
    assert "Head branch was modified" in await forge.merge(1, pull.head, "squash")
    base = push(server, "main", "conflict")
    assert "dirty" in await forge.merge(1, head, "squash")
    assert git(server.origin, "rev-parse", "main") == base


@pytest.mark.parametrize(
    ("answer", "earliest"),
    [
        (Answer(403, "Slow down", {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "9000000000"}), 9e9),
        (Answer(429, "Slow down", {"Retry-After": "3600"}), time.time() + 3600),
        (Answer(403, "You have exceeded a secondary rate limit"), time.time() + 60),
    ],
    ids=["primary", "secondary", "unstated"],
)
async def test_a_rate_limit_says_when_to_try_again(server, forge, answer, earliest):
    server.faults.append(answer)
    with pytest.raises(RateLimited) as limited:
        await forge.find(BRANCH)
    assert limited.value.retry_at >= earliest
    assert await forge.find(BRANCH) is None


async def test_an_outage_is_not_a_refusal(server, forge):
    server.faults.append(Answer(502, "Bad Gateway"))
    with pytest.raises(ForgeUnavailable, match="502"):
        await forge.merge(1, "0" * 40, "squash")


async def test_an_enterprise_remote_is_called_on_its_own_host(server):
    forge = client(server, "git@git.example.invalid:acme/shop.git", GH_REPO="", GH_ENTERPRISE_TOKEN="dummy")
    with pytest.raises(ForgeUnavailable, match="cannot reach"):  # the proxy refuses every tunnel
        await forge.check_access()
    assert {call[:2] for call in server.calls} == {("CONNECT", "git.example.invalid:443")}


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ({"GH_TOKEN": "wrong"}, r"Bad credentials\nRun: gh auth login"),
        ({"GH_TOKEN": ""}, "Run: gh auth login"),
        ({"PATH": "/nonexistent"}, "Install it"),
        ({"GH_REPO": "github.localhost/acme/absent"}, "Not Found"),
    ],
)
async def test_preflight_names_the_fix(server, env, message):
    with pytest.raises(UserError, match=message):
        await client(server, **env).check_access()


async def test_preflight_needs_write_access(server, forge):
    await forge.check_access()
    server.may_push = False
    with pytest.raises(UserError, match="may not write to acme/shop"):
        await forge.check_access()
