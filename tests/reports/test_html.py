import os
import shutil
from dataclasses import replace

import numpy as np
import pytest

from opsieve.conformance.results import Item, Swept, Tally
from opsieve.oracle import judge
from opsieve.reports import write_all
from opsieve.reports.evidence import gather
from opsieve.reports.html import write_html
from opsieve.reports.html.grids import picture
from opsieve.strategies.factory import Scope
from opsieve.strategies.invalid import draw_invalid
from opsieve.strategies.registry import RECIPES
from opsieve.strategies.source import Seeded
from opsieve.strategies.valid import draw_valid
from support.findings import finding, floats, hostile_report, idle_ellipsis, padded, report_of, stored
from support.models import Fed, counting, single


def drawn(out, case, received):
    return picture(gather(stored(out, case, [[received]]), out))


def cells(grid):
    return [(cell.text, cell.mark) for plane in grid.planes for _, row in plane.rows for cell in row]


def test_selected_elements_and_differences_are_marked(tmp_path):
    (x,), (expected, received), _ = drawn(tmp_path, idle_ellipsis(), floats(2, 1))
    assert cells(x) == [("1.0", "off"), ("2.0", "on")]
    assert cells(expected) == [("2.0", "")]
    assert cells(received) == [("2.0", ""), ("1.0", "bad")]


def test_elements_where_none_are_due_are_all_marked(tmp_path):
    nothing = single("STRIDED_SLICE", [Fed(counting(1)), [0], [0], [1]], [(0,)])
    found = stored(tmp_path, nothing, [[floats(1)]], kind="wrong-shape")
    assert "bad" in picture(gather(found, tmp_path)).marks


def test_the_sign_of_zero_is_a_difference(tmp_path):
    expected, received = drawn(tmp_path, padded(), floats(0, 1, 2, -0.0, 0)).results
    assert [mark for _, mark in cells(expected)] == ["fill", "", "", "due", "fill"]
    assert [text for text, mark in cells(received) if mark] == ["-0.0"]


def test_a_large_tensor_is_windowed_around_the_first_difference(tmp_path):
    case = single("PAD", [Fed(counting(9, 40, 50)), [[0, 0], [1, 1], [2, 0]]], [(9, 42, 52)])
    wrong = judge(case).expected[0][0].copy()
    lost, wrong[7, 30, 41] = str(wrong[7, 30, 41]), -1
    (x,), (expected, received), _ = drawn(tmp_path, case, wrong)
    assert (lost, "on") in cells(x) and (lost, "due") in cells(expected) and ("-1.0", "bad") in cells(received)
    assert received.planes[0].label == "[7, :, :]" and 41 in received.columns
    assert len(cells(received)) == wrong.size - received.hidden < 100


