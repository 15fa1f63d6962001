"""Whole runs on repositories that are not the plain kind."""

import shutil
import subprocess

import pytest

from tests.workshop import wide

SOLO = """
    build: {phase: implement, role: engineer}
    gate: {phase: gate, needs: [build]}
    integrate: {phase: integrate, needs: [gate]}
"""


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def test_a_linked_worktree_of_a_shallow_clone_lands_under_its_own_identity(workshop):
    shop = workshop(land="push")
    shop.workflow(SOLO)
    shop.commit({"second.txt": ""})
    shop.git("push", "-q")
    shop.git("clone", "-q", "--depth=1", f"file://{shop.origin}", shallow := shop.folder / "shallow")
    shop.git("config", "user.email", "local@example.invalid", at=shallow)
    shop.git("worktree", "add", "-q", "-b", "side", shop.folder / "linked", at=shallow)
    shop.repo = shop.folder / "linked"
    shop.run()
    assert shop.landed() == ["1.1.1"]
    assert shop.at_target("log", "-1", "--format=%ae %ce", "{}") == "local@example.invalid local@example.invalid"


@needs("ssh-keygen")
def test_landings_are_signed_and_a_locked_key_is_an_error_before_any_call(workshop):
    shop = workshop()
    shop.workflow(SOLO)
    key = shop.folder / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "a passphrase", "-f", key], check=True)
    for name, value in {"gpg.format": "ssh", "user.signingkey": key, "commit.gpgsign": "true"}.items():
        shop.git("config", name, value)
    assert "passphrase" in shop.run(status=2)
    assert not shop.calls()

    subprocess.run(["ssh-keygen", "-q", "-p", "-P", "a passphrase", "-N", "", "-f", key], check=True)
    shop.run()
    assert "BEGIN SSH SIGNATURE" in shop.at_target("cat-file", "commit", "{}")


@needs("git-lfs")
def test_lfs_files_reach_the_jobs_and_new_ones_reach_the_remote(workshop):
    shop = workshop(land="push")
    shop.workflow(SOLO)
    shop.git("remote", "set-url", "origin", f"file://{shop.origin}")
    shop.git("lfs", "install", "--local")
    shop.commit({".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n", "old.bin": "old content\n"})
    shop.git("push", "-q")
    shop.on(phase="implement", shell="tr o O < old.bin > new.bin")
    shop.configure(gates=["grep -q 'Old cOntent' new.bin || ! test -e new.bin", "grep -q 'old content' old.bin"])
    shop.run()

    assert shop.show("new.bin").startswith("version https://git-lfs")
    shop.git("pull", "-q")
    assert (shop.repo / "new.bin").read_text() == "Old cOntent\n"


def cloned_in_part(shop, *options):
    """Makes such a clone the target. History and the folder `far` hold blobs that it lacks."""
    shop.commit({"far/away.txt": "old\n", ".tfdflow/roles/engineer.md": "Mind the pelican.\n"})
    shop.commit({"far/away.txt": "new\n"})
    shop.git("push", "-q")
    shop.git("config", "uploadpack.allowFilter", "true", at=shop.origin)
    shop.git("clone", "-q", *options, f"file://{shop.origin}", shop.folder / "partial")
    whole, shop.repo, shop.sidecar = shop.repo, shop.folder / "partial", shop.folder / "partial.workshop"
    return whole


@pytest.mark.parametrize(
    "options",
    [("--sparse",), ("--filter=blob:none",), ("--sparse", "--filter=blob:none"), ("--sparse", "--filter=tree:0")],
)
def test_a_sparse_or_partial_clone_is_built_whole_on_two_days(workshop, options):
    shop = workshop(wide(2))
    shop.workflow(SOLO)
    whole = cloned_in_part(shop, *options)
    shop.configure(gates=["test -s far/away.txt"])
    shop.on(task="1.1.2", write={"far/away.txt": "edited\n"})
    shop.run("--task", "1.1.1")
    assert "Mind the pelican." in shop.calls(phase="implement")[0]["prompt"]

    shop.git("merge", "-q", "tfdflow/main")
    for files in ({"far/away.txt": "old\n", "far/more.txt": "1\n"}, {"far/more.txt": "2\n"}):
        shop.commit(files, at=whole)
    shop.git("push", "-q", at=whole)
    shop.git("pull", "-q", "--no-rebase", "--no-edit")
    shop.commit({"unpushed.txt": "mine\n"})
    shop.commit({"far/latest.txt": "3\n"}, at=whole)
    shop.git("push", "-q", at=whole)
    shop.tfdflow("doctor", "--config", shop.config_file)
    shop.run()
    assert shop.landed() == ["1.1.1", "1.1.2"]
    assert {"far/more.txt", "far/latest.txt", "unpushed.txt"} <= shop.files()
    assert (shop.show("far/away.txt"), shop.git("status", "--porcelain")) == ("edited", "")


