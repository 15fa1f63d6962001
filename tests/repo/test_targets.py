"""Whole runs on repositories that are not the plain kind."""

import shutil
import subprocess

import pytest

from tests.workshop import SOLO, wide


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
