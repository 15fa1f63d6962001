"""Review tools: reading their output, and a review node that is a command."""

import json
import shlex

import pytest

from tests.workshop import plan
from tfdflow.agents.adapter import Output
from tfdflow.jobs.tools import MAX_FINDINGS, read_tool_review

COMPLETE = {"type": "complete", "status": "review_completed"}


def lines(*objects):
    return "".join(f"{json.dumps(each)}\n" for each in objects)


def finding(severity, words="Mend it"):
    return {"type": "finding", "severity": severity, "fileName": "a.py", "codegenInstructions": words}


def sarif(*results, **run):
    return json.dumps({"version": "2.1.0", "runs": [{"results": list(results), **run}]})


def result(words="Unsafe", **fields):
    where = {"physicalLocation": {"artifactLocation": {"uri": "a.py"}, "region": {"startLine": 7}}}
    return {"ruleId": "R1", "message": {"text": words}, "locations": [where], **fields}


@pytest.fixture
def read(tmp_path):
    def read(form, text, status=0):
        (tmp_path / "out").write_text(text)
        (tmp_path / "err").write_text("its complaint")
        return read_tool_review(form, Output(tmp_path / "out", tmp_path / "err", status, 0))

    return read


ERRORS_BY_RULE = {"driver": {"rules": [{"id": "R1", "defaultConfiguration": {"level": "error"}}]}}


@pytest.mark.parametrize(
    ("form", "text", "verdict", "findings"),
    [
        ("coderabbit", lines(COMPLETE), "pass", 0),
        ("coderabbit", "Connecting…\n" + lines({"type": "status"}, COMPLETE | {"status": "reviewed"}), "pass", 0),
        ("coderabbit", lines(finding("minor"), finding("trivial"), COMPLETE), "pass", 2),
        ("coderabbit", lines(finding("minor"), finding("Major"), COMPLETE), "revise", 2),
        ("coderabbit", lines(*[finding("minor")] * 99, finding("critical"), COMPLETE), "revise", MAX_FINDINGS),
        ("sarif", "\ufeff" + sarif(), "pass", 0),
        ("sarif", sarif(result(), result(level="note")), "pass", 2),
        ("sarif", sarif(result(level="error")), "revise", 1),
        ("sarif", sarif(result(), tool=ERRORS_BY_RULE), "revise", 1),
        ("sarif", sarif(result(level="warning"), tool=ERRORS_BY_RULE), "pass", 1),
        ("sarif", sarif(result(level="error", suppressions=[{"kind": "inSource"}])), "pass", 0),
        ("sarif", sarif(result(level="error", suppressions=[{"status": "rejected"}])), "revise", 1),
        ("sarif", sarif(result(level="error", baselineState="absent"), result(kind="pass")), "pass", 0),
    ],
)
def test_only_grave_findings_block(read, form, text, verdict, findings):
    reply = read(form, text, status=1).reply
    assert (reply["verdict"], len(reply["findings"])) == (verdict, findings)
    assert (verdict == "revise") == any(each["severity"] in ("critical", "major") for each in reply["findings"])


@pytest.mark.parametrize(
    ("form", "text", "kind"),
    [
        ("coderabbit", "", "crash"),
        ("coderabbit", lines(finding("minor")), "crash"),
        ("coderabbit", lines(COMPLETE | {"status": "review_skipped"}), "crash"),
        ("coderabbit", '{"type": "finding", "sev\n' + lines(COMPLETE), "crash"),
        ("coderabbit", lines({"type": "finding"}, COMPLETE), "crash"),
        ("coderabbit", lines({"type": "error", "errorType": "auth"}, COMPLETE), "crash"),
        ("coderabbit", lines({"type": "error", "errorType": "rate_limit"}), "limit"),
        ("sarif", "", "crash"),
        ("sarif", "[]", "crash"),
        ("sarif", '{"runs": []}', "crash"),
        ("sarif", '{"runs": [{"results": null}]}', "crash"),
        ("sarif", sarif(invocations=[{"executionSuccessful": False}]), "crash"),
        pytest.param("sarif", "[" * 100_000, "crash", id="nested"),
    ],
)
def test_output_that_shows_no_finished_review_is_never_a_pass(read, form, text, kind):
    answer = read(form, text)
    assert (answer.reply, answer.fault.kind) == (None, kind)


def test_tools_review_each_work_item_and_the_candidate(workshop):
    shop = workshop()
    for name, text in {
        "rabbit-bad": lines(finding("major", "Remove the TODO"), COMPLETE),
        "rabbit-good": lines(COMPLETE),
        "sarif-bad": sarif(result("Never call eval", level="error")),
        "sarif-good": sarif(),
    }.items():
        (shop.folder / name).write_text(text)

    def tool(name, word):
        changes = 'git diff --name-only "$TFDFLOW_BASE" HEAD'
        script = f"at={shlex.quote(str(shop.folder))}; echo $({changes}) >> $at/{name}-saw; touch stray; "
        script += f"if git grep -q {word} -- src; then cat $at/{name}-bad; else cat $at/{name}-good; fi"
        return json.dumps(script)

    shop.workflow(f"""
        plan: {{phase: plan, role: planner}}
        build: {{phase: implement, role: engineer, needs: [plan]}}
        rabbit: {{phase: review, command: {tool("rabbit", "TODO")}, output: coderabbit, each: item, needs: [build], revise: build}}
        gate: {{phase: gate, needs: [rabbit], revise: build}}
        scan: {{phase: review, command: {tool("sarif", "eval")}, output: sarif, needs: [gate], revise: build}}
        integrate: {{phase: integrate, needs: [scan], revise: build}}
    """)  # noqa: E501
    items = ({"id": "a", "writes": ["src/a"]}, {"id": "b", "needs": ["a"], "writes": ["src/b"]})
    shop.on(phase="plan", reply=plan(*items))
    shop.on(phase="implement", write={"src/a": "TODO"}, times=1)
    shop.on(phase="implement", write={"src/a": "done"}, times=1)
    shop.on(phase="implement", write={"src/b": "eval"}, times=1)
    shop.on(phase="implement", write={"src/b": "safe"}, times=1)
    shop.run()

    builds = shop.calls(phase="implement")
    assert [call["item"] for call in builds] == ["a", "fix", "b", "fix"]
    assert "a.py: Remove the TODO" in builds[1]["prompt"]
    assert "a.py:7: R1 Never call eval" in builds[3]["prompt"]
    assert (shop.folder / "rabbit-saw").read_text().splitlines()[:3] == ["src/a", "src/a", "src/b"]
    assert (shop.folder / "sarif-saw").read_text().splitlines() == ["src/a src/b"] * 2
    assert shop.files() == {"docs/roadmap.md", "src/a", "src/b"}
    assert (shop.show("src/a"), shop.show("src/b")) == ("done", "safe")


def test_a_tool_that_exits_0_without_a_review_parks_the_task(workshop):
    shop = workshop()
    shop.workflow("""
        build: {phase: implement, role: engineer}
        gate: {phase: gate, needs: [build]}
        rabbit: {phase: review, command: "echo Please log in", output: coderabbit, needs: [gate], revise: build}
        integrate: {phase: integrate, needs: [rabbit]}
    """)
    shop.run(status=1)
    assert shop.landed() == []
    assert shop.statuses() == {"1.1.1": "parked"}
    assert "Please log in" in shop.notes()
    assert len(shop.calls(phase="implement")) == 1