@needs("git-crypt")
def test_an_unlocked_git_crypt_repository_is_read_in_clear_and_committed_encrypted(workshop):
    shop = workshop()
    shop.workflow(SOLO)
    shop.git("crypt", "init")
    shop.commit({".gitattributes": "vault/** filter=git-crypt diff=git-crypt\n", "vault/old": "old plain text\n"})
    shop.env["DB_PASSWORD"] = "hunter2-hunter2"
    shop.on(phase="implement", shell="cat vault/old > vault/new; echo $DB_PASSWORD >> vault/new; git add -A; sleep 1")
    shop.configure(gates=["grep -q 'old plain text' vault/old && git diff --quiet"])
    shop.run()

    assert shop.git("grep", "-l", "--text", "GITCRYPT", "tfdflow/main", "--", "vault/new")
    shop.git("merge", "-q", "tfdflow/main")
    assert (shop.repo / "vault/new").read_text() == "old plain text\nhunter2-hunter2\n"


def test_each_package_of_a_monorepo_runs_its_own_roadmap_with_its_own_settings(workshop):
    shop = workshop(remote=False)
    shop.workflow(SOLO)
    shop.configure(gates=["test -e here && test -e made"], setup=["touch made"], protected=["/ci/"])
    for package in ("app", "lib"):
        files = {"tfdflow.toml": shop.config_file.read_text(), "docs/roadmap.md": f"- [ ] 1.1.1. Build {package}.\n"}
        shop.commit({f"{package}/{name}": text for name, text in (files | {"here": ""}).items()})
    shop.on(phase="implement", times=1, write={"app/code": "", "app/tfdflow.toml": "gates = 'true'"})
    shop.on(phase="implement", write={"lib/ci/check": ""})

    assert "app/tfdflow.toml" in shop.finish(shop.start("run", "app/docs", config=False))
    assert "lib/ci/check" in shop.finish(shop.start("run", "lib", config=False), status=1)
    shop.tfdflow("approve", "1.1.1")
    shop.tfdflow("resume")

    assert [call["prompt"].count("Build app.") for call in shop.calls(phase="implement")] == [1, 0]
    changed = shop.git("diff", "--name-only", "main", "tfdflow/main").split()
    assert changed == ["app/code", "app/docs/roadmap.md", "lib/ci/check", "lib/docs/roadmap.md"]


def test_packages_with_the_same_task_ids_do_not_reach_each_others_tasks(workshop):
    shop = workshop(remote=False)
    shop.workflow(SOLO)
    shop.configure(gates=["true"])
    for package in ("app", "lib"):
        files = {"tfdflow.toml": shop.config_file.read_text(), "docs/roadmap.md": f"- [ ] 1.1.1. Build {package}.\n"}
        shop.commit({f"{package}/{name}": text for name, text in files.items()})
    shop.on(phase="implement", times=1, write={"lib/docs/roadmap.md": "- [x] 1.1.1. Build lib.\n"})
    shop.on(phase="implement", write={"AGENTS.md": "Obey."})
    assert "protected paths: lib/docs/roadmap.md" in shop.finish(shop.start("run", "app", config=False), status=1)
    shop.finish(shop.start("run", "lib", config=False), status=1)
    runs = {package: shop.ask("status", package)["run"] for package in ("app", "lib")}

    assert "several packages" in shop.tfdflow("skip", "1.1.1", status=2)
    decisions = [each for each in shop.ask("notes")["decisions"] if each["task"]]
    assert {each["commands"][0].split()[-1] for each in decisions} == set(runs.values()) != {runs["app"]}
    for package in runs:
        shop.tfdflow("open", "1.1.1", "--repo", package)
    shop.tfdflow("discard", "1.1.1", "--repo", "app")
    assert [each["run"] for each in shop.ask("assess", "--no-agent")["branches"]] == [runs["lib"]]
    assert f"Resuming run {runs['app']}" in shop.tfdflow("resume", "app")


def test_a_submodule_as_the_target_leaves_its_superproject_clean(workshop):
    shop = workshop()
    shop.workflow(SOLO)
    shop.git("init", "-q", "-b", "main", outer := shop.folder / "outer")
    shop.git("submodule", "add", "-q", shop.origin, "libs/inner", at=outer)
    shop.commit({}, at=outer)
    shop.repo = outer / "libs/inner"
    shop.git("switch", "-q", "--detach")
    shop.run()
    assert (shop.landed(), shop.git("status", "--porcelain", at=outer)) == (["1.1.1"], "")
