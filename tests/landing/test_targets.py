"""The branch and push targets, on whole runs."""

import re
import subprocess

import pytest

from tests.workshop import SOLO, wide


@pytest.fixture
def solo(workshop):
    def make(*args, **config):
        shop = workshop(*args, **config)
        shop.workflow(SOLO)
        return shop

    return make


def test_a_checked_out_branch_is_never_moved_and_catches_up_at_the_next_launch(solo):
    shop = solo()
    shop.git("switch", "-qc", "tfdflow/main")
    assert "was left where it is" in shop.run()
    assert (shop.git("rev-parse", "HEAD"), shop.git("status", "--porcelain")) == (shop.first, "")

    shop.git("switch", "-q", "main")
    assert "Nothing to do" in shop.run()
    assert shop.landed() == ["1.1.1"]

    theirs = shop.commit({"theirs.txt": ""})
    shop.git("push", "-q")
    shop.run("--goal", "One more")
    assert {"theirs.txt", "src/1.1.1/work.txt"} <= shop.files()
    assert shop.git("rev-parse", "main", at=shop.origin) == theirs, "nothing is pushed"
    shop.assert_only_gated_trees_landed()


def test_a_conflict_with_the_base_is_exit_2_and_the_way_out_works(solo):
    shop = solo(wide(2), files={"NEWS": "old\n"}, remote=False)
    shop.on(task="1.1.1", write={"NEWS": "theirs\n"})
    shop.run("--task", "1.1.1")
    shop.commit({"NEWS": "mine\n"})

    output = shop.run(status=2)
    assert "tfdflow/main conflicts with main in NEWS" in output
    assert not shop.calls(task="1.1.2")

    subprocess.run(re.search("Run `(.*?)`", output)[1], shell=True, cwd=shop.repo, env=shop.env, capture_output=True)
    shop.commit({"NEWS": "both\n"})
    shop.git("switch", "-q", "main")
    shop.run()
    assert (shop.landed(), shop.show("NEWS")) == (["1.1.1", "1.1.2"], "both")


def test_a_refused_push_shows_the_remotes_words_and_resume_lands_it(solo):
    shop = solo(land="push")
    hook = shop.origin / "hooks/pre-receive"
    hook.write_text("#!/bin/sh\necho 'main is frozen for the release'\nexit 1\n")
    hook.chmod(0o755)
    assert "main is frozen for the release" in shop.run(status=2)
    assert not shop.landed()

    hook.unlink()
    shop.tfdflow("resume")
    assert shop.landed() == ["1.1.1"]
    shop.assert_no_call_repeated()
    shop.assert_only_gated_trees_landed()
