"""The report, in a real browser."""

import io
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from random import Random

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from docclean.formats.layout import PageLayout
from docclean.ocr.tesseract import Layout, Tesseract
from docclean.text import text_of
from evaluation.paper.damage import damaged
from evaluation.report import html, write
from evaluation.report.page_text import word_diff
from evaluation.report.summary import COUNTS, PAGE_COLUMNS, dataset_row, verdict
from tests.helpers import TEXT, page, process

DATASET, NAME = "<b>&\"set'", "<img src=x onerror=alert(1)> #50%?.png"
SCRIPT = "<script>alert(1)</script> is plain text here"


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    source, out = tmp_path_factory.mktemp("in"), tmp_path_factory.mktemp("out")
    (source / DATASET).mkdir()
    Image.fromarray(damaged(np.asarray(page()), "salt_pepper", 3, Random(0))).save(source / DATASET / NAME)
    (source / DATASET / NAME).with_suffix(".gt.txt").write_text(TEXT + " and several words that were never printed")
    page(SCRIPT, (1000, 150)).save(source / "script.png")
    page().save(source / "plain.png")
    page("Entirely other words").save(source / "harmed.png")
    (source / "harmed.gt.txt").write_text("Entirely other words")
    frames = page("First sheet"), page("Total 415.00").rotate(90, expand=True)
    frames[0].save(source / "two.tif", save_all=True, append_images=frames[1:])
    (source / "<i>empty.pdf").touch()
    process(source, out)
    with closing(sqlite3.connect(out / ".docclean/ledger.sqlite")) as ledger, ledger:
        # What the engines doubt or spoil changes with the model, so these two are made to.
        ledger.execute("UPDATE texts SET delivered = 'Entirely' WHERE name = 'harmed.png'")
        ledger.execute("UPDATE pages SET truth = 'stale' WHERE name = 'harmed.png'")
        turned = "WHERE name = 'two.tif' AND number = 2"
        layout = PageLayout.unpack(ledger.execute(f"SELECT layout FROM texts {turned}").fetchone()[0])
        layout.read[0][1] = replace(layout.read[0][1], confidence=41)
        ledger.execute(f"UPDATE texts SET layout = ? {turned}", [layout.pack()])
    process(source, out)
    return source, out


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def tab(browser, folders):
    tab, faults = browser.new_page(viewport={"width": 360, "height": 700}), []
    for event in ("dialog", "pageerror", "requestfailed"):
        tab.on(event, lambda fault: faults.append(fault))
    tab.on("request", lambda request: request.url.startswith("file:") or faults.append(request))
    tab.goto((folders[1] / "report/index.html").as_uri())
    yield tab
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360
    assert not faults
    tab.close()


def test_it_opens_with_the_answer_and_lists_failures_with_their_remedy(tab):
    expect(tab.locator(".verdict")).to_contain_text("Cleaning helped")
    expect(tab.get_by_role("region", name="Failures")).to_contain_text(
        "<i>empty.pdfThe file is empty.Scan or copy it again."
    )
    expect(tab.locator("main")).to_contain_text("with --device cpu. This run read 0 pages")
    expect(tab.locator(".verdict")).to_contain_text("worse on (loose files) (0.0% to 50.0%)")
    for wanted in ("Word error, delivered %", "Scan or copy it again."):
        box = tab.get_by_text(wanted).bounding_box()
        assert box["x"] + box["width"] <= 360
    tab.get_by_role("link", name=DATASET, exact=True).click()
    expect(tab.locator("h1")).to_have_text(DATASET)
    expect(tab.locator("#pages tbody tr")).to_have_count(1)


def test_the_worst_page_is_reached_and_explored_by_keyboard(tab):
    for key in ("Tab", "Enter"):
        tab.keyboard.press(key)
    expect(tab.locator("h1")).to_have_text("harmed.png, page 1")
    tab.get_by_role("link", name="Next").press("Enter")
    expect(tab.locator("h1")).to_have_text(f"{DATASET}/{NAME}, page 1")
    expect(tab.locator("dl")).to_contain_text("speckle")
    expect(tab.locator(".diff")).to_be_hidden()
    tab.get_by_label("Show changes").press("Space")
    expect(tab.locator(".diff ins").first).to_be_visible()
    tab.wait_for_function("[...document.images].filter(image => image.naturalWidth == 800).length == 4")
    tab.locator("#split").press("End")
    expect(tab.locator(".before")).to_have_css("clip-path", "inset(0px 0% 0px 0px)")
    expect(tab.locator(".removed")).to_be_hidden()
    for key in ("Tab", "End", "Tab", "Space"):
        tab.keyboard.press(key)
    expect(tab.locator(".removed")).to_be_visible()
    assert tab.locator(".before").bounding_box()["width"] > 4 * 360
    tab.get_by_role("link", name="Text file").click()
    expect(tab.locator("body")).to_contain_text("tenant")
    tab.go_back()
    split = tab.locator("#split").input_value()
    expect(tab.locator(".before")).to_have_css("clip-path", f"inset(0px {100 - int(split)}% 0px 0px)")


