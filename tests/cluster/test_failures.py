"""Whole runs in which machines die, freeze and come back."""

import signal
from collections import Counter
from contextlib import suppress

import psutil
import pytest

from tests.cluster.machines import BUILD_AND_LAND, Server, job_refs, start_worker, start_workers, worker_of

pytestmark = pytest.mark.cluster


def power_off(shop, worker):
    """The worker and all that it started."""
    family = [process := psutil.Process(worker.pid), *process.children(recursive=True)]
    for act in (psutil.Process.suspend, psutil.Process.kill):
        for process in family:
            with suppress(psutil.Error):
                act(process)
    worker.wait()


def test_a_roadmap_lands_once_though_a_worker_the_coordinator_and_the_server_are_killed(workshop, tmp_path):
    shop = workshop({"1.1.1": [], "1.1.2": [], "1.1.3": ["1.1.1", "1.1.2"]}, land="push", lookahead=False)
    shop.on(task="1.1.1", phase="implement", hold="worker", times=1)
    shop.on(task="1.1.3", phase="plan", hold="coordinator")
    shop.on(task="1.1.3", phase="implement", hold="server")
    with Server(tmp_path / "server") as server:
        server.join(shop, heartbeat_seconds=6)
        workers = start_workers(shop, "ash", "elm", slots=3)
        run = shop.start()

        shop.wait_for(task="1.1.1", phase="implement")
        shop.wait_for(event="end", task="1.1.2", phase="audit")
        shop.wait_for_output(run, "audit: pass")
        victim = worker_of(shop, shop.calls(task="1.1.1", phase="implement")[0])
        power_off(shop, workers[victim])
        shop.wait_for(2, task="1.1.1", phase="implement")
        assert worker_of(shop, shop.calls(task="1.1.1", phase="implement")[1]) != victim
        start_worker(shop, victim, slots=3)

        shop.wait_for(task="1.1.3", phase="plan")
        run.kill()
        run.wait()
        run = shop.start("resume")
        shop.wait_for_output(run, "slots for default", 2)
        shop.release("coordinator")

        shop.wait_for(task="1.1.3", phase="implement")
        server.kill()
        shop.release("server")
        shop.wait_for(event="end", task="1.1.3", phase="implement")
        server.start()
        shop.finish(run)

    assert sorted(shop.landed()) == ["1.1.1", "1.1.2", "1.1.3"]
    shop.assert_only_gated_trees_landed()
    calls = Counter((call["task"], call["node"]) for call in shop.calls(kind="agent"))
    assert {call: times for call, times in calls.items() if times > 1} == {("1.1.1", "build"): 2}
    assert {worker_of(shop, call) for call in shop.calls()} == {"ash", "elm"}
    assert job_refs(shop) == ""


def test_the_late_result_of_a_worker_that_was_cut_off_is_ignored(workshop, server):
    shop = workshop()
    shop.workflow(BUILD_AND_LAND)
    shop.on(phase="implement", write={"late.txt": "late"}, hold="late", times=1)
    shop.on(phase="implement", write={"kept.txt": "kept"}, hold="kept")
    server.join(shop)
    workers = start_workers(shop, "ash", "elm")
    run = shop.start()
    shop.wait_for(phase="implement")
    frozen = workers[worker_of(shop, shop.calls(phase="implement")[0])]
    frozen.send_signal(signal.SIGSTOP)
    shop.wait_for(2, phase="implement")
    shop.release("late")
    shop.wait_for(event="end", phase="implement")
    frozen.send_signal(signal.SIGCONT)
    shop.wait_for_output(frozen, "given up")
    shop.release("kept")
    shop.finish(run)

    assert shop.files() == {"docs/roadmap.md", "kept.txt"}
    assert f"is taken from the worker {frozen.name}" in shop.notes()
    assert not list(frozen.folder.glob("worktrees/build-*.lease"))
    assert job_refs(shop) == ""


def test_a_restarted_worker_joins_its_job_and_a_leaving_one_hands_its_edits_on(workshop, server):
    shop = workshop()
    shop.workflow(BUILD_AND_LAND)
    shop.on(phase="implement", write={"half.txt": "half"}, hold="never", times=1)
    server.join(shop)
    first = start_worker(shop, "ash")
    run = shop.start()
    shop.wait_for(phase="implement")
    first.kill()
    first.wait()
    shop.wait_for_output(run, "no worker takes jobs")
    again = start_worker(shop, "ash")
    shop.wait_for_output(again, "started")
    assert len(shop.calls(phase="implement")) == 1

    again.send_signal(signal.SIGINT)
    shop.wait_for_output(again, "leaving once")
    again.send_signal(signal.SIGINT)
    start_worker(shop, "elm")
    shop.finish(again)
    shop.finish(run)
    assert [worker_of(shop, call) for call in shop.calls(phase="implement")] == ["ash", "elm"]
    assert "half.txt" in shop.files()


def test_stop_now_ends_remote_jobs_with_or_without_a_coordinator(workshop, server):
    shop = workshop()
    shop.workflow(BUILD_AND_LAND)
    shop.on(phase="implement", write={"first.txt": "1"}, hold="never", times=1)
    shop.on(phase="implement", write={"second.txt": "2"}, hold="never", times=1)
    server.join(shop)
    start_worker(shop, "ash")

    run = shop.start()
    shop.wait_for(phase="implement")
    shop.tfdflow("stop", "--now")
    assert not psutil.pid_exists(shop.calls(phase="implement")[0]["pid"])
    shop.finish(run, 130)
    assert job_refs(shop) == ""

    run = shop.start("resume")
    shop.wait_for(2, phase="implement")
    run.kill()
    run.wait()
    shop.tfdflow("stop", "--now")
    assert not psutil.pid_exists(shop.calls(phase="implement")[1]["pid"])

    shop.tfdflow("resume")
    assert {"first.txt", "second.txt"} <= shop.files()


def test_stop_now_warns_of_a_job_whose_worker_it_cannot_reach(workshop, server):
    shop = workshop()
    shop.workflow(BUILD_AND_LAND)
    shop.on(phase="implement", hold="never")
    server.join(shop)
    worker, run = start_worker(shop, "ash"), shop.start()
    shop.wait_for(phase="implement")
    for process in (run, worker):
        process.kill()
        process.wait()
    assert "the worker ash is silent" in shop.tfdflow("stop", "--now")
