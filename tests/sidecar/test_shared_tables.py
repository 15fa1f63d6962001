"""What all runs share: passes, pauses and proposals."""

from tfdflow.sidecar import passes, pauses, proposals


def test_a_pass_is_found_by_its_key_even_if_the_gates_said_nothing(database):
    passes.add(database, "silent", job="one", seconds=1, excerpt="")
    assert passes.excerpt(database, "silent") == ""
    assert passes.excerpt(database, "other") is None


def test_passes_say_how_long_gates_take(database):
    assert (passes.latest_seconds(database), passes.mean_seconds(database)) == (0, 0)
    for key, seconds in ("a", 100), ("b", 30), ("a", 10):
        passes.add(database, key, job="one", seconds=seconds, excerpt="")
    assert (passes.latest_seconds(database), passes.mean_seconds(database)) == (10, 20)


def test_an_agents_new_pause_replaces_its_old_one(database):
    pauses.put(database, "one", until=10, reason="busy")
    pauses.put(database, "two", until=20, reason="busy")
    pauses.put(database, "one", until=30, reason="out of quota")
    assert pauses.latest(database) == [("two", 20, "busy"), ("one", 30, "out of quota")]


def proposal(key, scope="main", title="Add a cache"):
    return proposals.ProposalRow(scope, key, run="first", task="1.1.1", step="1.1", title=title, text="")


def test_a_proposal_is_kept_once_in_each_scope(database):
    for each in proposal("b"), proposal("a"), proposal("b", title="Again"), proposal("b", scope="other"):
        proposals.add(database, each)
    assert proposals.undecided(database, "main") == [proposal("b"), proposal("a")]
    assert len(proposals.undecided(database)) == 3


def test_a_proposal_is_decided_once_and_does_not_come_back(database):
    proposals.add(database, proposal("a"))
    assert proposals.decide(database, "other", "a", "dropped") is None
    assert proposals.decide(database, "main", "a", "dropped") == "Add a cache"
    assert proposals.decide(database, "main", "a", "added") is None
    proposals.add(database, proposal("a"))
    assert proposals.undecided(database) == []