def test_every_operator_is_drawn_with_any_answer(tmp_path):
    answers = [[]], [[np.float32(1)]], [[np.zeros((0, 2), "int8")]], [[counting(2, 3, 4, 5)] * 3], ()
    findings = []
    for i, op in enumerate(RECIPES):
        drafts = [draw_valid(Seeded(i), op, Scope()), *(ds[0] for ds in draw_invalid(Seeded(i), op).values())]
        for draft in drafts[0], drafts[1 + i % (len(drafts) - 1)]:
            findings.append(stored(tmp_path, draft.case, answers[len(findings) % 5], name=str(len(findings))))
    write_all(report_of(*findings), tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert page.count('class="finding"') == len(findings) and "missing or damaged" not in page
    for each in findings:
        compile((tmp_path / each.case / "reproduce.py").read_text(), each.case, "exec")


def test_a_page_with_hundreds_of_findings_stays_small(tmp_path):
    write_html(report_of(*(replace(each) for each in [stored(tmp_path, padded(), [[floats(1)]])] * 300)), tmp_path)
    assert (tmp_path / "report.html").stat().st_size < 700_000


@pytest.fixture(scope="module", params=[pytest.param("chromium", marks=pytest.mark.native)])
def browser():
    """Its one parameter marks every test that uses it."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("needs chromium")
    assert chromium, "CI must have chromium"
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a report, which may neither fetch anything nor upset the browser."""
    page, complaints, requests = browser.new_page(offline=True), [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    page.on("request", lambda request: requests.append(request.url))

    def opened(report):
        write_all(report, tmp_path)
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield opened
    page.close()
    assert not complaints and requests == [(tmp_path / "report.html").as_uri()]


def test_a_cell_leads_to_its_finding(tmp_path, visit):
    known = stored(tmp_path, idle_ellipsis(), [[counting(2)]], backend="tflite", known=True)
    page = visit(report_of(*(finding(trigger=(f"rank.{i}",)) for i in range(20)), known))
    assert not page.locator("td.bad").first.is_visible()
    link = page.locator(".matrix tbody tr", has_text="STRIDED_SLICE").locator("td").nth(1).locator("a")
    assert link.inner_text() == page.locator("#causes li", has_text="x[..., 1:]").locator(".tag").text_content()
    link.click()
    target = page.locator(":target")
    target.locator("td.bad").first.wait_for()
    assert "x[..., 1:]" in target.inner_text()
    assert 0 <= target.bounding_box()["y"] < page.viewport_size["height"]
    assert target.locator("td.bad").first.evaluate("e => getComputedStyle(e, '::before').content") == '"≠"'
    assert (tmp_path / target.get_by_text("reproduce.py").get_attribute("href")).is_file()


def test_a_chain_is_linked_from_each_of_its_operators(visit):
    tallies = Tally("litert", "PAD", "chain", 5, 1, 0, 2), Tally("litert", "PAD", "valid", 10)
    page = visit(report_of(finding(op="PAD+UNPACK", suite="chain"), tallies=tallies))
    rows = page.locator(".matrix tbody tr:has(a[href='#finding-1'])")
    assert rows.locator("th").all_inner_texts() == ["PAD", "UNPACK"]
    assert rows.first.locator(".counts span").all_inner_texts() == ["15 passed", "1 unsupported", "2 new"]
    assert "missing or damaged" in page.locator("#finding-1").inner_text()


def test_markup_shows_as_text_and_fits_a_narrow_screen(tmp_path, visit):
    page = visit(hostile_report(tmp_path))
    assert page.locator("img").count() == 0
    for place in ("#finding-1 figcaption", "#finding-1 .is-message", ".problems"):
        assert '<img src=x onerror="alert(1)">' in page.locator(place).first.inner_text()
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_extent_of_a_run_is_shown_in_light_and_dark(visit):
    items = Item("stuck", "litert", "still failing", finding="findings/absent"), Item("fine", "litert", "passed")
    swept = (Swept("PAD", "small paddings", 12345, True),)
    page = visit(report_of(finding(), coverage={"PAD": {"rank.1": 3, "rank.6": 0}}, items=items, swept=swept))
    assert page.locator("#coverage s:visible").all_inner_texts() == ["rank.6"]
    assert page.locator("#items tr", has_text="stuck").locator("a").get_attribute("href") == "#finding-1"
    assert "12,345" in page.locator("#boxes").inner_text()
    backgrounds = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


def test_the_first_screen_has_cases_and_the_matrix_has_their_numbers(tmp_path, visit):
    sliced = stored(tmp_path, idle_ellipsis(), [[counting(2)]], effect="returns all of x", data="x: float32[2]")
    alike = (finding(op=op, kind="crash", place="Shape.h:7") for op in ("PAD", "TILE"))
    page = visit(report_of(*alike, sliced, finding(op="UNPACK", kind="refused")))
    first = page.locator("#causes li").first
    assert first.bounding_box()["y"] < page.viewport_size["height"] / 2
    text = " ".join(first.inner_text().split())
    assert all(part in text for part in ("x[..., 1:] returns all of x", "x: float32[2]", "expected float32[1] = [2.0]"))
    assert page.locator("#causes li > .tag").all_inner_texts() == ["1", "2", "3"]
    rows = page.locator(".matrix tbody tr").all()
    numbers = {row.locator("th").inner_text(): row.locator(".links").inner_text().strip() for row in rows}
    assert numbers == {"STRIDED_SLICE": "1", "PAD": "2", "TILE": "2", "UNPACK": "3"}
