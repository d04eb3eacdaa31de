"""The page in headless Chromium."""

import io
import os
import re
import shutil
from pathlib import Path

import pytest
from PIL import Image

from fairtest.report.files import write_report
from tests.report.samples import AWKWARD, blocked, everything, failure

sync_api = pytest.importorskip("playwright.sync_api")
pytestmark = pytest.mark.slow

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PHONE, DESKTOP, A4_TEXT = 390, 1280, 695
LONG_NAMES = {
    "model": "hf:an-organisation/" + "VeryLongModelName" * 4,
    "label": "enlarged cardiomediastinum on a frontal radiograph",
    "by": "self_reported_race_and_ethnicity*sex",
    "groups": [
        "Unbroken" * 9,
        *(f"Native Hawaiian or Other Pacific Islander {n}" for n in "ABCDEFG"),
    ],
    "text": "word" * 40,
}
OVERFLOWING_TEXT = """() => [...document.querySelectorAll(".cell, td, th, .dots > span")]
    .filter(box => box.scrollWidth > box.clientWidth + 1).map(box => box.textContent)"""
OVERLAPPING_LABELS = """() => [...document.querySelectorAll("svg:has(text)")].flatMap(svg => {
    const labels = [...svg.querySelectorAll("text")].map(text => {
        const {left, right, top, bottom, height} = text.getBoundingClientRect();
        const spare = height / 6;  // a line's box is taller than its digits
        return {text: text.textContent, left, right, top: top + spare, bottom: bottom - spare};
    });
    return labels.flatMap((a, i) => labels.slice(i + 1)
        .filter(b => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom)
        .map(b => `${a.text} and ${b.text}`));
})"""


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not chromium:
        pytest.skip("chromium is not on PATH")
    with (
        sync_api.sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium, args=QUIET) as launched,
    ):
        yield launched


@pytest.fixture(scope="module", params=["study", "awkward names", "long names"])
def report(request, study, tmp_path_factory):
    results = {
        "study": study(models=3, labels=1, encoders=1),
        "awkward names": everything(**AWKWARD),
        "long names": everything(**LONG_NAMES),
    }[request.param]
    folder = tmp_path_factory.mktemp("report")
    write_report(results, folder)
    return (folder / "report.html").as_uri()


@pytest.fixture
def page(browser):
    with browser.new_context(offline=True) as context:
        yield context.new_page()


def test_it_loads_with_no_error_script_or_request(page, report):
    complaints, requests = [], []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda complaint: complaints.append(complaint))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report)
    assert complaints == []
    assert requests == [report]
    assert page.locator("script, img, iframe, object").count() == 0

    targets = page.evaluate("[...document.querySelectorAll('[id]')].map(each => '#' + each.id)")
    links = page.evaluate("[...document.links].map(link => link.getAttribute('href'))")
    assert len(targets) == len(set(targets))
    assert set(links) <= set(targets)
    sync_api.expect(page.locator("h1")).to_be_in_viewport()
    page.locator("a.cell.fail").first.click()
    sync_api.expect(page.locator(".finding:target .badge.fail")).to_be_in_viewport()


def test_nothing_overflows_or_overlaps_on_a_phone_a_desktop_or_paper(page, report):
    page.goto(report)
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    for media, width in [("screen", PHONE), ("screen", DESKTOP), ("print", A4_TEXT)]:
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.evaluate(OVERFLOWING_TEXT) == [], width
        assert page.evaluate(OVERLAPPING_LABELS) == [], width


def test_folded_tables_and_the_sign_off_are_printed(page, study, tmp_path):
    write_report(study(models=1, labels=1, encoders=0), tmp_path)
    page.goto((tmp_path / "report.html").as_uri())
    is_shown = (
        "document.querySelector('details:not(.unprinted) > .exhibits table').checkVisibility()"
    )
    assert not page.evaluate(is_shown)
    page.emulate_media(media="print")
    assert page.evaluate(is_shown)
    for left_out in page.locator(".unprinted").all():
        assert "not printed" in left_out.locator("summary").first.inner_text()
    assert page.get_by_text("Signature").is_visible()


def test_a_link_into_the_folded_appendix_lands_on_a_finding_that_names_itself(
    page, study, tmp_path
):
    write_report(study(models=1, labels=2, encoders=0), tmp_path)
    page.goto((tmp_path / "report.html").as_uri())
    page.locator("a.cell.pass").last.click()
    name = page.locator(".finding:target b").first
    sync_api.expect(name).to_be_in_viewport()
    assert "label 1 · by " in name.inner_text()
    assert page.locator(".block:has(:target) .back a[href='#decision']").is_visible()


def test_288_findings_are_decided_on_one_screen_and_print_in_20_pages(page, study, tmp_path):
    results = study(models=3, labels=16, encoders=0)
    assert len(results.checks) == 288
    write_report(results, tmp_path)
    page.set_viewport_size({"width": DESKTOP, "height": 800})
    page.goto((tmp_path / "report.html").as_uri())
    sync_api.expect(page.locator("#decision")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollHeight") < 30_000
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) in range(5, 21)


def test_the_limit_shows_where_the_browser_forces_a_dark_page(browser, tmp_path):
    write_report(blocked(failure()), tmp_path)
    dark = [*QUIET, "--blink-settings=forceDarkModeEnabled=true"]
    with browser.browser_type.launch(executable_path=shutil.which("chromium"), args=dark) as forced:
        page = forced.new_page()
        page.goto((tmp_path / "report.html").as_uri())
        shown = Image.open(io.BytesIO(page.locator(".limit-name").screenshot())).convert("L")
    page_tone, text_tone = shown.getextrema()
    assert page_tone < 40
    assert text_tone > 100


@pytest.mark.parametrize("report", ["study", "awkward names"], indirect=True)
def test_axe_finds_nothing_serious(page, report):
    axe = os.environ.get("FAIRTEST_AXE")
    if not axe:
        pytest.skip("set FAIRTEST_AXE to axe-core's axe.min.js")
    page.goto(report)
    page.evaluate(Path(axe).read_text(encoding="utf-8"))
    for width in (PHONE, DESKTOP):
        page.set_viewport_size({"width": width, "height": 800})
        found = page.evaluate("axe.run({resultTypes: ['violations']})")
        assert found["passes"]
        serious = {
            violation["id"]: violation["nodes"][0]["html"]
            for violation in found["violations"]
            if violation["impact"] in ("serious", "critical")
        }
        assert serious == {}
