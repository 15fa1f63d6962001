"""`diagnostics.jsonl` explains a run."""

import json

from tests.workshop import chain


def test_each_decision_is_logged_with_its_cause_and_its_run_task_and_job(workshop):
    shop = workshop(chain(2), workflow="solo")
    shop.on(task="1.1.1", item="work", write={"BROKEN": ""})
    shop.on(task="1.1.1", item="fix", reply="No reply")
    shop.run(status=1)

    (file,) = shop.sidecar.glob("runs/*/diagnostics.jsonl")
    run, lines = file.parent.name, [json.loads(line) for line in file.read_text().splitlines()]
    assert all(line["run"] == run and (line.get("cause") or line["text"]) for line in lines)

    def causes(event, **facts):
        return [line["cause"] for line in lines if (facts | {"event": event}).items() <= line.items()]

    assert "a slot is free" in causes("start a step", task="1.1.1", job=f"{run}/1.1.1/build.work.1")[0]
    assert len(causes("start a gate", tasks=["1.1.1"])) == 2
    assert causes("give a ruling", task="1.1.1") == ["it was red twice, alone on a green base"]
    assert causes("start a step", job=f"{run}/1.1.1/build.fix.1")[0].startswith("gate sent the work back")
    assert any("FAILED BROKEN" in finding for line in lines for finding in line.get("findings", ()))
    assert "ended in unreadable" in causes("park the task", task="1.1.1")[0]
    assert causes("let the task wait", task="1.1.2") == ["needs 1.1.1"]
    assert causes("end the run", status=1) == ["work waits for the operator"]
