"""`parallel_gates`: each command is a job of its own."""

import psutil

from tests.cluster.machines import BUILD_AND_LAND


def test_a_red_command_ends_the_others_and_a_crash_repeats_none(workshop):
    shop = workshop(parallel_gates=True, limits={"gates": 2})
    shop.workflow(BUILD_AND_LAND)
    # The second command is red on the first build, but only once the first command has begun to hang on it.
    hangs = f"if [ -e bad ]; then echo $$ | tee -a {shop.folder}/pids > {shop.folder}/hanging; exec sleep 900; fi"
    fails = f"if [ -e bad ]; then until rm {shop.folder}/hanging; do sleep 0.02; done; echo it is bad; exit 1; fi"
    shop.configure(gates=[f"{hangs}; {shop.gate}", f"{fails}; {shop.gate}"])
    shop.on(kind="gate", hold="base", times=2)
    shop.on(item="fix", shell="rm bad")
    shop.on(phase="implement", write={"bad": "", "good": ""})

    run = shop.start()
    shop.wait_for(2, kind="gate")
    run.kill()
    run.wait()
    run = shop.start("resume")
    shop.wait_for_output(run, "Resuming")
    shop.release("base")
    shop.finish(run)

    base, again, *landed = shop.calls(kind="gate")
    assert base["tree"] == again["tree"] and base["cwd"] != again["cwd"]
    assert [call["tree"] for call in landed] == [shop.at_target("rev-parse", "{}^{tree}")] * 2
    assert "it is bad" in shop.calls(item="fix")[0]["prompt"]
    hung = (shop.folder / "pids").read_text().split()
    assert hung and not any(psutil.pid_exists(int(pid)) for pid in hung)


def test_a_gate_begun_under_other_commands_proves_nothing(workshop):
    shop = workshop(parallel_gates=True)
    shop.workflow(BUILD_AND_LAND)
    shop.configure(gates=[shop.gate, "false"])
    parallel = shop.config_file.with_name("parallel.toml")
    parallel.write_text(shop.config_file.read_text())
    shop.on(kind="gate", hold="base", times=1)
    run = shop.start()
    shop.wait_for(kind="gate")
    run.kill()
    run.wait()
    shop.release("base")
    shop.wait_for(event="end", kind="gate")

    # The first job ran only the first command. Under its id, this config would have run them both.
    shop.configure(parallel_gates=False)
    for config in (shop.config_file, parallel):
        assert "the gates fail" in shop.tfdflow("resume", "--config", config, status=2)
    assert shop.calls(kind="agent") == []
