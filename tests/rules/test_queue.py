"""The landing queue's rules. A tree is the set of tasks in it, and each test says which gate ends, and how."""

import pytest

from tfdflow.model.backlog import NO_TASKS
from tfdflow.model.changes import Change, GateResult, Obstacle, Point
from tfdflow.rules.queue import actions, results
from tfdflow.rules.queue.decide import decide
from tfdflow.rules.queue.state import Queue


def point(tree):
    return Point(f"at {tree}", tree, NO_TASKS)


class Bench:
    """A tree is spelt as its tasks' letters, after a dot. Tasks in `sharing` all change one file."""

    def __init__(self, slots=1, sharing=""):
        self.queue = Queue(point("."), slots, base_in_doubt=False, usual_seconds=100, passed={".": "passed"})
        self.remote, self.sharing, self.now, self.lock_is_free = ".", sharing, 1, True
        self.started, self.cancelled, self.rulings, self.reports = [], [], {}, []

    def ask(self, tasks, wants="check", priority=1):
        for task in tasks:
            paths = frozenset([f"src/{task}.py", *(["NEWS"] if task in self.sharing else [])])
            known = self.queue.entries.get(task)
            change = known.change if known else Change(task, self.queue.tip.tree, task, "", paths)
            self.rulings.pop(task, None)
            if wants == "preview":
                self.queue.preview(change)
            else:
                self.queue.ask(change, wants, priority, self.now)
        self.settle()

    def end(self, tree, output=None):
        """With an `output`, the gate is red."""
        self.act(results.gate_ended(self.queue, tree, GateResult(output is None, output or "passed", seconds=100)))
        self.settle()

    def run_gates(self, is_red):
        while self.running:
            self.end(self.running[0], "failed" if is_red(self.running[0]) else None)

    @property
    def running(self):
        return list(self.queue.gates)

    def settle(self):
        while decided := decide(self.queue, self.now):
            self.act(decided)

    def act(self, decided):
        for action in decided:
            match action:
                case actions.BuildCandidate(change, onto):
                    new = set(onto.tree) - set(change.base)
                    conflicts = change.task in self.sharing and new.intersection(self.sharing)
                    built = Obstacle(("NEWS",)) if conflicts else point("".join(sorted(onto.tree + change.task)))
                    results.candidate_built(self.queue, change, onto, built)
                case actions.FetchTip():
                    results.tip_seen(self.queue, point(self.remote))
                case actions.MoveRef(stack):
                    if self.remote == self.queue.tip.tree:
                        self.remote = [self.queue.tip, *stack.values()][-1].tree
                        for task in stack:
                            self.queue.withdraw(task)
                    results.tip_seen(self.queue, point(self.remote))
                case actions.TakeLock():
                    results.lock_tried(self.queue, got_it=self.lock_is_free)
                case actions.StartGate(gate):
                    self.started.append(gate.tree)
                case actions.CancelGate(gate):
                    self.cancelled.append(gate.tree)
                    results.gate_ended(self.queue, gate.tree, GateResult(False, "", cancelled=True))
                case actions.GiveRuling(task, ruling):
                    self.rulings[task] = ruling.result
                case actions.ReportFlaky() | actions.ReportRedBase():
                    self.reports.append(action)


def test_all_that_waits_shares_one_gate_and_then_lands_with_no_other():
    bench = Bench()
    bench.ask("abc")
    bench.end(".abc")
    assert bench.rulings == dict.fromkeys("abc", "green")
    bench.ask("abc", "land")
    assert (bench.remote, bench.started) == (".abc", [".abc"])


def test_a_landing_needs_a_pass_on_its_own_tree_and_holds_the_lock_until_it_has_one():
    bench = Bench()
    bench.ask("ab")
    bench.end(".ab")
    bench.ask("b", "land")
    assert (bench.remote, bench.running, bench.queue.lock) == (".", [".b"], "held since the fetch")
    bench.end(".b")
    assert (bench.remote, bench.queue.lock) == (".b", "free")


def test_nothing_lands_while_another_run_has_the_lock():
    bench = Bench()
    bench.ask("a")
    bench.end(".a")
    bench.lock_is_free = False
    bench.ask("a", "land")
    assert bench.remote == "."
    bench.lock_is_free = True
    results.time_passed(bench.queue)
    bench.settle()
    assert bench.remote == ".a"


def test_a_landing_that_loses_the_race_is_gated_again_on_the_winners_commit():
    bench = Bench()
    bench.ask("a")
    bench.end(".a")
    bench.remote = ".z"
    bench.ask("a", "land")
    assert (bench.remote, bench.running) == (".z", [".az"])


