"""The page in a real browser."""

import itertools
import random
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import anyio
import pytest
import toy
from imported import import_rows, outcome_rows
from planted import run_planted
from playwright.sync_api import expect, sync_playwright
from reported import MARKUP, record_checked, record_files, record_judged, run_hostile
from runs import COUPLED, PATIENCE, ask, count, run_toy

from refold.analysis.report.audits import Audited
from refold.events.reader import open_reader
from refold.projections.replay import replay
from refold.runtime.experiments.forking import fork
from refold.runtime.exports.report import write_report
from refold.runtime.importing.run import import_file

pytestmark = [pytest.mark.needs("chromium"), pytest.mark.xdist_group("chromium")]

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
RUNS = (
    "toy",
    "hostile",
    "imported",
    "judge",
    "check",
    "upgrade",
    "planted",
    "fork",
    "sampling",
    "six2",
    "rp",
    "long",
)
CASES = Path(__file__).parent / "cases"
WIDTHS = (1280, 340)
VISITS = itertools.count()  # makes each address new, so that the page is loaded afresh


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    """With a page beside it for each of its runs."""
    folder = tmp_path_factory.mktemp("pages")
    log = folder / "refold.duckdb"
    anyio.run(lambda: run_toy(log, toy.toy_tasks(30), controllers=COUPLED))
    anyio.run(run_hostile, log)
    import_rows(folder, outcome_rows(MARKUP, [True, False]) + outcome_rows("_\x01b", [False, False]))
    anyio.run(lambda: record_judged(log, 80, asked=r" Is $\frac{1}{2} < x^2$?"))
    anyio.run(record_checked, log)
    anyio.run(record_files, log)
    anyio.run(lambda: run_planted(log, toy.toy_tasks(2), ["branchcredit"], chances=(1, 0)))
    anyio.run(lambda: fork(log, "promoted", control=True))
    anyio.run(lambda: run_toy(log, toy.toy_tasks(2), controllers=["verifierguided", "sampling"]))
    for case in RUNS[-3:]:
        anyio.run(import_file, CASES / f"{case}.csv", log)
    for number, name in enumerate(RUNS, 1):
        if name != "planted":
            audited = Audited("r", rule="v,i,r,p") if name == "rp" else Audited()
            write_report(log, folder / f"{name}.html", run=f"r{number}", audited=audited)
    return log


@pytest.fixture(scope="module")
def tab(log):  # after `log`, as Playwright holds this thread's event loop
    """One for all tests, with a list of whatever it logs or asks for."""
    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE).new_page()
        page.set_default_timeout(1000 * PATIENCE)
        trouble = []
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", trouble.append)
        page.on("request", lambda request: request.is_navigation_request() or trouble.append(request.url))
        yield page, trouble


@pytest.fixture
def visit(tab, log):
    """Open a page. The test fails if the page logs anything or asks for anything."""
    page, trouble = tab

    def open_page(name, width=WIDTHS[0], address=""):
        page.set_viewport_size({"width": width, "height": 700})
        page.goto(f"{log.with_name(f'{name}.html').as_uri()}?{next(VISITS)}{address}")
        page.wait_for_selector(".row")
        return page

    trouble.clear()
    page.emulate_media(color_scheme="light")
    open_page.trouble = trouble
    yield open_page
    assert not trouble


def open_first(page):
    page.locator(".row > summary").first.click()
    page.wait_for_selector(".tree")
    return page.locator(".tree")


@pytest.mark.parametrize("width", WIDTHS)
def test_the_first_screen_says_who_solved_what_at_what_cost_and_whether_the_score_mattered(visit, log, width):
    page = visit("toy", width)
    for controller, solved in ask(
        log, "SELECT controller, sum(solved::INT) FROM episodes WHERE run = 'r1' GROUP BY 1"
    ):
        line = page.locator(".standings li", has_text=controller)
        expect(line).to_contain_text(
            re.compile(rf"solved {solved} of 30 \(\d+%\) with 180 calls, [\d,]+ tokens")
        )
        expect(line).to_be_in_viewport()
    expect(page.locator(".finding")).to_be_in_viewport()
    expect(page.locator(".finding")).to_contain_text(re.compile("The score mattered.*as the rule is gated"))
    expect(page.locator("header .terms dt")).to_have_text(["episode", "controller", "family"])


