"""The simulation can be replayed, and it can fail. `make simulate` runs it at length."""

import importlib
import inspect
import os
import subprocess
import sys
from pathlib import Path

import pytest

from simulation.__main__ import main
from simulation.night import simulate

FAULTS = {
    "a landing skips its gate": (
        "queue.decide._use_earlier_passes",
        "if top.tree not in queue.passed:",
        "if top.tree not in queue.passed and part[-1].wants != 'land':",
        "the ref moves only to a tree that was gated green",
    ),
    "one red gate is enough for blame": (
        "queue.decide._settle_failures",
        "if len(failures) < CONFIRMATIONS:",
        "if False:",
        "no task is blamed for a flaky gate or for another task",
    ),
    "the base is never doubted": (
        "queue.decide._settle_failures",
        "if onto.commit == queue.tip.commit and onto.tree not in queue.passed:",
        "if False:",
        "no task is blamed for a red base",
    ),
    "a task is built before its dependency has landed": (
        "scheduler.readiness.how_far",
        'return "plan" if lookahead else "wait"',
        'return "build"',
        "a task lands after all that it needs",
    ),
    "a job that outlived a crash takes no slot": (
        "scheduler.decide._reattach",
        "schedule.slots.occupy(step, step.task, aside=_takes_no_task_slot(state))",
        "pass",
        "limits.",
    ),
    "a task that is skipped stays in the queue": (
        "scheduler.reactions.react",
        'return withdraw(schedule, state, "it is closed") + _let_go(state)',
        "return _let_go(state)",
        "a closed task does not land",
    ),
    "dependants are not told of a landing": (
        "scheduler.decide._tell_dependants",
        "schedule.look_at(schedule.graph.dependants[state.id])",
        "pass",
        "one task's failure stops only its dependants",
    ),
}


def plant(monkeypatch, where, old, new):
    """Replace one line of a rule, for every module that has imported it."""
    module_name, _, name = f"tfdflow.rules.{where}".rpartition(".")
    module = importlib.import_module(module_name)
    source = inspect.getsource(getattr(module, name))
    assert source.count(old) == 1, "the rule has changed, so plant its fault afresh"
    faulty = dict(vars(module))
    exec(source.replace(old, new), faulty)
    monkeypatch.setattr(getattr(module, name), "__code__", faulty[name].__code__)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_planted_in_the_rules_breaks_its_promise_within_the_seeds_that_ci_runs(monkeypatch, fault):
    *planted, promise = FAULTS[fault]
    with monkeypatch.context() as patch:
        plant(patch, *planted)
        found = next(verdict for verdict in map(simulate, range(2000)) if verdict.broken)
    assert found.broken.startswith(promise)
    assert simulate(found.seed).broken is None


def test_a_failing_seed_prints_its_trace_and_the_command_that_replays_it(monkeypatch, capsys):
    plant(monkeypatch, *FAULTS["a landing skips its gate"][:3])
    seed = next(verdict.seed for verdict in map(simulate, range(2000)) if verdict.broken)
    monkeypatch.setattr(sys, "argv", ["simulation", "--replay", str(seed)])
    assert main() == 1
    *trace, _, verdict, replay = capsys.readouterr().out.splitlines()
    assert "MoveRef" in trace[-1]
    assert verdict == f"Seed {seed} breaks the promise that the ref moves only to a tree that was gated green."
    assert f"--replay {seed}" in replay


def test_a_seed_gives_the_same_trace_in_any_process():
    script = "from simulation.night import simulate\nfor seed in range(15): print(simulate(seed, tracing=True).trace)"
    traces = [
        subprocess.check_output(
            [sys.executable, "-c", script], cwd=Path(__file__).parents[2], env=os.environ | {"PYTHONHASHSEED": order}
        )
        for order in "12"
    ]
    assert traces[0] == traces[1]
    assert b"killed" in traces[0]
