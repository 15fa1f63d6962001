import json

import pytest

from bench.journals import make_large_journal
from tests.web.support import MARKUP, Page, Served, refusal
from tfdflow.sidecar import journal, runs
from tfdflow.sidecar.database import Database
from tfdflow.sidecar.layout import Sidecar


def test_every_link_leads_to_a_page_on_which_text_stays_text(waiting):
    served, seen, ahead = waiting.served, {}, [waiting.served.root]
    while ahead:
        if (path := ahead.pop()) not in seen:
            page = seen[path] = served.page(path)
            ahead += [link for link in page.values("href", tag="a") if not link.startswith("#")]
            assert all(
                link.startswith((served.root, "#", "data:")) for link in page.values("href") + page.values("src")
            )
            assert not page.values("onerror") and "planted" not in page.values("id")
            assert [each["tag"] for each in page.elements if each["tag"] in ("img", "script")] == ["script"]
            assert "\x1b" not in page.text and "\u202e" not in page.text
    for name in ("tasks", "timeline", "retrospective", "notes", "tasks/1.1.1", "tasks/1.1.2", "tasks/1.1.3"):
        assert "<img src=x" in seen[f"{served.root}runs/{waiting.id}/{name}"].text
    assert "<img src=said>" in seen[f"{served.root}runs/{waiting.id}/jobs/1.1.1/build.a.1"].text


def test_the_overview_starts_with_what_needs_a_decision(waiting):
    page = waiting.served.page()
    assert page.values("id", tag="section")[:4] == ["decisions", "figures", "graph", "timeline"]
    assert page.values("aria-label", tag="article") == ["1.1.2: parked", "1.1.3: approval"]
    assert page.values("value", tag="button") == ["resume", "retry", "skip", "approve", "reject", "note"]
    nodes = [name for name in page.values("class", tag="a") if name.startswith("node")]
    assert nodes == ["node good", "node bad", "node ask", "node idle"]
    for words in ("holds up 1 task", "waiting for a dependency (1.1.3)", waiting.at_target("rev-parse", "{}")[:10]):
        assert words in page.text


def test_a_task_shows_its_plan_findings_gate_output_and_diff(waiting):
    text = waiting.served.page(f"runs/{waiting.id}/tasks/1.1.1").text
    for words in ("Add it", "a.py:1 Missing test", "FAILED src/<img src=x>BROKEN", "passed: ", f"+{MARKUP}"):
        assert words in text
    assert "+if <U+202E>admin" in text


def test_bad_addresses_and_actions_are_explained_and_change_nothing(waiting):
    served, run = waiting.served, waiting.id
    database = Database(Sidecar(waiting.sidecar))
    before = journal.end(database)
    for path, words in {
        "runs/%3Cimg%3E": "there is no run '<img>'",
        f"runs/{run}/tasks/%3Cimg%3E": "has no task '<img>'",
        f"runs/{run}/jobs/../../..": "there is no job",
        "static/../server.py": "Not Found",
    }.items():
        answer = served.ask(path)
        assert (answer.status, "<img" in answer.text) == (404, False)
        assert words.lower() in Page(answer.text).text.lower()
    for query in (
        "page=x",
        "page=-1",
        "page=" + "9" * 5000,
        "under=nothing",
        "status=%3Cimg%3E",
        "words=%22%3E%3Cimg%3E",
    ):
        for name in ("tasks", "timeline"):
            assert not served.page(f"runs/{run}/{name}?{query}").values("tag", tag="img")
    assert served.ask(f"runs/{run}/actions", "{", Origin=f"http://{served.host}").status == 400
    assert served.act(run, verb="discard").status == 400
    for words, action in {
        "is not the fingerprint": {"verb": "approve", "task": "1.1.3", "fingerprint": "0" * 64},
        "needs the fingerprint": {"verb": "approve", "task": "1.1.3"},
        "has landed": {"verb": "retry", "task": "1.1.1"},
        "is not going": {"verb": "pause"},
        "is empty": {"verb": "note", "note": " "},
    }.items():
        answer = served.act(run, **action)
        assert (answer.status, words in answer.text) == (409, True), answer.text
    assert "there is no run" in served.act("other", verb="note", note="Lost").text
    assert journal.end(database) == before


def test_a_dead_run_that_lands_nothing_shows_its_findings_and_offers_to_resume(workshop):
    shop = workshop()
    shop.workflow("""
        look: {phase: review, role: code-reviewer, advisory: true}
        again: {phase: review, role: expert-reviewer, needs: [look]}
    """)
    shop.on(node="look", reply=refusal("The lock is never released"))
    shop.on(node="again", hold="never")
    shop.start("run", "--goal", "Read the locking")
    shop.wait_for(node="again")
    shop.power_cut()
    served = Served(shop)
    overview = served.page()
    assert "its coordinator is dead" in overview.text and "The lock is never released" in overview.text
    assert overview.values("value", tag="button") == ["resume", "note"]
    task = next(link for link in overview.values("href", tag="a") if "/tasks/" in link)
    assert "Read the locking" in served.page(task).text
    assert "The lock is never released" in shop.tfdflow("report")


@pytest.mark.sweep
def test_a_run_of_2000_tasks_comes_in_bounded_pages(workshop):
    shop = workshop(remote=False)
    make_large_journal(shop.repo, 18_000)
    database = Database(Sidecar(shop.sidecar))
    run = runs.find(database).id
    ran_on = "json_set(body, '$.outcome.worker', 'far-away')"
    database.sql.execute(f"UPDATE events SET body = {ran_on} WHERE kind = 'JobFinished' AND task = '3.1.1'")
    served = Served(shop)
    for name in ("", "/tasks", "/timeline?page=9", "/retrospective", "/notes", "/tasks?under=3"):
        answer = served.ask(f"runs/{run}{name}")
        assert (answer.status, len(answer.text) < 500_000) == (200, True)
    assert "2,000 of 2,003 tasks" in served.page().text
    assert "Build part 21.1.3" in served.page(f"runs/{run}/tasks?page=21").text
    found = served.page(f"runs/{run}/tasks?words=PART+17.4.2").values("href", tag="a")
    assert [link.rpartition("/")[2] for link in found if "/tasks/" in link] == ["17.4.2"]
    for name in ("tasks/3.1.1", "jobs/3.1.1/plan.1", "retrospective", "timeline?under=3.1"):
        assert "far-away" in served.page(f"runs/{run}/{name}").text

    shop.tfdflow("report", "-o", shop.folder / "report.html")
    html = (shop.folder / "report.html").read_text()
    assert len(html) < 3_000_000 and "$1,600.00" in Page(html).text
    assert json.loads(shop.tfdflow("report", "--json"))["spend"]["role"][0]["name"] == "engineer"
