import os
import subprocess
import threading

import pytest

from tfdflow.sidecar import locks


@pytest.fixture
def path(tmp_path):
    return tmp_path / "lock"


def test_asking_about_a_lock_does_not_create_it(path):
    assert locks.is_free(path)
    assert not path.exists()


def test_a_lock_has_one_holder_and_is_let_go_after_an_error(path):
    with pytest.raises(KeyError), locks.held(path):
        assert locks.take(path) is None
        assert not locks.is_free(path)
        raise KeyError
    assert locks.is_free(path)


def test_one_who_asks_is_not_taken_for_the_holder(path):
    asking = locks.take(path, shared=True)
    assert locks.is_free(path)
    os.close(asking)


def test_waiting_ends_when_the_holder_lets_go(path):
    letting_go = threading.Timer(0.02, os.close, [locks.take(path)])
    letting_go.start()
    assert locks.is_free(path, wait=True)
    letting_go.join()


def test_a_child_inherits_a_lock_which_dies_with_it(path):
    descriptor = locks.take(path)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, pass_fds=[descriptor]) as child:
        os.close(descriptor)
        assert not locks.is_free(path)
        child.kill()
    assert locks.is_free(path)
