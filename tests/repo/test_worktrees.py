"""What a job finds in its worktree, and what is made of what it leaves there."""

import os
import shlex
import shutil
import signal

import psutil
import pytest

from tests.workshop import until
from tfdflow.repo.pool import Pool

IGNORED = {".gitignore": ".env\nenv/\ntarget/\n*.tmp\n"}


def test_setup_runs_once_per_worktree_and_again_when_a_lock_file_changes(workshop, bench):
    shop = workshop(files=IGNORED | {"app/uv.lock": "one\n"}, remote=False)
    log = shop.folder / "setups"
    setup = f"cat app/uv.lock >> {log}; mkdir -p env; touch env/$(cat app/uv.lock) unignored.egg"
    jobs = bench(shop, setup=(setup,), lockfiles=("*.lock",))

    assert jobs.run("touch new.txt").changed == ("new.txt",)
    shop.commit({"other.txt": ""})
    assert jobs.run("ls env").excerpt == "one"
    assert jobs.run("echo {}", "read", agent=True).answer.reply == {}
    assert log.read_text() == "one\n"

    shop.commit({"app/uv.lock": "two\n"})
    assert jobs.run("ls env; git clean -fdxq").excerpt == "two"
    assert jobs.run("ls env").excerpt == "two"
    assert log.read_text() == "one\ntwo\ntwo\n"


def test_a_gate_keeps_its_caches_and_nothing_else_that_is_ignored(workshop, bench):
    jobs = bench(workshop(files=IGNORED, remote=False), keep=("target/",))
    jobs.run("touch from-an-agent.tmp")
    jobs.run("mkdir target; touch target/cache stale.tmp", "gate")
    assert jobs.run("ls -d target/* *.tmp 2>/dev/null; true", "gate").excerpt == "target/cache"


def test_copied_files_arrive_and_neither_they_nor_their_secrets_are_kept(workshop, bench):
    shop = workshop(files=IGNORED, remote=False)
    (shop.repo / ".env").write_text("DB_PASSWORD='hunter2-hunter2'\nMODE=development\n")
    shop.env |= {"MODEL_API_KEY": "sk-0123456789", "GH_TOKEN": "ghp_0123456789", "SSH_AUTH_SOCK": "/nowhere"}
    shop.git("config", "--global", "credential.helper", "!echo password=from-a-helper; :")
    jobs = bench(shop, copied=(".env",))

    outcome = jobs.run(
        "cat .env | tee leak.txt; env; git remote; git add -f .env; git commit -qm Mine; "
        "printf 'protocol=https\\nhost=example.invalid\\n' | git credential fill; true"
    )
    assert (outcome.changed, [held.paths for held in outcome.held_back]) == ((), [("leak.txt",)])
    assert "MODE=development" in jobs.run("cat .env").excerpt
    logs = "".join(path.read_text() for path in shop.sidecar.glob("runs/run/jobs/*/*/*") if path.is_file())
    assert "MODEL_API_KEY=****" in logs
    for text in ("hunter2", "sk-0123", "GH_TOKEN", "SSH_AUTH_SOCK", "from-a-helper", "origin"):
        assert text not in logs
    assert jobs.run("test -e .env || echo {}", "read", agent=True).answer.reply == {}
    assert shop.sidecar.stat().st_mode & 0o077 == 0


def test_jobs_side_by_side_share_no_temporary_folder_and_no_port(workshop, bench):
    jobs = bench(workshop(remote=False))
    script = "echo $TMPDIR $TFDFLOW_PORT_FIRST $TFDFLOW_PORT_LAST $(ls $TMPDIR); touch $TMPDIR/stray"
    jobs.run(script)
    seen = [jobs.run(script, access, release=False).excerpt.split() for access in ("build", "build", "gate")]
    assert [files for _, _, _, *files in seen] == [[], [], []]
    assert len({folder for folder, _, _ in seen}) == 3
    ports = [port for _, first, last in seen for port in range(int(first), int(last) + 1)]
    assert len(set(ports)) == len(ports) == 150


