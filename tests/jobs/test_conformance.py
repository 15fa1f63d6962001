"""What every executor must do. The Temporal half runs with the cluster tests."""

import asyncio
import os
import shlex
import uuid
from contextlib import AsyncExitStack, asynccontextmanager, closing

import psutil
import pytest
from anyio.to_thread import run_sync

from tests.cluster.machines import start_worker
from tests.workshop import Workshop, until
from tfdflow.engine.site import open_executor
from tfdflow.jobs.processes import Processes
from tfdflow.model.calls import Call
from tfdflow.model.config import Agent
from tfdflow.model.jobs import Diff, Job, Workspace
from tfdflow.project.settings import load_config
from tfdflow.repo.checkout import Checkout
from tfdflow.repo.clone import Clone

pytestmark = pytest.mark.anyio
SECRET = "s3cret-0f-the-machine"


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module", params=["local", pytest.param("temporal", marks=pytest.mark.cluster)])
def shop(request, tmp_path_factory):
    shop = Workshop(tmp_path_factory.mktemp("shop").resolve(), files={".gitignore": "*.ignored\n", "old.txt": "old\n"})
    shop.env["SERVICE_TOKEN"] = SECRET
    if request.param == "temporal":
        request.getfixturevalue("server").join(shop)
        start_worker(shop, "one", slots=4)
    yield shop
    shop.power_cut()


class Rig:
    def __init__(self, shop, folder):
        self.shop, self.folder, self.run = shop, folder, uuid.uuid4().hex
        self.checkout = Checkout(shop.repo)
        self.clone = Clone.of(self.checkout)
        self.hold = f"touch {self.file('held')}; until [ -e {self.file('go')} ]; do sleep 0.02; done"

    @asynccontextmanager
    async def coordinator(self):
        config = load_config(self.shop.repo, self.shop.config_file)
        async with AsyncExitStack() as stack:
            processes = stack.enter_context(closing(Processes()))
            yield await open_executor(stack, config, self.checkout, self.clone, processes)

    async def perform(self, *jobs):
        async with self.coordinator() as executor:
            outcomes = []
            for job in jobs:
                outcomes.append(await executor.run(job))
                await executor.release(job.id)
            return outcomes

    def job(self, access, *commands, agent=None, prompt="", **fields):
        if agent:
            program = Agent(command=("sh", "-c", agent))
            fields["call"] = Call(agent=program, writes=access == "build", prompt=prompt, reply_schema={})
        usual = {"id": f"{self.run}/1.1/{uuid.uuid4().hex}.1", "commit": self.shop.first, "seconds": 90}
        return Job(access=access, commands=commands, **usual | fields)

    def file(self, name):
        return shlex.quote(str(self.folder / name))

    async def held(self, executor, job):
        running = asyncio.create_task(executor.run(job))
        await run_sync(until, lambda: (self.folder / "held").exists() or running.done())
        return running

    async def orphan(self):
        """A held job whose coordinator is gone."""
        job = self.job("build", f"echo >> {self.file('starts')}; {self.hold}; touch new.txt {self.file('ended')}")
        async with self.coordinator() as executor:
            (await self.held(executor, job)).cancel()
        return job

    def left_running(self):
        pid = int((self.folder / "pid").read_text())
        return psutil.pid_exists(pid) and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE


@pytest.fixture
def rig(shop, tmp_path, monkeypatch):
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    for name, value in shop.env.items():
        monkeypatch.setenv(name, value)
    return Rig(shop, tmp_path)


async def test_commands_run_in_order_until_one_fails(rig):
    second = f'grep -q old {rig.file("first")} && echo "$GIVEN" >&2'
    green, red = await rig.perform(
        rig.job("gate", f"cat old.txt > {rig.file('first')}", second, variables={"GIVEN": "a $value"}),
        rig.job("gate", "echo broken; exit 3", f"touch {rig.file('ran')}"),
    )
    assert (green.failed, green.answer.fault, green.excerpt, green.commit) == (None, None, "a $value", rig.shop.first)
    assert (red.failed, red.excerpt) == ("`echo broken; exit 3` exited with 3", "broken")
    assert not (rig.folder / "ran").exists()
    assert green.worker == ("one" if "executor" in rig.shop.config else None)


async def test_a_builders_edits_come_back_as_a_commit_and_a_readers_do_not(rig):
    edits = "cat > new.txt; rm old.txt; echo x > docs/roadmap.md; touch a.ignored \"$(printf 'caf\\351')\""
    script = f"""{edits}; echo '{{"summary": "done"}}'"""
    built, read = await rig.perform(
        rig.job("build", agent=script, prompt="the prompt", off_limits=("/docs/",)), rig.job("read", agent=script)
    )
    assert built.answer.reply == read.answer.reply == {"summary": "done"}
    assert (built.changed, built.dropped) == (("caf\ufffd", "new.txt", "old.txt"), ("docs/roadmap.md",))
    assert rig.clone.git.read(built.commit, "new.txt") == b"the prompt"
    assert rig.clone.git("rev-parse", f"{built.commit}^") == rig.shop.first
    assert (read.commit, read.changed) == (rig.shop.first, ())


