"""Pausing and stopping a run, and what it does when its surroundings fail."""

import resource
import signal
import sys

import pytest

from tests.recovery.test_assess import SHORT, assess
from tests.workshop import until

STUBBORN = "setsid sh -c 'trap \"\" TERM; while :; do sleep 1; done' </dev/null >/dev/null 2>&1 &"


def test_ctrl_c_drains_and_a_second_ends_the_jobs_keeping_their_edits(workshop):
    shop = workshop()
    shop.workflow(SHORT)
    shop.on(phase="plan", hold="plan")
    shop.on(phase="implement", times=1, write={"draft.txt": "half"}, shell=STUBBORN, hold="never")
    run = shop.start(fresh=True)
    shop.wait_for(phase="plan")
    run.send_signal(signal.SIGINT)
    shop.wait_for_journal('"to":"stop"')
    shop.release("plan")
    shop.finish(run, 130)
    assert not shop.calls(phase="implement")

    run = shop.start("resume")
    shop.wait_for(phase="implement")
    run.send_signal(signal.SIGINT)
    shop.wait_for_output(run, "Ctrl-C again")
    run.send_signal(signal.SIGINT)
    shop.finish(run, 130)
    assert not shop.processes()
    assert assess(shop)[None]["evidence"]["files"] == ["draft.txt"]

    shop.tfdflow("resume")
    assert shop.show("draft.txt") == "half"
    assert len(shop.calls(phase="plan")) == 1


def test_a_detached_run_pauses_goes_on_and_is_stopped_after_its_coordinator_dies(workshop):
    shop = workshop()
    shop.workflow(SHORT)
    shop.on(phase="plan", hold="plan")
    shop.on(phase="implement", times=1, write={"draft.txt": "half"}, hold="never")
    shop.run("--detach")
    shop.wait_for(phase="plan")
    shop.tfdflow("pause")
    shop.wait_for_journal('"state":"paused"')
    shop.release("plan")
    shop.wait_for_journal("The plan")
    assert shop.ask("status")["state"] == "paused"
    assert not shop.calls(phase="implement")

    shop.tfdflow("resume")
    shop.wait_for(phase="implement")
    [coordinator] = [process for process in shop.processes() if "--locked" in process.cmdline()]
    coordinator.kill()
    until(lambda: coordinator not in shop.processes())
    shop.tfdflow("stop", "--now")
    until(lambda: not shop.processes())
    shop.tfdflow("gc", "--days", "0")
    shop.tfdflow("resume")
    assert shop.show("draft.txt") == "half"


def test_a_lost_remote_pauses_the_run_and_a_corrected_config_applies_on_resume(workshop):
    shop = workshop(land="push")
    shop.workflow(SHORT)
    shop.on(phase="review", shell=f"mv {shop.origin} {shop.folder}/away")
    assert "origin/main" in shop.run(status=2)
    assert shop.ask("status")["state"] == "paused"

    assert "has changed" not in shop.tfdflow("resume", status=2)
    shop.configure(gates=[shop.gate, f"touch {shop.folder}/second-gate"])
    assert f"--config {shop.config_file}" in shop.tfdflow("resume", status=2)

    (shop.folder / "away").rename(shop.origin)
    assert "second-gate" in shop.tfdflow("resume", "--config", shop.config_file)
    assert shop.landed() == ["1.1.1"]
    assert (shop.folder / "second-gate").exists()
    assert "config changed" in shop.notes()
    shop.assert_no_call_repeated()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can limit another process")
def test_a_journal_that_cannot_be_written_ends_the_run_with_the_reason_and_costs_no_call(workshop):
    shop = workshop()
    shop.workflow(SHORT)
    shop.on(phase="implement", hold="build")
    run = shop.start(fresh=True)
    shop.wait_for(phase="implement")
    resource.prlimit(run.pid, resource.RLIMIT_FSIZE, (8000, 8000))
    shop.release("build")
    assert "tfdflow resume" in shop.finish(run, 2)

    shop.tfdflow("resume")
    assert shop.landed() == ["1.1.1"]
    shop.assert_no_call_repeated()
