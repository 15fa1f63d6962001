"""How far a fault reaches."""

import os

import pytest

from tests.landing.test_queue import SOLO
from tests.workshop import chain, until, wide
from tfdflow.model.config import Config
from tfdflow.model.errors import RunFault, TaskFault, UserError, fault_in_files
from tfdflow.recovery.cleanup import size_of
from tfdflow.sidecar.database import Database
from tfdflow.sidecar.layout import Sidecar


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
    for limits in ({"max_cost": float("inf")}, {"agent_seconds": float("nan")}):
        with pytest.raises(ValueError, match=next(iter(limits))):
            Config(limits=limits)


def test_an_emptied_journal_is_an_error_and_not_a_sidecar_without_runs(tmp_path):
    sidecar = Sidecar(tmp_path / "target.workshop")
    sidecar.run("first").mkdir(parents=True)
    (sidecar.run("first") / "charter.json").touch()
    sidecar.database.touch()
    for create in (False, True):
        with pytest.raises(UserError, match="is empty"):
            Database(sidecar, create=create)


def test_gc_counts_the_disk_that_comes_back(tmp_path):
    (folder := tmp_path / "worktree").mkdir()
    for file in (folder / "own", tmp_path / "cached", tmp_path / "beside"):
        file.write_bytes(os.urandom(100_000))
    (folder / "twice").hardlink_to(folder / "own")
    (folder / "from-a-cache").hardlink_to(tmp_path / "cached")
    with (folder / "sparse").open("wb") as file:
        file.truncate(10**9)
    assert 200_000 <= size_of(folder, tmp_path / "beside") < 250_000


@pytest.mark.parametrize("chosen", [False, True])
def test_a_users_workflow_called_triage_is_never_run_for_the_host(workshop, chosen):
    own = "extends: roadmap\nnodes: {expert-review: null, integrate: {needs: [code-review]}}\n"
    shop = workshop(files={".tfdflow/workflows/triage.yaml": own}, remote=False)
    shop.on(phase="audit", reply={"summary": "", "proposals": [{"title": "Add more"}]})
    shop.on(phase="triage", reply={"decisions": []})
    shop.run(*["--workflow", "triage"] * chosen, status=1)
    assert shop.landed() == ["1.1.1"]
    assert {call["role"] for call in shop.calls(task="triage_1")} == {"triager"}
    assert bool(shop.calls(node="expert-review")) != chosen


def test_a_workflow_that_builds_and_does_not_land_leaves_its_work_on_a_branch(workshop):
    shop = workshop(remote=False)
    shop.workflow("build: {phase: implement, role: engineer}")
    assert "tfdflow/task/1.1.1" in shop.run()
    assert shop.git("show", "tfdflow/task/1.1.1:src/1.1.1/work.txt") == "1.1.1 work"
    assert shop.ask("result")["branches"][0]["branch"] == "tfdflow/task/1.1.1"