@pytest.mark.parametrize(
    "deed",
    [
        "git add -A; git commit -qm Mine; git switch -qc elsewhere",
        "rm .git",
        "touch $(git rev-parse --git-dir)/index.lock",
        "rm -rf $(git rev-parse --git-dir)",
        "git checkout -q HEAD^",
        "git init -q made",
        "rm -rf $(git rev-parse --git-common-dir)/refs",
    ],
)
def test_edits_are_kept_whatever_a_job_does_to_git_and_the_next_job_starts_clean(workshop, bench, deed):
    shop = workshop(remote=False)
    shop.commit({"latest.txt": "latest\n"})
    jobs = bench(shop)
    outcome = jobs.run(f"mkdir made; echo kept > made/work.txt; {deed}")
    assert (outcome.changed, jobs.show(outcome, "made/work.txt")) == (("made/work.txt",), "kept\n")
    going_on = jobs.run("git status --porcelain; git rev-parse HEAD; git branch --show-current", commit=outcome.commit)
    assert (going_on.excerpt, going_on.commit) == (outcome.commit, outcome.commit)
    assert jobs.run("git status --porcelain; ls").excerpt.split() == ["docs", "latest.txt"]


@pytest.mark.parametrize(
    "hide",
    [
        "git update-index --skip-worktree kept.txt",
        "git update-index --assume-unchanged kept.txt",
        "git config core.ignoreStat true; echo other > kept.txt; git add kept.txt",
        "git sparse-checkout set --no-cone /kept.txt",
        "git sparse-checkout set --sparse-index elsewhere",
    ],
)
def test_a_file_hidden_from_git_loses_no_edit_and_is_right_for_the_next_job(workshop, bench, hide):
    jobs = bench(workshop(remote=False, files={"kept.txt": "old\n"}))
    for text in ("first", "second"):
        outcome = jobs.run(f"{hide if text == 'first' else 'true'} && echo {text} > kept.txt")
        assert (outcome.changed, jobs.show(outcome, "kept.txt")) == (("kept.txt",), f"{text}\n")
    assert not jobs.run(f"{hide} && echo meddled > kept.txt", "gate").failed
    assert jobs.run("cat kept.txt; ls docs", "gate").excerpt.split() == ["old", "roadmap.md"]


def test_jobs_share_no_stash_branch_config_or_exclusion_but_keep_the_tags_and_the_config_of_setup(workshop, bench):
    shop = workshop(remote=False)
    shop.git("tag", "v1")
    jobs = bench(shop, setup=("git config from.setup yes",))
    deeds = "touch junk; git stash -uq; git switch -qc mine; git tag -d v1; git config from.job yes"
    deeds += "; common=$(git rev-parse --git-common-dir); mkdir -p $common/info; echo work >> $common/info/exclude"
    look = "git stash list; git branch --list mine; git config --get-regexp '^from'; git describe --tags; touch work"
    for beside_it in (False, True):
        assert not jobs.run(f"set -e; {deeds}", release=not beside_it).failed
        outcome = jobs.run(look)
        assert (outcome.excerpt.splitlines(), outcome.changed) == (["from.setup yes", "v1"], ("work",))


def obey(shop, outcome):
    """Run the command that ends each remark."""
    for remark in outcome.remarks:
        shop.git(*shlex.split(remark.partition("checkout: git ")[2]))


def test_edits_left_in_a_stash_are_rescued_as_patches_without_secrets(workshop, bench):
    shop = workshop(remote=False, files={"kept.txt": "old-public-1\n"})
    (shop.repo / ".env").write_text('API_KEY="line-0001\nline-0002"\nDB_PASSWORD=old-public-1\n')
    for setting in ("color.ui always", "diff.noprefix true", "diff.external false"):
        shop.git("config", "--global", *setting.split())
    jobs = bench(shop, copied=(".env",))
    for verb in ("pop", "apply"):
        outcome = jobs.run(f"echo new > kept.txt; git stash -q; git stash {verb} -q")
        assert (outcome.changed, outcome.remarks) == (("kept.txt",), ())

    outcome = jobs.run("cp .env kept.txt; git stash -q; printf 'a\\0b' > new.bin; git stash -uq; touch work")

    assert outcome.changed == ("work",)
    obey(shop, outcome)
    assert (shop.repo / "kept.txt").read_text() == 'API_KEY="*********\n*********"\nDB_PASSWORD=************\n'
    assert (shop.repo / "new.bin").read_text() == "a\0b"
    assert not jobs.run("touch more", commit=outcome.commit).remarks


