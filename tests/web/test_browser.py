"""The dashboard in real Chromium. No test reloads a page: what changes, changes live."""

import shutil

import pytest

from tests.web.support import ASKS, MARKUP, SIGNED_OFF, Served, refusal
from tests.workshop import wide

pytestmark = pytest.mark.browser
playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
WAIT_MS = 40_000
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    assert program, "these tests need `chromium` on PATH"
    expect.set_options(timeout=WAIT_MS)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(), []
    page.set_default_timeout(WAIT_MS)
    page.on("pageerror", faults.append)
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    yield page
    page.close()
    assert not faults


def button(place, name):
    return place.get_by_role("button", name=name, exact=True)


def test_watch_a_live_run_approve_a_node_and_retry_a_parked_task(workshop, page):
    shop = workshop(wide(3))
    shop.workflow(SIGNED_OFF)
    shop.on(task="1.1.1", phase="plan", reply=ASKS, hold="plan")
    shop.on(task="1.1.2", node="review", times=2, reply=refusal(MARKUP))
    shop.on(task="1.1.3", phase="implement", hold="build")
    page.goto(Served(shop).url)
    expect(page.get_by_text("There has been no run")).to_be_visible()

    run = shop.start("run", "--wait")
    parked = page.get_by_role("article", name="1.1.2: parked")
    expect(parked).to_contain_text(MARKUP)
    expect(page.get_by_role("link", name="1.1.3 Build part 1.1.3: working")).to_be_visible()
    parked.get_by_role("textbox").fill("Mind the")

    # A new card arrives in front of the one that is being typed in.
    shop.release("plan", "build")
    approval = page.get_by_role("article", name="1.1.1: approval")
    expect(approval).to_contain_text("its plan needs your review")
    expect(page.locator("#landed")).to_contain_text("1.1.3")
    assert page.title().startswith("(2) ") and not page.locator("img, #planted").count()
    page.keyboard.type(" rounding")
    page.keyboard.press("Tab")
    expect(button(parked, "Retry")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Retrying 1.1.2")
    expect(parked).to_have_count(0)

    button(approval, "Approve").click()
    expect(page.locator("header .badge")).to_have_text("finished")
    expect(page.locator("#figures")).to_contain_text("3 landed")
    shop.finish(run)
    assert sorted(shop.landed()) == ["1.1.1", "1.1.2", "1.1.3"]
    assert "Mind the rounding" in shop.calls(task="1.1.2", item="fix")[-1]["prompt"]


def test_follow_an_agent_then_pause_resume_and_stop(workshop, page):
    shop = workshop()
    second = shop.folder / "released-second"
    shop.on(
        phase="plan", shell=f"echo Reading; until [ -e {second} ]; do sleep 0.05; done; echo Thinking", hold="never"
    )
    served, run = Served(shop), shop.start("run")
    page.goto(served.url)
    page.locator("#graph").get_by_role("link").click()
    activity = page.get_by_role("region", name="Now: plan")
    expect(activity).to_contain_text("Reading")
    shop.release("second")
    expect(activity).to_contain_text("Thinking")

    page.on("dialog", lambda dialog: dialog.accept())
    for name, state in (("Pause", "paused"), ("Resume", "running"), ("Stop", "stopping"), ("Stop now", "stopped")):
        button(page, name).click()
        expect(page.locator("header .badge")).to_have_text(state)
    shop.finish(run, 130)

    served.process.terminate()
    expect(page.get_by_role("alert")).to_contain_text("stopped updating")


def test_another_origin_cannot_act_even_with_the_address(waiting, page):
    """`localhost` is the same server under another origin, and its refusal is a page to post from."""
    served = waiting.served
    assert page.goto(f"http://localhost:{served.port}/").status == 403
    elsewhere = f"http://localhost:{served.port}/form"
    form = f'<form method=post action="{served.url}runs/{waiting.id}/actions"><button>Go</button></form>'
    page.route(elsewhere, lambda route: route.fulfill(body=form, content_type="text/html"))
    page.goto(elsewhere)
    button(page, "Go").click()
    expect(page.locator("body")).to_contain_text("did not come from the dashboard's own pages")


def test_keyboard_dark_mode_and_a_narrow_window(waiting, page):
    page.goto(f"{waiting.served.url}runs/{waiting.id}/tasks")
    page.keyboard.press("/")
    page.keyboard.type("part 4\n")
    expect(page.locator("#tasks tbody tr")).to_have_count(1)
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) != light
    page.set_viewport_size({"width": 400, "height": 800})
    for name in ("", "/timeline", "/retrospective", "/tasks/1.1.1"):
        page.goto(f"{waiting.served.url}runs/{waiting.id}{name}")
        assert page.evaluate("document.documentElement.scrollWidth") <= 400


def test_the_report_opens_from_disk_and_asks_for_nothing(waiting, page, tmp_path):
    waiting.tfdflow("report", "-o", report := tmp_path / "report.html")
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(report.as_uri())
    page.locator("#graph").get_by_role("link").first.click()
    expect(page.locator('[id="task-1.1.1"]').get_by_text("a.py:1 Missing test")).to_be_visible()
    assert asked == [report.as_uri()]
