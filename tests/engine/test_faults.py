"""How far a fault reaches."""

import os

import pytest

from tests.workshop import SOLO, chain, plan, until, wide
from tfdflow.model.config import Config
from tfdflow.model.errors import RunFault, TaskFault, UserError, fault_in_files


def test_trouble_with_a_tasks_files_is_its_own_unless_the_machine_is_the_cause():
    assert type(fault_in_files("x", UserError("error: invalid path '.GIT'"))) is TaskFault
    assert type(fault_in_files("x", OSError(28, os.strerror(28)))) is RunFault
    assert type(fault_in_files("x", UserError("Could not resolve host: git.example.invalid"))) is RunFault


def test_one_tasks_files_or_missing_tool_park_it_and_no_other(workshop):
    shop = workshop(wide(4), remote=False, limits={"parked_in_a_row": 9})
    shop.workflow(
        """
        build: {phase: implement, role: engineer}
        gate: {phase: gate, needs: [build]}
        lint: {phase: review, command: 'test $TFDFLOW_TASK != 1.1.1 || no-such-linter', needs: [gate]}
        review: {phase: review, role: code-reviewer, needs: [gate]}
        integrate: {phase: integrate, needs: [lint, review]}
        """
    )
    shop.on(task="1.1.2", node="review", exit=127)
    submodule = "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),sub; mkdir sub"
    shop.on(task="1.1.3", node="build", write={".gitmodules": '[submodule "s"]\npath=sub\nurl=./no\n'}, shell=submodule)
    shop.run(status=1)
    statuses = shop.statuses()
    assert [statuses[task] for task in wide(4)] == ["parked", "parked", "parked", "landed"]


def test_a_task_that_is_adopted_before_its_dependency_is_built_waits_for_it(workshop):
    shop = workshop(chain(3), remote=False)
    shop.git("switch", "-qc", "mine")
    shop.commit({"mine": ""})
    shop.git("switch", "-q", "main")
    shop.on(node="design-review", times=1, reply={"verdict": "fail"})
    shop.run(status=1)
    shop.tfdflow("adopt", "1.1.2", "--branch", "mine")
    shop.tfdflow("resume", status=1)
    shop.tfdflow("retry", "1.1.1")
    shop.tfdflow("resume")
    assert shop.landed() == list(chain(3))


def test_the_operators_pause_outlasts_an_outage_and_can_be_resumed(workshop):
    shop = workshop(chain(2), land="push")
    shop.workflow(SOLO)
    down, remote = shop.folder / "down", shop.folder / "remote"
    remote.write_text(f'test -e {down} && echo "Connection refused" >&2 && exit 1\nexec "$1" {shop.origin}\n')
    shop.git("config", "protocol.ext.allow", "always")
    shop.git("remote", "set-url", "origin", f"ext::sh {remote} %S")
    shop.on(task="1.1.1", shell=f"touch {down}")
    run = shop.start()
    shop.wait_for_output(run, "waiting for the remote")
    shop.tfdflow("pause")
    until(lambda: shop.ask("status")["reason"] == "by the operator")
    down.unlink()
    shop.wait_for_output(run, "landed as")
    assert shop.ask("status")["state"] == "paused"
    shop.tfdflow("resume")
    shop.finish(run)
    assert shop.landed() == ["1.1.1", "1.1.2"]


def test_an_endless_deadline_works_and_an_endless_cap_is_refused(workshop):
    shop = workshop(remote=False, limits=dict.fromkeys(("agent_seconds", "gate_seconds", "idle_seconds"), float("inf")))
    shop.workflow(SOLO)
    shop.run()
    assert shop.landed() == ["1.1.1"]
    for limits in ({"max_cost": float("inf")}, {"agent_seconds": float("nan")}):
        with pytest.raises(ValueError, match=next(iter(limits))):
            Config(limits=limits)


def test_a_workflow_that_builds_and_does_not_land_leaves_its_work_on_a_branch(workshop):
    shop = workshop(remote=False)
    shop.workflow("build: {phase: implement, role: engineer}")
    assert "tfdflow/task/1.1.1" in shop.run()
    assert shop.git("show", "tfdflow/task/1.1.1:src/1.1.1/work.txt") == "1.1.1 work"
    assert shop.ask("result")["branches"][0]["branch"] == "tfdflow/task/1.1.1"


def test_faults_are_retried_with_the_error_quoted_and_use_no_rounds(workshop):
    shop = workshop(wide(3), limits={"agent_seconds": 4})
    shop.on(task="1.1.1", phase="plan", times=1, reply=plan({"id": "a", "needs": ["ghost"]}))
    shop.on(task="1.1.2", phase="implement", times=2, write={"src/kept.txt": "kept"}, exit=3)
    shop.on(task="1.1.2", phase="implement", write={})
    shop.on(task="1.1.3", phase="implement", times=1, hold="never")
    shop.on(task="1.1.3", phase="audit", exit=1)

    shop.run()

    assert "ghost" in shop.calls(task="1.1.1", phase="plan")[1]["prompt"]
    assert shop.show("src/kept.txt") == "kept"
    assert len(shop.calls(task="1.1.3", phase="audit")) == 3
    assert not shop.calls(item="fix")
    assert not shop.processes()
