import time

import pytest

from tfdflow.sidecar import claims
from tfdflow.sidecar.claims import Claims


@pytest.fixture
def ours(database):
    return Claims(database, "main", "first")


@pytest.fixture
def theirs(database):
    return Claims(database, "main", "second")


def test_a_task_belongs_to_one_run_until_that_run_releases_it(ours, theirs):
    assert ours.take("a", time.time())
    assert ours.take("a", time.time())
    theirs.release("a")
    theirs.mark_landed("a")
    assert not theirs.take("a", time.time())
    assert (ours.of_others(), theirs.of_others()) == ({}, {"a": "first"})
    ours.release("a")
    assert theirs.take("a", time.time())


def test_a_landed_task_is_taken_again_only_from_a_roadmap_that_was_read_since(ours, theirs):
    before = time.time() - 1
    ours.take("a", before)
    ours.mark_landed("a")
    ours.release("a")
    assert theirs.of_others() == {}
    assert not theirs.take("a", before)
    assert theirs.take("a", time.time() + 1)


def test_the_same_id_in_another_scope_is_another_task(database, ours):
    ours.take("a", 0)
    assert Claims(database, "release", "second").take("a", 0)
    assert sorted(claims.runs_holding(database, "a")) == ["first", "second"]
    assert claims.runs_in_scope(database, "main") == ["first"]
    ours.mark_landed("a")
    assert claims.runs_holding(database, "a") == ["second"]
    assert claims.runs_in_scope(database, "main") == []