async def test_a_job_sees_commits_that_only_the_sidecar_has(rig):
    first, clone = rig.shop.first, rig.clone
    one, other = (clone.write(first, clone.tree(first), {"f": text}, "Work") for text in (b"one\n", b"other\n"))
    script = f"""cat f "$TFDFLOW_INPUTS/d" > {rig.file("seen")}; echo {{}}"""
    await rig.perform(rig.job("read", agent=script, commit=other, diffs={"d": Diff(old=one, new=other)}))
    seen = (rig.folder / "seen").read_text()
    assert seen.startswith("other\n") and "-one\n+other\n" in seen


async def test_gates_get_a_clean_worktree_that_is_set_up_once(rig):
    workspace = Workspace(setup=(f"echo >> {rig.file('setups')}; touch made.ignored",))
    async with rig.coordinator() as executor:
        job = rig.job("gate", "touch stray stray.ignored; echo x > old.txt", workspace=workspace)
        first = await executor.run(job)
        await executor.release(job.id)
        job = rig.job("gate", "git status --short --ignored", workspace=workspace, affinity=first.worktree)
        second = await executor.run(job)
    assert (second.worktree, second.excerpt) == (first.worktree, "!! made.ignored")
    assert (rig.folder / "setups").read_text() == "\n"


async def test_a_new_coordinator_joins_a_running_job_and_repeats_no_finished_one(rig):
    job = await rig.orphan()
    async with rig.coordinator() as executor:
        await executor.release_all(rig.run, but=[job.id])
        joined = asyncio.create_task(executor.run(job))
        (rig.folder / "go").touch()
        outcome = await joined
    assert outcome.changed == ("new.txt",)
    assert await rig.perform(job) == [outcome]
    assert (rig.folder / "starts").read_text() == "\n"


async def test_a_job_that_ends_with_no_coordinator_keeps_its_outcome(rig):
    job = await rig.orphan()
    async with rig.coordinator() as executor:
        (rig.folder / "go").touch()
        await executor.wait(job.id)
        assert (rig.folder / "ended").exists()
    assert (await rig.perform(job))[0].changed == ("new.txt",)
    assert (rig.folder / "starts").read_text() == "\n"


async def test_cancelling_ends_every_process_and_keeps_the_edits(rig):
    job = rig.job("build", f"touch half.txt; sleep 900 & echo $! > {rig.file('pid')}; {rig.hold}")
    never = rig.job("build", f"touch {rig.file('ran')}")
    async with rig.coordinator() as executor:
        running = await rig.held(executor, job)
        await executor.cancel(job.id)
        assert not rig.left_running()
        await executor.cancel(never.id)
        outcomes = [await running, await executor.run(never)]
    assert [(each.answer.fault.kind, each.changed) for each in outcomes] == [
        ("interrupted", ("half.txt",)),
        ("interrupted", ()),
    ]
    assert not (rig.folder / "ran").exists()


async def test_past_its_deadline_a_call_has_a_fault_and_a_gate_is_red(rig):
    call, gate = await rig.perform(
        rig.job("read", agent="sleep 900", seconds=0.1), rig.job("gate", "sleep 900", seconds=0.1)
    )
    assert (call.answer.fault.kind, call.answer.reply) == ("timeout", None)
    assert (gate.answer.fault, gate.failed) == (None, "`sleep 900` was still running after 0.1 s")


async def test_a_daemon_does_not_outlive_its_job(rig):
    daemon = f"import os; os.setsid(); print(os.getpid(), file=open({str(rig.folder / 'pid')!r}, 'w')); os.read(0, 1)"
    start = f'sleep 900 | "$TFDFLOW_PYTHON" -S -c {shlex.quote(daemon)} &'
    await rig.perform(rig.job("gate", f"{start} until [ -s {rig.file('pid')} ]; do sleep 0.02; done"))
    assert not rig.left_running()


async def test_output_is_bounded_and_holds_no_secret(rig):
    job = rig.job("gate", 'yes | head -c 3000000; echo "token $SERVICE_TOKEN"')
    (outcome,) = await rig.perform(job)
    assert len(outcome.excerpt) < 10_000
    assert outcome.excerpt.endswith(f"token {'*' * len(SECRET)}")
    log = (rig.clone.sidecar.job(job.id) / "command-1.out").read_bytes()
    assert log.endswith(b"**\n") and os.fsencode(SECRET) not in log


async def test_jobs_run_at_once_in_separate_worktrees(rig):
    meet = f"touch {rig.file('')}/here-$$; until [ $(ls {rig.file('')} | wc -l) -ge 3 ]; do sleep 0.02; done; pwd"
    async with rig.coordinator() as executor:
        outcomes = await asyncio.gather(*(executor.run(rig.job("read", meet)) for _ in range(3)))
    assert [each.answer.fault for each in outcomes] == [None] * 3
    assert len({each.excerpt for each in outcomes}) == 3