def test_a_builder_that_is_cut_off_gets_its_stash_back(workshop, bench):
    jobs = bench(workshop(remote=False, files={"kept.txt": "old\n"}))
    outcome = jobs.run("echo new > kept.txt; touch added; git stash -uq; kill -9 $$", agent=True)
    assert (outcome.answer.fault.kind, outcome.changed, outcome.remarks) == ("crash", ("added", "kept.txt"), ())


def test_a_repository_begun_in_a_tracked_folder_reaches_no_later_job(workshop, bench):
    jobs = bench(workshop(remote=False))
    assert jobs.run("cd docs; git init -q; touch new.md").changed == ("docs/new.md",)
    assert jobs.run("ls -A docs").excerpt == "roadmap.md"


def test_a_job_takes_a_worktree_that_is_at_its_commit_or_else_the_longest_idle(workshop, bench):
    jobs = bench(workshop(remote=False))
    commits = [jobs.run(f"touch {name}").commit for name in "abcd"]
    names = [jobs.run("true", "read", commit=commit, release=False).worktree for commit in commits[:3]]
    for job in jobs.executor.pool.leases():
        jobs.executor.pool.release(job)
    assert [jobs.run("true", "read", commit=commits[n]).worktree for n in (1, 3)] == [names[1], names[0]]


def test_a_jobs_own_git_gc_deletes_nobody_elses_work(workshop, bench):
    jobs = bench(workshop(remote=False))
    outcome = jobs.run("echo kept > work.txt")
    collected = jobs.run("git gc --prune=now; git prune; git repack -ad; echo ran", "gate")
    assert collected.excerpt.endswith("ran")
    assert jobs.show(outcome, "work.txt") == "kept\n"


def test_the_next_item_goes_on_in_the_same_worktree_even_if_another_run_has_used_it_since(workshop, bench):
    shop = workshop(remote=False)
    ours, theirs = bench(shop), bench(shop)
    ours.run("true")
    ours.executor.pool.lease("run/task/other", "build")
    first = ours.run("touch first")
    ours.executor.pool.release("run/task/other")
    second = ours.run("touch second", commit=first.commit)
    assert second.worktree == first.worktree

    ours.executor.pool.lease("run/task/other", "build", prefer="build-1")
    assert theirs.run("touch theirs").worktree == first.worktree
    third = ours.run("ls", commit=second.commit)
    assert (third.worktree, third.excerpt.split()) == (first.worktree, ["docs", "first", "second"])


def test_a_guardian_is_used_again_and_one_that_was_killed_is_replaced(workshop, bench):
    jobs = bench(workshop(remote=False))
    first, second = (int(jobs.run("echo $PPID", "gate").excerpt) for _ in range(2))
    assert first == second
    os.kill(first, signal.SIGKILL)
    until(lambda: not psutil.pid_exists(first))
    outcome = jobs.run("echo $PPID", "gate")
    assert (outcome.answer.fault, int(outcome.excerpt) != first) == (None, True)


def test_a_deleted_worktree_is_a_fault_and_not_the_deletion_of_every_file(workshop, bench):
    jobs = bench(workshop(remote=False))
    outcome = jobs.run('here=$PWD; cd ..; rm -rf "$here"')
    assert (outcome.answer.fault.kind, outcome.commit) == ("crash", jobs.shop.first)
    assert jobs.run("ls").excerpt == "docs"


def test_the_pool_stops_growing_at_the_disk_floor_but_waits_for_no_dead_run(workshop, bench):
    jobs = bench(workshop(remote=False))
    pool, floor = Pool(jobs.clone), shutil.disk_usage(jobs.shop.folder).total / 1e9 + 1
    assert pool.lease("dead/task/1", "build", free_disk_gb=floor)
    second = pool.lease("run/task/1", "build", free_disk_gb=floor)
    assert not pool.lease("run/task/2", "build", free_disk_gb=floor)
    assert pool.lease("run/task/3", "gate", free_disk_gb=floor)
    pool.release("run/task/1")
    assert pool.lease("run/task/2", "build", free_disk_gb=floor).name == second.name


def with_submodule(shop):
    library = shop.folder / "library"
    shop.git("init", "-q", "-b", "main", library)
    shop.commit({"lib.txt": "one\n"}, at=library)
    shop.git("submodule", "add", "-q", "../library", "vendor")
    shop.commit({})
    return library