def test_imports_lead_with_the_best_and_keep_their_own_names(visit):
    expect(visit("six2").locator("h1")).to_contain_text("best did best, with 38 of 40 episodes solved")
    page = visit("rp")
    expect(open_first(page)).to_contain_text("decided by r")
    assert "repeats" not in page.content().partition("<script")[0]
    legend = visit("long").locator("#solves svg text", has_text="temp").all_text_contents()
    assert len(set(legend)) == 3


def test_pass_at_k_has_a_section_and_what_the_run_lacks_has_none(visit):
    page = visit("sampling")
    expect(page.locator("#pass-by-calls svg")).to_contain_text("sampling")
    headings = page.locator("h2").all_inner_texts()
    assert "pass@k" in headings and not {"Authority", "Try another rule"} & set(headings)
    expect(page.locator("#left-out")).to_contain_text("No pool has two candidates")


@pytest.mark.parametrize("width", WIDTHS)
def test_the_keyboard_reaches_every_section_from_a_bar_that_hides_no_link(visit, width):
    page = visit("toy", width)
    for link in page.locator("nav a:visible").all():
        expect(link).to_be_in_viewport(ratio=1)
    page.get_by_role("link", name="Tasks").press("Enter")
    expect(page.locator("#grid h2")).to_be_in_viewport()
    page.keyboard.press("Tab")
    expect(page.locator("#grid-search")).to_be_focused()
    for button in page.locator("#grid-table tbody tr").first.get_by_role("button").all():
        expect(button).to_be_in_viewport(ratio=1)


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
    assert page.locator("h2").all_inner_texts() == ["Outcomes", "Tasks", "Episodes"]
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


def press(page, name):
    """By keyboard."""
    page.get_by_role("button", name=name, exact=True).first.press("Enter")


@pytest.mark.parametrize("width", WIDTHS)
def test_a_search_a_filter_and_an_open_episode_survive_reload_and_back(visit, width):
    page = visit("toy", width)
    page.keyboard.press("/")
    page.keyboard.type("t29")
    page.select_option("[name=controller]", "promoted")
    expect(page.locator("#count")).to_have_text("1 of 90 episodes")
    page.locator(".row > summary").press("Enter")
    page.reload()
    expect(page.locator(".tree")).to_be_in_viewport()
    expect(page.locator("#search")).to_have_value("t29")
    expect(page.locator("[name=controller]")).to_have_value("promoted")
    page.go_back()
    expect(page.locator(".row[open]")).to_have_count(0)
    for shown in ("3 of 90 episodes", "90 episodes"):
        page.go_back()
        expect(page.locator("#count")).to_have_text(shown)


@pytest.mark.parametrize("width", WIDTHS)
def test_two_episodes_of_a_task_stand_side_by_side_and_are_marked_where_they_part(visit, log, width):
    ((task, first, second, parted),) = ask(
        log,
        """WITH made AS (FROM commitments JOIN episodes e USING (run, episode) WHERE run = 'r1')
        SELECT a.task, a.episode, b.episode, a.round FROM made a JOIN made b USING (task, round)
        WHERE a.controller = 'branchcredit' AND b.controller = 'promoted' AND a.j != b.j
        ORDER BY a.task, a.round LIMIT 1""",
    )
    page = visit("toy", width, f"#task={task}")
    for controller in ("branchcredit", "promoted"):
        page.locator(f"[aria-label^='{task}, {controller}']").press("Enter")
    page.reload()
    expect(page.locator(".parted .parting")).to_contain_text(f"They part at round {parted}: of the same")
    expect(page.locator(".parted .whose")).to_have_text([f"{first} · branchcredit", f"{second} · promoted"])
    assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.parametrize("width", WIDTHS)
def test_a_fork_stands_beside_the_episode_that_it_left(visit, width):
    page = visit("fork", width)
    expect(page.locator("#count")).to_have_text("4 episodes")
    press(page, "Compare t0")
    expect(page.locator(".parted .whose").first).to_have_text("r7-1 · branchcredit")
    expect(page.locator(".parted")).to_contain_text("forced by the fork")


