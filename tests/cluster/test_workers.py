"""Routing, what passes through the server, and how each mistake in a cluster's setup is reported."""

import asyncio
import json
import sys
from contextlib import AsyncExitStack

import pytest
from temporalio import activity
from temporalio.client import Client
from temporalio.worker import Worker

from tests.cluster.machines import BUILD_AND_LAND, Server, free_port, job_refs, start_worker, start_workers, worker_of
from tests.workshop import PATIENCE, plan
from tfdflow.jobs.temporal.cluster import Cluster
from tfdflow.model.config import ExecutorConfig

pytestmark = pytest.mark.cluster
HOSTS_SECRET, WORKERS_SECRET = "only the host knows", "w0rkers-own-t0ken"


async def all_that_passed_through(server, run):
    client = await Client.connect(server.address)
    handles = [client.get_activity_handle(each.activity_id) async for each in client.list_activities("")]
    told = [await handle.describe(include_input=True, include_outcome=True) for handle in handles]
    return [f"{each.raw_input} {each.raw_outcome}" for each in told if run in str(each.raw_input)]


def test_labels_route_jobs_logs_come_on_demand_and_secrets_stay_put(workshop, server):
    shop = workshop(agents={"stand-in": {"env": {"LOGIN": HOSTS_SECRET}}}, gate_env=["MODE"])
    shop.workflow(
        "plan: {phase: plan, role: planner}" + BUILD_AND_LAND.replace("engineer}", "engineer, needs: [plan]}")
    )
    shop.on(phase="plan", reply=plan("a", {"id": "b", "needs": ["a"]}, {"id": "c", "needs": ["b"]}))
    noise = 'echo "first $API_TOKEN" >&2; printf "%0799d\\n" $(seq 1000) >&2; echo "last $API_TOKEN" >&2'
    shop.on(item="a", shell=f'echo "$LOGIN" > login.txt; {noise}', hold="a")
    shop.on(kind="gate", shell=f'echo "$MODE" >> {shop.folder}/modes')
    server.join(shop, labels={"gates": "fast"})
    gates = start_worker(shop, "oak", "--label", "fast", ready=False)
    workers = start_workers(shop, "ash", LOGIN="its own", API_TOKEN=WORKERS_SECRET)
    shop.env |= {"MODE": "strict"}
    run = shop.start()

    shop.wait_for(item="a")
    workers |= start_workers(shop, "elm", slots=9, LOGIN="its own")  # the first choice, but for the warm worktree
    shop.wait_for_output(run, "elm has 9 slots")
    status = shop.ask("status")
    job = f"{status['run']}/1.1.1/build.a.1"
    assert '"worker": "ash"' in json.dumps(status)
    assert f"first {'*' * len(WORKERS_SECRET)}\n" in shop.tfdflow("logs", "--job", job)
    shop.release("a")
    shop.finish(run)

    assert {worker_of(shop, call) for call in shop.calls(kind="gate")} == {gates.name}
    assert [worker_of(shop, call) for call in shop.calls(phase="implement")] == ["ash"] * 3
    assert shop.show("login.txt") == "its own"
    assert set((shop.folder / "modes").read_text().split()) == {"strict"}
    assert (shop.sidecar / "runs" / job.replace("/", "/jobs/", 1) / "agent.err").stat().st_size < 40_000
    whole = shop.tfdflow("logs", "--job", job)
    assert [int(line) for line in whole.splitlines() if line.isdigit()] == list(range(1, 1001))
    assert "first **" in whole and "last **" in whole
    seen = asyncio.run(all_that_passed_through(server, status["run"]))
    assert any("LOGIN" in text for text in seen) and any("last **" in text for text in seen)
    assert not any(secret in text for text in seen for secret in (HOSTS_SECRET, WORKERS_SECRET))


def test_a_run_pauses_without_a_fitting_worker_and_goes_on_with_one(workshop, server):
    shop = workshop(agents={"stand-in": {"env": {"LOGIN": HOSTS_SECRET}}})
    shop.workflow(BUILD_AND_LAND)
    server.join(shop, labels={"gates": "gates"}, wait_seconds=5)
    older = "import tfdflow; tfdflow.__version__ = '0.0.0'; from tfdflow.cli.app import main; main()"
    old = start_worker(shop, "old", "--label", "gates", program=[sys.executable, "-c", older], ready=False)
    start_worker(shop, "ash")
    shop.wait_for_output(old, "is ready")

    said = shop.run(status=2)
    assert "no worker takes jobs with the label 'gates'" in said and "--label gates" in said
    assert "old gets no jobs: it runs tfdflow 0.0.0" in said
    assert shop.calls() == []

    namesake = start_worker(shop, "second", "--name", "ash", ready=False)
    start_worker(shop, "oak", "--label", "gates")
    assert "a worker called ash is running already" in shop.finish(namesake, 2)
    assert "on ash, the variable 'LOGIN' is not set" in shop.tfdflow("resume", status=2)
    del shop.config["agents"]["stand-in"]["env"]
    shop.configure(executor={"wait_seconds": 60})
    shop.tfdflow("resume", "--config", shop.config_file)
    assert shop.landed() == ["1.1.1"]
    assert job_refs(shop) == ""