def test_a_jobs_stash_branches_and_config_in_a_submodule_end_with_it(workshop, bench):
    shop = workshop()
    with_submodule(shop)
    jobs = bench(shop, setup=("git -C vendor config from.setup yes",))
    deeds = "cd vendor; echo mine > lib.txt; git stash -q; git switch -qc mine; git config from.job yes"
    obey(shop, jobs.run(deeds))
    assert (shop.repo / "vendor/lib.txt").read_text() == "mine\n"
    look = jobs.run("cd vendor; git stash list; git branch --list mine; git config --get-regexp '^from'; cat lib.txt")
    assert (look.excerpt.splitlines(), look.remarks) == (["from.setup yes", "one"], ())

    committed = jobs.run("cd vendor; git switch -qc mine; touch new; git add new; git commit -qm New")
    assert (committed.changed, len(committed.remarks)) == ((), 1)
    assert jobs.run("ls vendor").excerpt == "lib.txt"


def test_setup_copy_and_keep_reach_into_a_submodule(workshop, bench):
    shop = workshop()
    shop.commit({".gitignore": "*.o\ncache/\n"}, at=with_submodule(shop))
    shop.git("pull", "-q", at=shop.repo / "vendor")
    shop.commit({})
    for name in (".env", "prod.env"):
        (shop.repo / "vendor" / name).touch()
    setup = f"cd vendor; touch made made.o; echo patched >> lib.txt; echo ran >> {shop.folder}/setups"
    jobs = bench(shop, setup=(setup,), copied=("*/*.env", "!vendor/prod.env"), keep=("cache/",))
    look = "cd vendor; cat lib.txt; git ls-files --others"
    for access, leave_files in {"build": "", "gate": "; touch stale stale.o"}.items():
        for _ in range(2):
            outcome = jobs.run(look + leave_files, access)
            assert (outcome.excerpt.split(), outcome.remarks) == (["one", ".env", "made", "made.o"], ())
    jobs.run("mkdir vendor/cache; touch vendor/cache/kept", "gate")
    assert "cache/kept" in jobs.run(look, "gate").excerpt
    assert (shop.folder / "setups").read_text() == "ran\n" * 2


@pytest.mark.parametrize(
    ("move", "path"), [("git -C vendor pull -q origin main", "vendor"), ("git submodule -q add {} extra", "extra")]
)
def test_a_submodule_lands_at_the_published_commit_beneath_a_builders_own(workshop, bench, move, path):
    shop = workshop()
    library, jobs = with_submodule(shop), bench(shop)
    published = shop.commit({"lib.txt": "two\n"}, at=library)

    outcome = jobs.run(f"{move.format(library)}; cd {path}; echo mine > new; git add new; git commit -qm Mine")

    assert jobs.clone.git("rev-parse", f"{outcome.commit}:{path}") == published
    [patch] = (shop.sidecar / "rescued").iterdir()
    assert ("+mine" in patch.read_text(), "two" in patch.read_text()) == (True, False)
    assert outcome.dropped == (f"{path}/",)


def test_a_submodule_that_is_published_nowhere_is_rescued_whole(workshop, bench):
    shop = workshop()
    made = "git init -q extra; cd extra; echo mine > new; git add new; git commit -qm Mine; cd .."
    outcome = bench(shop).run(f"{made}; git submodule -q add ./extra extra")
    assert "extra" not in outcome.changed
    obey(shop, outcome)
    assert (shop.repo / "extra/new").read_text() == "mine\n"


def test_submodules_are_checked_out_and_edits_inside_one_are_rescued(workshop, bench):
    shop = workshop()
    library, jobs = with_submodule(shop), bench(shop)

    edit = "cat vendor/lib.txt; git -C vendor update-index --skip-worktree lib.txt; echo mine > vendor/lib.txt"
    assert [jobs.run(edit, "gate").excerpt for _ in range(2)] == ["one", "one"]
    outcome = jobs.run(f"{edit}; touch outer.txt")
    assert (outcome.excerpt, outcome.changed) == ("one", ("outer.txt",))
    [patch] = (shop.sidecar / "rescued").iterdir()
    assert "+mine" in patch.read_text()
    assert str(patch) in outcome.remarks[0]

    shop.commit({"lib.txt": "two\n"}, at=library)
    shop.git("pull", "-q", at=shop.repo / "vendor")
    shop.commit({})
    assert jobs.run("cat vendor/lib.txt").excerpt == "two"
