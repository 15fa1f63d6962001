import pytest
from markdown_it import MarkdownIt

from tests.web.support import MARKUP, Page
from tests.workshop import until


def test_html_is_one_inert_file(waiting, tmp_path):
    waiting.tfdflow("report", "--output", tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text()
    page = Page(html)
    assert not {each["tag"] for each in page.elements} & {"script", "img", "form", "button", "iframe"}
    assert not page.values("src") and "url(" not in html and "@import" not in html and "\x1b" not in html
    anchors = {f"#{name}" for name in page.values("id")}
    assert "#task-1.1.1" in page.values("href") and "#planted" not in anchors
    assert all(link in anchors or link.startswith("data:") for link in page.values("href"))
    for words in (MARKUP, "Needs a decision", "Critical path", "Who sent work back", "“missing test”", "--ink:"):
        assert words in page.text


def test_markdown_renders_no_markup_but_its_own(waiting):
    page = Page(MarkdownIt("commonmark", {"html": True}).enable("table").render(markdown := waiting.tfdflow("report")))
    own = {"h1", "h2", "h3", "p", "pre", "code", "table", "thead", "tbody", "tr", "th", "td"}
    assert {each["tag"] for each in page.elements} <= own
    assert page.values("tag", tag="h1") == ["h1"]
    assert f"{MARKUP}` | @someone" in page.text and "[x](http://a.invalid)" in page.text
    assert " @someone" not in markdown


def test_the_retrospective_says_who_sent_work_back_and_what_recurs(waiting):
    facts = waiting.ask("report")
    lessons = facts["retrospective"]
    assert [(row["node"], row["sent_back"]) for row in lessons["sent_back"]] == [("review", 3), ("gate", 1)]
    [recurring] = lessons["recurring_findings"]
    assert (recurring["phrase"], recurring["tasks"], recurring["findings"]) == ("missing test", ["1.1.1", "1.1.2"], 3)
    assert sum(span["seconds"] for span in facts["critical_path"]) == pytest.approx(facts["seconds"])
    assert [task["id"] for task in facts["landed"]] == ["1.1.1"]
    assert facts["cost"] is None and sum(row["calls"] for row in facts["spend"]["role"]) == facts["calls"]


def test_a_task_under_audit_is_reported_as_landed(workshop):
    shop = workshop()
    shop.on(phase="audit", hold="audit")
    shop.start()
    until(lambda: shop.calls(phase="audit") and shop.statuses() == {"1.1.1": "auditing"})
    sections = {section.partition("\n")[0]: section for section in shop.tfdflow("report").split("\n## ")}
    assert "1.1.1" in sections["Landed on tfdflow/main"]
    assert "1.1.1" not in sections.get("Not landed", "")


def test_a_report_that_cannot_be_made_says_why(waiting, workshop, tmp_path):
    assert ".html or .md" in waiting.tfdflow("report", "-o", tmp_path / "report.pdf", status=2)
    assert "cannot write" in waiting.tfdflow("report", "-o", tmp_path / "missing/report.md", status=2)
    assert "tfdflow run" in workshop().tfdflow("report", "-o", tmp_path / "report.md", status=2)
    assert not list(tmp_path.glob("*report*"))
