"""What a builder leaves that must not be committed, or must not be lost."""

import random
import string

import pytest

from tests.workshop import SOLO, plan, wide
from tfdflow.jobs.edits.leaks import leaks_in
from tfdflow.jobs.edits.tool_output import likely_source, made_by_tools
from tfdflow.jobs.secrets import Secrets, assignments


def noise(length, letters=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(letters, k=length))


@pytest.mark.parametrize(
    ("variable", "text", "leaks"),
    [
        ("SORT_KEY=created_at", "order by created_at", False),
        ("CACHE_KEY=users_v2_page", 'key = "users_v2_page"', False),
        ("TOKEN_TYPE=access_token", 'body["access_token"]', False),
        ("DB_PASSWORD=postgres", "image: postgres", False),
        ("SSH_KEY=/home/me/.ssh/id_ed25519", "/home/me/.ssh/id_ed25519", False),
        ("DB_PASSWORD=correcthorse", "DB_PASSWORD: 'correcthorse'", True),
        ("export MYSQL_PWD='dummy pwd 2' # local", 'connect("dummy pwd 2")', True),
        ("URL=postgres://me:hunter2-hunter2@db/app", "hunter2-hunter2", True),
        (f"STRIPE={noise(24)}", f'key = "{noise(24)}"', True),
        ("", f'token = "ghp_{noise(36)}"', True),
        ("", f'token = "ghp_{noise(36)}"  # pragma: allowlist secret', False),
        ("", f'token = "ghp_{"x" * 35}1"', False),
        ("", "x" * 100_000 + f' "AKIA{noise(16, string.ascii_uppercase)}"', True),
        ("", f"sha512-{noise(30)}AKIA{noise(16, string.ascii_uppercase)}", False),
        ("", f"-----BEGIN RSA PRIVATE KEY-----\n{noise(64)}\n", True),
        ("", 'if line == "-----BEGIN RSA PRIVATE KEY-----":', False),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_counts_as_a_secret(variable, text, leaks):
    assert bool(leaks_in(text, Secrets(private=[assignments(variable)]))) == leaks


def test_what_counts_as_tool_output_or_as_ignored_source():
    added = ["app/node_modules/a/b.js", "py/pyvenv.cfg", "py/bin/pip", "target/CACHEDIR.TAG", "a.py.orig", "py.txt"]
    assert set(made_by_tools(added).values()) == {"app/node_modules/", "py/", "target/", "a.py.orig"}
    ignored = ["lib/api.js", "lib/view.js", "lib/view.d.ts", "debug.log", "data/seed.csv", "data/other.csv"]
    assert likely_source(ignored, ["src/view.ts"], ["data/seed.csv", "data/**"]) == ["data/seed.csv", "lib/api.js"]


def test_tool_output_big_files_and_links_out_of_the_tree_are_left_out_and_named(workshop, bench):
    jobs = bench(workshop(remote=False, files={"action/node_modules/old.js": ""}))
    outcome = jobs.run(
        "mkdir -p node_modules/a env .GIT; touch node_modules/a/b.js env/pyvenv.cfg .GIT/HEAD;"
        "touch action/node_modules/new.js;"
        "truncate -s 51MB dump.sql; ln -s /etc absolute; ln -s ../../x docs/up; ln -s ../docs docs/inside"
    )
    assert outcome.changed == ("action/node_modules/new.js", "docs/inside")
    assert sorted(text.split()[0] for text in outcome.objections) == [".GIT/HEAD", "absolute", "docs/up", "dump.sql"]
    assert "env/, node_modules/" in outcome.remarks[0]
    assert jobs.run("ls -A", commit=outcome.commit).excerpt.split() == [".git", "action", "docs"]


@pytest.mark.parametrize(
    ("deed", "place"),
    [
        ("git switch -qc feature; {commit}; git checkout -q -", "branch feature"),
        ("{commit}; git checkout -q HEAD^", "the commit"),
        ("git worktree add -qb side ../side; (cd ../side; {commit})", "worktree side"),
        ("git worktree add -q .trees/side; echo precious > .trees/side/work.txt", "worktree side"),
        ("git switch -qc feature; {commit}; git checkout -q -; git merge -q feature", None),
        ("git switch -qc feature; {commit}; git checkout -q -; git checkout feature -- work.txt", None),
    ],
)
def test_work_on_a_builders_own_branch_or_worktree_is_committed_or_sent_back(workshop, bench, deed, place):
    shop = workshop(remote=False)
    shop.git("branch", "users-own")
    commit = "echo precious > work.txt; git add -A; git commit -qm Mine"
    outcome = bench(shop).run(f"set -e; {deed.format(commit=commit)}; touch other")
    assert not outcome.failed, outcome.excerpt
    if not place:
        assert (outcome.changed, outcome.objections) == (("other", "work.txt"), ())
        return
    [objection], [patch] = outcome.objections, (shop.sidecar / "rescued").iterdir()
    assert (outcome.changed, place in objection, "+precious" in patch.read_text()) == (("other",), True, True)
    assert not (shop.sidecar / "worktrees/side").exists()


def test_files_that_git_cannot_commit_at_all_are_saved_and_the_fault_is_the_jobs(workshop, bench):
    shop = workshop(remote=False)
    for key, value in {"clean": "false", "required": "true"}.items():
        shop.git("config", f"filter.broken.{key}", value)
    jobs = bench(shop)
    outcome = jobs.run("echo 'work filter=broken' > .gitattributes; echo precious > work")
    [saved] = (shop.sidecar / "rescued").iterdir()
    assert (str(saved) in outcome.answer.fault.text, (saved / "work").read_text()) == (True, "precious\n")
    assert jobs.run("touch next").changed == ("next",)


def test_a_secret_and_an_ignored_source_file_go_back_to_the_builder_and_reach_no_commit(workshop):
    shop = workshop(wide(2), files={".gitignore": "lib/\ndist/\n", "known.txt": "already-public-1\n"})
    shop.env |= {"API_TOKEN": "dummy-token-0123", "OLD_TOKEN": "already-public-1", "SORT_KEY": "created_at"}
    shop.on(phase="plan", reply=plan({"id": "a", "writes": []}, {"id": "b", "needs": ["a"]}))
    written = {"app.py": "created_at\ndummy-token-0123\nalready-public-1\n", "lib/api.js": "code", "dist/app.js": ""}
    shop.on(task="1.1.1", item="a", write=written)
    shop.on(task="1.1.1", item="b", write={}, shell="cat lib/api.js > b-saw")
    shop.on(task="1.1.1", item="fix", write={".gitignore": "dist/\n"}, shell="sed -i s/dummy-token-0123/TOKEN/ app.py")
    shop.on(task="1.1.2", item="a", write={"lazy.py": "dummy-token-0123\n"})
    shop.run(status=1)

    assert shop.statuses()["1.1.2"] == "parked"
    assert (shop.landed(), shop.show("app.py")) == (["1.1.1"], "created_at\nTOKEN\nalready-public-1")
    assert (shop.show("lib/api.js"), shop.show("b-saw"), "dist/app.js" in shop.files()) == ("code", "code", False)
    [fix] = shop.calls(task="1.1.1", item="fix")
    for told in (fix["prompt"], shop.notes()):
        assert "line 2 holds the value of API_TOKEN" in told and "lib/api.js" in told and "dist/app.js" not in told
    assert "dummy-token-0123" not in shop.git("log", "--all", "-p") + shop.notes()


def test_a_task_that_is_mended_by_hand_does_not_land_without_the_file_that_was_held_back(workshop):
    shop = workshop(wide(1), remote=False)
    shop.workflow(SOLO)
    shop.env |= {"API_TOKEN": "dummy-token-0123"}
    shop.on(phase="implement", write={"app.py": "dummy-token-0123\n", "other.py": ""})
    shop.run(status=1)
    assert shop.ask("assess")["branches"][0]["evidence"]["held_back"] == ["app.py"]
    assert "lacks app.py" in shop.tfdflow("adopt", "1.1.1")
    shop.tfdflow("resume", status=1)

    assert "app.py" in shop.tfdflow("open", "1.1.1")
    opened = shop.sidecar / "open/1.1.1"
    assert (opened / "app.py").read_text() == "dummy-token-0123\n"
    shop.commit({"app.py": "TOKEN\n"}, at=opened)
    shop.tfdflow("adopt", "1.1.1")
    shop.tfdflow("resume")
    assert shop.show("app.py") == "TOKEN"


def test_a_builders_main_is_the_commit_that_its_work_starts_from(workshop):
    shop = workshop(wide(2), files={"NEWS": "old\n"})
    shop.workflow(SOLO)
    shop.git("branch", "stale")
    shop.on(task="1.1.1", write={"NEWS": "day 1\n"})
    shop.on(task="1.1.2", shell="git checkout main -- NEWS; git branch --format='%(refname)' | grep heads > branches")
    shop.run("--task", "1.1.1")
    shop.run()
    assert (shop.show("NEWS"), shop.show("branches")) == ("day 1", "refs/heads/main")
