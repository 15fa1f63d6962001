import signal

from tests.web.support import ASKS, SIGNED_OFF, Served
from tests.workshop import PATIENCE, until, wide


def answer(served, run, task, verb, **more):
    """With the fingerprint that the page shows, once it shows one."""
    path = f"runs/{run}/tasks/{task}"
    [fingerprint] = until(lambda: served.page(path).values("value", name="fingerprint"))
    done = served.act(run, verb=verb, task=task, fingerprint=fingerprint, **more)
    assert done.status == 200, done.text
    return fingerprint


def test_a_run_is_steered_to_its_end_and_outlives_the_dashboard(workshop):
    shop = workshop(wide(2))
    shop.workflow(SIGNED_OFF)
    shop.on(task="1.1.1", phase="plan", times=1, reply=ASKS)
    shop.on(task="1.1.1", phase="plan", reply=ASKS | {"summary": "A smaller plan"})
    shop.on(task="1.1.1", phase="implement", hold="build")
    shop.on(task="1.1.2", phase="implement", write={})
    served = Served(shop)
    assert "There has been no run" in served.page().text
    assert not shop.sidecar.exists()

    stream = served.open("events")
    assert stream.readline() + stream.readline() == b"data: changed\n\n"
    coordinator = shop.start("run", "--wait")
    assert stream.readline() == b"data: changed\n"
    shop.wait_for_journal('"sign-off"')
    run = shop.ask("status")["run"]
    first = answer(served, run, "1.1.1", "reject", note="Too large")
    answer(served, run, "1.1.2", "approve")  # that it changes nothing
    until(lambda: "A smaller plan" in served.page().text)
    assert "Too large" in shop.calls(task="1.1.1", phase="plan")[1]["prompt"]
    assert served.act(run, verb="approve", task="1.1.1", fingerprint=first).status == 409

    assert served.act(run, verb="stop").status == 200
    shop.finish(coordinator, 130)
    answer(served, run, "1.1.1", "approve")
    assert served.act(run, verb="resume").status == 200
    shop.wait_for(task="1.1.1", phase="implement")

    served.process.send_signal(signal.SIGINT)  # with a stream still open
    served.process.wait(PATIENCE)
    assert "Traceback" not in served.process.output.read_text()
    shop.release("build")
    shop.wait_for_journal('"finished"')
    assert "1.1.1" in shop.landed()
