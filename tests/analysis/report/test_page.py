"""The page in a real browser."""

import shutil
from xml.etree import ElementTree

import anyio
import pytest
import toy
from imported import import_rows, outcome_rows
from playwright.sync_api import expect, sync_playwright
from reported import MARKUP, record_judged, run_hostile
from runs import COUPLED, PATIENCE, ask, count, run_toy

from refold.runtime.exports.report import write_report

pytestmark = pytest.mark.needs("chromium")

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
RUNS = ("toy", "hostile", "imported", "judge")


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    """With a page beside it for each of its runs."""
    folder = tmp_path_factory.mktemp("pages")
    log = folder / "refold.duckdb"
    anyio.run(lambda: run_toy(log, toy.toy_tasks(30), controllers=COUPLED))
    anyio.run(run_hostile, log)
    import_rows(folder, outcome_rows(MARKUP, [True, False]) + outcome_rows("_\x01b", [False, False]))
    anyio.run(record_judged, log, 80)
    for number, name in enumerate(RUNS, 1):
        write_report(log, folder / f"{name}.html", run=f"r{number}")
    return log


@pytest.fixture(scope="module")
def browser(log):  # after `log`, as Playwright holds this thread's event loop
    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)


@pytest.fixture
def visit(browser, log):
    """Open a page. The test fails if the page logs anything or asks for anything."""
    trouble = []
    with browser.new_context() as context:
        context.set_default_timeout(1000 * PATIENCE)
        page = context.new_page()
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", trouble.append)
        page.on("request", lambda request: request.is_navigation_request() or trouble.append(request.url))

        def open_page(name):
            page.goto(log.with_name(f"{name}.html").as_uri())
            page.wait_for_selector(".row")
            return page

        open_page.trouble = trouble
        yield open_page
    assert not trouble


def open_first(page):
    page.locator(".row > summary").first.click()
    page.wait_for_selector(".tree")
    return page.locator(".tree")


def test_filters_narrow_the_list_to_what_the_log_holds(visit, log):
    page = visit("toy")
    expect(page.locator("figure svg")).to_have_count(7)
    expect(page.locator("#count")).to_have_text("90 episodes")
    page.select_option("[name=controller]", "promoted")
    page.select_option("[name=outcome]", "solved")
    wanted = ask(log, "SELECT episode FROM episodes WHERE run = 'r1' AND solved AND controller = 'promoted'")
    expect(page.locator("#count")).to_have_text(f"{len(wanted)} of 90 episodes")
    assert sorted(page.locator(".row .name").all_inner_texts()) == sorted(name for (name,) in wanted)
    page.fill("#search", "no such task")
    expect(page.locator(".row")).to_have_count(0)


def test_the_keyboard_alone_finds_and_opens_an_episode_of_a_late_chunk(visit, log):
    page = visit("toy")
    page.keyboard.press("/")
    page.keyboard.type("R1-88")
    for _ in range(page.locator("#filters select").count() + 1):
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator(".tree .siblings > li")).to_have_count(6)
    won = ask(log, "SELECT j FROM commitments WHERE episode = 'r1-88' ORDER BY j")
    assert page.locator(".siblings > .chosen b").all_inner_texts() == [f"Call {j}" for (j,) in won]
    contested = count(log, "commitments WHERE episode = 'r1-88' AND pool_size = 2")
    assert page.locator(".chosen .decisive").count() == contested > 0
    expect(page.locator(".diff .added").first).to_be_visible()


def test_more_rows_are_shown_until_all_are(visit):
    page = visit("toy")
    for rows in (25, 50):
        expect(page.locator(".row")).to_have_count(rows)
        page.click("#more")
    expect(page.locator(".row")).to_have_count(90)
    expect(page.locator("#more")).to_be_hidden()


def test_markup_in_names_replies_and_diagnostics_stays_text(visit):
    page = visit("hostile")
    tree = open_first(page).text_content()
    assert all(f"{what} {MARKUP}" in tree for what in ("model", "reply", "diagnostic", "+proof1"))
    assert f"task0 {MARKUP}" in page.locator(".row .title").first.text_content()
    assert f"name {MARKUP}" in page.title()
    assert "$\\frac{$" in page.locator("#spend svg").text_content()
    assert page.locator("#live").count() == 0


def test_markup_in_a_controllers_name_stays_text_in_figures_tables_and_filters(visit):
    page = visit("imported")
    assert "</script><" in page.locator("#comparisons svg").text_content()
    assert MARKUP in page.locator("td").all_text_contents()
    page.select_option("[name=controller]", label=MARKUP)
    expect(page.locator("#count")).to_have_text("2 of 4 episodes")
    expect(page.locator("#funnel")).to_contain_text("Not drawn.")
    assert page.locator("#live").count() == 0


def test_problems_are_filtered_and_opened(visit):
    page = visit("judge")
    expect(page.locator("figure svg")).to_have_count(3)
    expect(page.get_by_role("cell", name="COVCAL with fallback")).to_be_visible()
    page.select_option("[name=decision]", "abstained")
    expect(page.locator("#count")).to_have_text("20 of 80 problems")
    tree = open_first(page).text_content()
    assert f"problem 3 {MARKUP}" in tree and f"Answer {MARKUP}" in tree and ": 3 + 4 = 7" in tree
    assert page.locator("#live").count() == 0


def test_a_figure_saved_from_a_dark_page_is_svg_in_the_colours_for_paper(visit):
    page = visit("toy")
    page.emulate_media(color_scheme="dark")
    text = page.locator("#funnel text.fill-ink").first
    expect(text).to_have_css("fill", "rgb(229, 232, 236)")
    with page.expect_download() as saving:
        page.click("#funnel .save")
    assert saving.value.suggested_filename == "r1-funnel.svg"
    texts = ElementTree.parse(saving.value.path()).iter("{http://www.w3.org/2000/svg}text")
    assert {each.text: each.get("fill") for each in texts}["multi-candidate pools"] == "#1f2328"


@pytest.mark.parametrize("name", RUNS)
def test_nothing_overflows_a_phone(visit, name):
    page = visit(name)
    page.set_viewport_size({"width": 340, "height": 700})
    open_first(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= 340


def test_the_policy_refuses_a_style_that_is_not_the_pages_own(visit):
    page = visit("imported")
    with page.expect_console_message():
        page.evaluate("document.body.setAttribute('style', 'display: none')")
    assert "Content Security Policy" in visit.trouble.pop()
    expect(page.locator("h1")).to_be_visible()