@pytest.mark.parametrize("culprit", "abcdefgh")
def test_a_red_batch_of_eight_is_halved_until_only_its_culprit_is_blamed(culprit):
    bench = Bench()
    bench.ask("abcdefgh")
    bench.run_gates(lambda tree: culprit in tree)
    assert bench.rulings == dict.fromkeys("abcdefgh", "green") | {culprit: "red"}
    assert bench.started.count(f".{culprit}") == 2
    assert len(bench.started) <= 8


def test_the_files_that_a_red_gate_names_choose_what_is_gated_next_and_blame_nobody():
    bench = Bench(slots=2)
    bench.ask("abcd")
    bench.end(".abcd", "error in src/c.py")
    assert sorted(bench.running) == [".abd", ".c"]
    bench.run_gates(lambda tree: "b" in tree)
    assert bench.rulings == {"a": "green", "b": "red", "c": "green", "d": "green"}


def test_a_flaky_gate_is_reported_and_blames_nobody():
    bench = Bench()
    bench.ask("a")
    bench.end(".a", "a timeout")
    assert not bench.rulings
    bench.end(".a")
    assert (bench.rulings, bench.reports) == ({"a": "green"}, [actions.ReportFlaky("a timeout")])


def test_of_two_that_are_green_alone_and_red_together_one_lands_and_the_other_is_sent_back():
    bench = Bench()
    bench.ask("ab")
    bench.run_gates(lambda tree: tree == ".ab")
    assert bench.rulings == {"a": "green", "b": "green"}
    bench.ask("ab", "land")
    bench.run_gates(lambda tree: tree == ".ab")
    assert (bench.remote, bench.rulings) == (".a", {"b": "red"})


def test_a_base_that_someone_else_broke_stops_the_run_and_blames_no_task():
    bench = Bench()
    bench.remote, bench.queue.tip_may_have_moved = ".z", True
    bench.ask("a")
    bench.run_gates(lambda tree: "z" in tree)
    assert bench.started == [".az", ".az", ".z", ".z"]
    assert (bench.rulings, bench.reports) == ({}, [actions.ReportRedBase("failed")])


def test_eight_tasks_that_change_one_file_all_land_with_one_repair_each():
    tasks, repairs = "abcdefgh", []
    bench = Bench(sharing=tasks)
    bench.ask(tasks)
    while len(bench.remote) <= len(tasks):
        bench.run_gates(lambda tree: False)
        task, result = next(iter(bench.rulings.items()))
        if result == "conflict":
            repairs.append(task)
        bench.ask(task, "check" if result == "conflict" else "land")
    assert len(repairs) == len(set(repairs)) == 7


@pytest.mark.parametrize(("seconds", "restarts"), [(10, True), (40, False)])
def test_only_a_gate_that_has_just_begun_is_restarted_for_latecomers(seconds, restarts):
    bench = Bench()
    bench.ask("a")
    bench.now += seconds
    bench.ask("b")
    assert bench.running == [".ab" if restarts else ".a"]


def test_latecomers_cannot_keep_a_gate_from_ever_ending():
    bench = Bench()
    for task in "abcdef":
        bench.ask(task)
    assert (bench.cancelled, bench.running) == ([".a", ".ab", ".abc"], [".abcd"])


@pytest.mark.parametrize(("seconds", "gives_way"), [(50, True), (90, False)])
def test_a_gate_gives_way_to_a_longer_path_unless_it_is_nearly_done(seconds, gives_way):
    bench = Bench()
    bench.ask("a")
    bench.now += seconds
    bench.ask("b", priority=5)
    assert bench.cancelled == ([".a"] if gives_way else [])


def test_a_spare_slot_checks_unfinished_work_and_gives_way_to_anyone_who_waits():
    bench = Bench()
    bench.ask("a", "preview")
    bench.end(".a", "half done")
    assert (bench.queue.early_failures, bench.rulings) == ({"a": "half done"}, {})
    bench.ask("b", "preview")
    bench.now += 99
    bench.ask("c")
    assert (bench.cancelled, bench.running) == ([".b"], [".c"])


def test_a_gate_that_nobody_waits_for_is_cancelled_and_none_starts_in_a_run_that_is_stopping():
    bench = Bench()
    bench.ask("a")
    bench.queue.withdraw("a")
    bench.queue.draining = True
    bench.ask("b")
    assert (bench.cancelled, bench.running) == ([".a"], [])
