"""Whole runs on repositories that are not the plain kind."""

import shutil
import subprocess

import pytest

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
