"""A backlog that a source makes from plain ids, and back-off."""

from tfdflow.model.backlog import Backlog, ListedTask
from tfdflow.model.backoff import backoff


def test_unknown_ids_repeated_ids_and_cycles_block_only_their_own_tasks():
    rows = [("a", ""), ("b", "a"), ("c", "x"), ("d", "e"), ("e", "d"), ("f", ""), ("f", "")]
    backlog = Backlog.of("list", {}, [ListedTask(t, t, False, n, t, tuple(needs)) for n, (t, needs) in enumerate(rows)])
    kinds = [(problem.task, problem.kind) for problem in backlog.problems]
    assert kinds == [("c", "unknown"), ("d", "cycle"), ("e", "cycle"), ("f", "duplicate")]
    assert (backlog.ready, backlog.critical_path()) == (["a"], ["a", "b"])


def test_back_off_doubles_up_to_its_limit_however_long_the_failures_go_on():
    assert [backoff(failures, first=1, longest=5) for failures in (1, 2, 3, 4, 10_000)] == [1, 2, 4, 5, 5]