@pytest.mark.parametrize("width", WIDTHS)
def test_a_rule_made_in_the_page_changes_what_replay_says(visit, log, width):
    page, draw = visit("toy", width), random.Random(width)

    def check(rule):
        found = replay(reader, rule, run="r1", controllers=["branchcredit"])
        expect(page.locator("#rule-command")).to_contain_text(f"--rule={found.rule}")
        expect(page.locator("#rule-result")).to_contain_text(
            f"changes {found.changed_selections} of {found.multi_candidate} selections, "
            f"in {found.changed_paths} of {found.episodes} episodes, and {found.changed_outcomes} recorded"
        )
        return found.changed_outcomes

    with open_reader(log) as reader:
        press(page, "Move c earlier")
        for _ in range(4):
            page.keyboard.press("Enter")  # the button keeps the focus as it moves
        press(page, "Drop n")
        check("v,i,c,p,-e,-h,-r,-j")
        page.locator("#rule-changes button").first.press("Enter")
        expect(page.locator(".tree")).to_be_in_viewport()
        rules = (
            ",".join(draw.choice(("", "-")) + field for field in draw.sample("vipehnrcj", draw.randint(1, 9)))
            for _ in range(6)
        )
        outcomes = []
        for rule in rules:
            page.evaluate("rule => { location.hash = `rule=${rule}` }", rule)
            outcomes.append(check(rule))
    assert any(outcomes)


@pytest.mark.parametrize("width", WIDTHS)
def test_an_error_sits_under_its_numbered_line_and_expands_in_full(visit, width):
    page = visit("check", width, "#verdict=failed")
    code = open_first(page).locator("pre.code")
    expect(code.locator("[data-line='3'] + .mark.error")).to_contain_text(f"unsolved goals {MARKUP}")
    expect(code.locator(".keyword")).to_have_text(["theorem", "by"])
    expect(code.locator(".comment")).to_have_text(["/- two", "lines -/"])
    assert code.evaluate("code => code.scrollHeight > code.clientHeight")
    press(page, "Show in full")
    assert code.evaluate("code => code.scrollHeight === code.clientHeight")


def test_a_diff_is_numbered_as_the_file_that_it_leaves(visit):
    tree = open_first(visit("upgrade"))
    expect(tree.locator(".added[data-line='1']")).to_have_text("+theorem a : p := new")
    expect(tree.locator("[data-line='2']")).to_contain_text("theorem b")


@pytest.mark.parametrize("width", WIDTHS)
def test_a_problem_is_typeset_and_its_decision_is_given_with_the_votes(visit, width):
    page = visit("judge", width, "#decision=abstained")
    expect(page.locator(".row .title mfrac")).to_have_count(20)
    page.locator(".row > summary").first.press("Enter")
    tree = page.locator(".tree")
    expect(tree.locator("math mfrac")).to_have_text("12")
    expect(tree.locator("math mo")).to_have_text("<")
    expect(tree).to_contain_text("has 3 of 4 votes against a rival's 1. The rule needs exactly one proved")
    expect(tree).to_contain_text("trail its rival by at most 50% of the votes")
    expect(tree.locator(".badge", has_text="refuted")).to_have_count(2)  # the answer and its statement


def test_the_judges_counts_say_which_problems_they_are_of(visit):
    page = visit("judge")
    expect(page.locator("h1")).to_contain_text("COVCAL accepts 60 of all 80 problems")
    said = page.locator(".finding").first.inner_text()
    counts = re.search(
        r"accepts (\d+) calibration problems.*accepts (\d+) of the 32 problems held back", said
    )
    assert sum(map(int, counts.groups())) == 60


def test_nothing_overflows_a_phone_and_one_of_anything_is_singular(visit):
    for name in sorted(set(RUNS) - {"planted"}):
        page = visit(name, 340)
        open_first(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= 340, name
        plural = (
            r"(?<![\w.,-])1 (episodes|tasks|families|calls|files|proofs|problems|votes|errors|rows|faults)\b"
        )
        assert not re.search(plural, page.locator("main").inner_text()), name


def test_the_policy_refuses_a_style_that_is_not_the_pages_own(visit):
    page = visit("imported")
    with page.expect_console_message():
        page.evaluate("document.body.setAttribute('style', 'display: none')")
    assert "Content Security Policy" in visit.trouble.pop()
    expect(page.locator("h1")).to_be_visible()