def test_a_job_outlives_a_server_that_stays_away_and_forgets_everything(workshop, tmp_path):
    shop = workshop()
    shop.workflow(BUILD_AND_LAND)
    shop.on(phase="implement", hold="build")
    with Server(tmp_path / "server") as server:
        server.join(shop, wait_seconds=3, heartbeat_seconds=30)
        start_worker(shop, "ash")
        run = shop.start()
        shop.wait_for(phase="implement")
        server.kill()
        assert f"the Temporal server at {server.address} fails" in shop.finish(run, 2)
        for file in server.folder.glob("temporal.sqlite*"):
            file.unlink()
        shop.release("build")
        server.start()
        shop.configure(executor={"wait_seconds": 60})
        shop.tfdflow("resume", "--config", shop.config_file)
    assert shop.landed() == ["1.1.1"]
    shop.assert_no_call_repeated()


def test_a_server_that_cannot_serve_is_named_with_the_cause(workshop, server, tmp_path):
    shop = workshop()
    server.join(shop, namespace="nowhere")
    assert "refuses the namespace 'nowhere'" in shop.run(status=2)
    shop.configure(executor={"namespace": "default", "temporal": f"127.0.0.1:{free_port()}"})
    assert "cannot reach the Temporal server" in shop.tfdflow("resume", "--config", shop.config_file, status=2)
    with Server(tmp_path / "server", "activity.enableStandalone=false") as plain:
        plain.join(shop)
        assert "has no standalone activities" in shop.tfdflow("resume", "--config", shop.config_file, status=2)
    assert shop.calls() == []


def test_every_worker_is_found_whichever_partition_it_polls(server):
    @activity.defn
    async def nothing():
        pass

    async def check():
        cluster, names = await Cluster.connect(ExecutorConfig(temporal=server.address), "many"), set("abcdefghijklmnop")
        async with AsyncExitStack() as stack:
            for name in names:
                client = await Client.connect(server.address, identity=name)
                worker = Worker(client, task_queue=cluster.lobby, activities=[nothing], max_concurrent_activities=1)
                await stack.enter_async_context(worker)
            async with asyncio.timeout(PATIENCE / 3):
                while await cluster.listed() != names:
                    await asyncio.sleep(0.2)

    asyncio.run(check())


def test_large_and_copied_files_travel_through_a_relay_that_refuses_a_push_at_first(workshop, server):
    shop = workshop(files={".gitignore": "local.cfg\n"}, land="push", copy=["local.cfg"])
    shop.git("lfs", "install", "--skip-repo")
    shop.commit({".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n", "old.bin": "old"})
    shop.git("lfs", "push", "origin", "main")
    shop.git("push", "-q")
    shop.git("init", "-q", "--bare", relay := shop.folder / "relay.git")
    shop.git("clone", "-q", shop.origin, theirs := shop.folder / "theirs")
    (theirs / "local.cfg").write_text(" and copied")
    shop.workflow(BUILD_AND_LAND)
    shop.on(phase="implement", shell="cat old.bin local.cfg > new.bin")
    shop.configure(gates=["grep 'old and copied' *.bin || ! test -e new.bin"])
    server.join(shop, remote=relay.as_uri(), labels={"gates": "gates"})
    start_worker(shop, "oak", "--repo", relay.as_uri(), "--label", "gates", ready=False)
    start_worker(shop, "ash", "--repo", relay.as_uri(), "--copy-from", theirs)
    (hook := relay / "hooks/pre-receive").write_text("#!/bin/sh\nif grep -q /out-; then echo over quota; exit 1; fi\n")
    hook.chmod(0o755)
    said = shop.run(status=2)
    assert "on the worker ash" in said and "over quota" in said
    hook.unlink()
    shop.tfdflow("resume")
    shop.assert_no_call_repeated()

    shop.git("pull", "-q", at=theirs)
    assert (theirs / "new.bin").read_text() == "old and copied"
    assert shop.show("new.bin").startswith("version https://git-lfs")
    assert shop.git("for-each-ref", at=relay) == ""