def test_a_doubtful_word_of_a_turned_page_is_shown_in_the_scans_own_pixels(tab):
    tab.get_by_role("row", name="two.tif 2").get_by_role("link").click()
    tab.get_by_role("button", name="415.00").press("Enter")
    expect(tab.locator("#magnifier")).to_contain_text("Read as 415.00, 41% sure")
    expect(tab.locator(".stack .chosen")).to_have_count(1)
    shown = Image.open(io.BytesIO(tab.locator("#magnifier i").screenshot())).convert("L")
    assert shown.height > 40 and text_of(Tesseract().read(np.asarray(shown), Layout.LINE)).strip() == "415.00"


def test_a_list_is_sorted_and_filtered_and_next_and_back_keep_to_it(tab):
    files = tab.locator("#pages tbody tr td:first-child")
    tab.get_by_role("link", name="See the pages made worse").click()
    expect(files).to_have_text(["harmed.png"])
    tab.get_by_label("Show").select_option("failures")
    expect(files).to_have_text(["<i>empty.pdf"])
    tab.get_by_label("Show").select_option("all pages")
    tab.get_by_label("Search").fill("p.png")
    expect(files).to_have_count(0)
    tab.get_by_label("Search").fill(".png")
    for _ in range(2):
        tab.locator("#pages").get_by_role("button", name="File").click()
    expect(files).to_have_text(["script.png", "plain.png", "harmed.png", f"{DATASET}/{NAME}"])
    tab.get_by_role("link", name="script.png").click()
    expect(tab.get_by_role("link", name="Previous")).to_be_hidden()
    tab.get_by_role("link", name="Next").click()
    expect(tab.locator("h1")).to_have_text("plain.png, page 1")
    for _ in range(2):
        tab.go_back()
    expect(tab.get_by_label("Search")).to_have_value(".png")
    expect(files).to_have_count(4)


def test_a_run_with_no_page_has_a_report(browser, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.pdf").touch()
    assert verdict(process(tmp_path / "in", tmp_path / "out", compare=False).pages) == "No page has been read."
    (tab := browser.new_page()).goto((tmp_path / "out/report/index.html").as_uri())
    tab.get_by_label("Search").fill("empty")
    expect(tab.locator("#pages tbody tr")).to_contain_text(["a.pdf"])


def test_a_quick_run_shows_the_scan_alone_even_where_a_full_one_left_pictures(browser, tmp_path):
    (source := tmp_path / "in").mkdir()
    page().save(source / "a.png")
    (source / "a.gt.txt").write_text(TEXT)
    for compare in (True, False):
        summary = process(source, tmp_path / "out", compare=compare)
    assert summary.pages[["cleaned_word_error", "ink_removed"]].isna().all(axis=None)
    (tab := browser.new_page()).goto((tmp_path / "out/report/index.html").as_uri())
    expect(tab.locator(".verdict")).to_contain_text("Word error is 0.0%")
    tab.get_by_role("link", name="a.png").click()
    expect(tab.locator("#viewer img")).to_have_count(1)
    expect(tab.get_by_label("Divider")).to_have_count(0)
    tab.wait_for_function("document.querySelector('#viewer img').naturalWidth == 800")


def test_search_and_filter(tab):
    rows = tab.locator("#pages tbody tr td:first-child")
    tab.get_by_label("Search").fill("ONERROR")
    expect(rows).to_have_text([f"{DATASET}/{NAME}"])
    tab.get_by_label("Show").select_option("blank pages")
    expect(rows).to_have_count(0)
    tab.get_by_label("Show").select_option("all pages")
    tab.get_by_label("Search").fill("script")
    tab.get_by_role("link", name="script.png").click()
    expect(tab.locator(".delivered")).to_contain_text("<script>alert(1)</script>")


def test_only_the_worst_pages_keep_pictures_and_the_rest_link_to_their_pdf(folders, tmp_path, monkeypatch):
    out = shutil.copytree(folders[1], tmp_path / "out")
    for module in (html, write):
        monkeypatch.setattr(module, "PAGES_IN_DETAIL", 1)
    process(folders[0], out)
    assert [len(list((out / "report" / folder).iterdir())) for folder in ("pages", "previews")] == [1, 3]
    assert 'href="../pdf/plain.png.pdf#page=1"' in (out / "report/index.html").read_text()


def test_the_word_diff():
    assert list(word_diff("a x c", "a b\nc d")) == [
        ("same", "a "),
        ("del", "x "),
        ("ins", "b\n"),
        ("same", "c "),
        ("ins", "d\n"),
    ]


def test_pages_worse_is_not_judged_from_the_few_pages_that_were_read_raw():
    pages = pd.DataFrame(1.0, range(2), [*PAGE_COLUMNS, *COUNTS]).assign(delivered_word_error=9.0)
    assert dataset_row(pages)["pages_worse"] == 100
    pages.loc[0, ["raw_word_error", "raw_right"]] = None
    assert dataset_row(pages)["pages_worse"] is None
