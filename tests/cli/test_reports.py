"""The reports, used as an operator uses them on real runs."""

import json
import re
import shlex
import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests.views.records import Records
from tests.workshop import TFDFLOW, until, wide

REFUSAL = {"verdict": "fail", "findings": [{"severity": "major", "text": "The \x1b[31mwrong approach"}]}
PROTECTED = {".github/workflows/ci.yml": "on: push\n"}
REVIEWED = """
    build: {phase: implement, role: engineer}
    gate: {phase: gate, needs: [build], revise: build}
    review: {phase: review, role: code-reviewer, needs: [gate], revise: build}
    integrate: {phase: integrate, needs: [review], revise: build}
"""


def obey(shop, line, status=0):
    """Run a suggested command as it was printed."""
    return shop.tfdflow(*shlex.split(line)[1:], status=status)


def answer(shop, *args):
    """Only stdout, as a program would read it."""
    done = shop.capture(*args, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_a_shift_from_a_dead_coordinator_to_the_merge(workshop):
    notify = 'echo "$TFDFLOW_EVENT $TFDFLOW_TASK" >> "$HOME/notices"'
    shop = workshop(wide(3) | {"1.1.4": ["1.1.1"]}, notify=notify)
    shop.workflow(REVIEWED)
    shop.on(task="1.1.1", node="review", reply=REFUSAL)
    shop.on(task="1.1.2", node="build", write=PROTECTED)
    shop.on(task="1.1.3", node="build", times=1, exit=3, reply="out of luck")
    shop.on(task="1.1.3", node="build", shell="echo thinking", hold="build")
    run, notices = shop.start(), shop.folder / "notices"
    shop.wait_for(2, task="1.1.3")
    until(lambda: list(shop.statuses().values()) == ["parked", "approval", "working", "waiting"])
    until(lambda: notices.exists() and sorted(notices.read_text().splitlines()) == ["approval 1.1.2", "parked 1.1.1"])
    assert re.search(r"^1\.1\.3 .* build work +stand-in$", shop.tfdflow("status"), re.MULTILINE)

    run.kill()
    piped = shop.finish(run, -9)
    assert re.search(r"^\d\d:\d\d:\d\d 1\.1\.1 parked: review refused the work$", piped, re.MULTILINE)
    assert "\x1b" not in piped
    assert "its coordinator is dead" in shop.tfdflow("status").splitlines()[0]
    assert re.search(r"^\S+ +dead ", shop.tfdflow("list"), re.MULTILINE)
    notes = shop.tfdflow("notes", "--reviewed", "--add", "Left for Monday")
    in_order = ["coordinator is dead", "1.1.1 is parked", "Holds up: 1 task", "| [major] The wrong approach"]
    in_order += ["1.1.2 waits for approval", "| +on: push", "launched with: tfdflow run"]
    assert sorted(in_order, key=notes.index) == in_order
    notes = shop.tfdflow("notes")
    assert "operator: Left for Monday" in notes
    assert "launched with" not in notes

    suggested = {line.split()[1]: line for line in re.findall(r"^ +\$ (.*)", notes, re.MULTILINE)}
    obey(shop, suggested["approve"])
    obey(shop, suggested["override"].replace("TEXT", "'It is fine'"))
    shop.configure(limits={"tasks": 3})
    resumed = shop.start(*shlex.split(suggested["resume"])[1:], "--config", shop.config_file)
    shop.wait_for_output(resumed, "Resuming")
    following = shop.start("logs", "1.1.3", "--follow")
    shop.wait_for_output(following, "| thinking")
    shop.release("build")
    followed = shop.finish(following)
    # A gate that it only rode along in may end after it has landed.
    assert re.search(r"thinking.*gates: green.*1\.1\.3 landed as", followed, re.DOTALL)
    assert "out of luck" in shop.tfdflow("logs", "--job", re.search(r"job (\S+)", followed)[1])
    closing = shop.finish(resumed)
    assert ": finished.\nTasks  4 landed\n" in closing
    assert "9 calls, cost unknown" in closing
    assert notices.read_text().splitlines()[2:] == ["ended "]

    for verb in "Read", "Merge":
        line = re.search(rf"{verb} it: +(.*)", closing)[1]
        subprocess.run(line, shell=True, cwd=shop.repo, env=shop.env, check=True, capture_output=True)
    assert (shop.repo / "src/1.1.4/work.txt").exists()
    result = shop.ask("result")
    assert [each["task"] for each in result["landed"]] == shop.landed()
    assert list(result["commands"]) == ["read"]

    exported = [json.loads(line) for line in shop.tfdflow("export").splitlines()]
    assert [event["task"] for event in exported if event["kind"] == "Landed"] == shop.landed()
    assert {event["verdict"] for event in exported if event["kind"] == "JobFinished"} == {"pass", "fail"}
    recorded = shop.notes()
    for words in (
        f"# Run {result['run']}",
        f"launched with: tfdflow run --config {shop.config_file}",
        f"Python {sys.version.split()[0]}, git version",
        "preflight passed",
        "limits.tasks: 8 -> 3",
        "**1.1.3** build work: crash",
        "**1.1.1** parked: review refused the work\n\n      [major] The wrong approach",
        "**1.1.2** operator: approved integrate",
        "**1.1.1** operator: overrode review: It is fine",
        "operator: Left for Monday",
    ):
        assert words in recorded


def test_the_skills_steps_take_a_run_to_its_end(workshop):
    shop = workshop(wide(2), limits={"growth": 0})
    shop.workflow(REVIEWED + "audit: {phase: audit, role: auditor, needs: [integrate]}")
    shop.on(task="1.1.1", node="review", times=1, reply=REFUSAL, hold="review")
    shop.on(task="1.1.2", node="build", hold="build")
    shop.on(node="audit", reply={"summary": "Slow", "proposals": [{"title": "Add Bob's cache", "text": "It is slow"}]})
    config, supervise = ("--config", shop.config_file), ("notes", "--wait", "600", "--reviewed")
    assert answer(shop, "notes") == {"decisions": [], "runs": []}
    assert {"tasks", "gates", "forecast", "notices", "moves"} <= answer(shop, "run", "--dry-run", *config).keys()
    run = answer(shop, "run", "--detach", *config)["run"]

    waiting = shop.start(*supervise, "--json")
    shop.release("review")
    seen = json.loads(shop.finish(waiting))
    assert [(each["kind"], each["task"]) for each in seen["decisions"]] == [("parked", "1.1.1")]
    assert [(each["run"], each["state"], each["live"]) for each in seen["runs"]] == [(run, "running", True)]

    # A decision that has been shown wakes nobody again, and a live run's proposals are left to its triage.
    waiting = shop.start(*supervise, "--json")
    shop.tfdflow("retry", "1.1.1", "--note", "Try the other way")
    shop.wait_for_journal("Bob's cache")
    assert answer(shop, "notes", "--wait", "0.1")["decisions"] == []
    assert waiting.poll() is None
    shop.release("build")
    seen = json.loads(shop.finish(waiting))
    assert [(each["state"], each["counts"]) for each in seen["runs"]] == [("finished", {"landed": 2})]
    (proposal,) = seen["decisions"]
    assert shlex.split(proposal["commands"][0]) == ["tfdflow", "run", "--goal", "Add Bob's cache"]
    assert shop.tfdflow("notes").startswith("Nothing needs a decision.\n\n1 proposal from earlier hand-overs")
    assert answer(shop, "list")["runs"][0]["cost"] is None

    assert "(did you mean '1.1.1'?)" in shop.tfdflow("logs", "1.1.11", status=2)
    assert "there is no job" in shop.tfdflow("logs", "--job", "nonsense", status=2)
    assert "run finished" in shop.tfdflow("logs", shop.repo)
    assert "tfdflow list" in shop.tfdflow("status", "--run", "other", status=2)
    assert "the note is empty" in shop.tfdflow("notes", "--add", " ", status=2)


def test_a_workflow_that_lands_nothing_ends_with_its_findings(workshop):
    shop = workshop(notify="exit 1")
    shop.workflow("look: {phase: review, role: code-reviewer, advisory: true}")
    shop.on(node="look", reply=REFUSAL)
    closing = shop.run("--goal", "Look it over")
    assert re.search(r"Moves +nothing", closing)
    assert "look: fail\n  [major] The wrong approach" in closing
    assert "the notify command failed" in shop.notes()


@pytest.mark.parametrize("report", ["status", "notes", "logs", "result", "list", "export"])
def test_before_any_run_a_report_says_so_and_writes_nothing(workshop, report):
    shop = workshop(remote=False)
    assert shop.tfdflow(report) == "There has been no run. Start one with: tfdflow run\n"
    assert not shop.sidecar.exists()


@pytest.mark.parametrize("report", ["--help", "status", "notes"])
def test_the_quick_commands_import_nothing_heavy(tmp_path, report):
    argv, repo = [sys.executable, "-X", "importtime", *TFDFLOW[1:], report], Records(tmp_path / "target").repo
    done = subprocess.run(argv, cwd=repo, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "tfdflow.cli.app" in imported
    heavy = {"git", "networkx", "anyio", "rich.console", "yaml", "jinja2", "tfdflow.model.events"}
    assert all(map(find_spec, heavy)), "a module that has been renamed or dropped would never be seen"
    assert not imported & heavy
