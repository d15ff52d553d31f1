"""The report, in a real browser."""

import shutil
from random import Random

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from evaluation.paper.damage import damaged
from evaluation.report import html, write
from evaluation.report.summary import COUNTS, PAGE_COLUMNS, dataset_row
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
    (source / "<i>empty.pdf").touch()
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
    tab.get_by_role("link", name=DATASET, exact=True).click()
    expect(tab.locator("h1")).to_have_text(DATASET)
    expect(tab.locator("#pages tbody tr")).to_have_count(1)


def test_the_worst_page_is_reached_and_explored_by_keyboard(tab):
    for key in ("Tab", "Enter"):
        tab.keyboard.press(key)
    expect(tab.locator("h1")).to_have_text(f"{DATASET}/{NAME}, page 1")
    expect(tab.locator("dl")).to_contain_text("salt_pepper")
    expect(tab.locator(".diff ins").first).to_be_visible()
    tab.wait_for_function("[...document.images].filter(image => image.naturalWidth == 800).length == 3")
    tab.locator("#split").press("End")
    expect(tab.locator(".before")).to_have_css("clip-path", "inset(0px 0% 0px 0px)")
    expect(tab.locator(".removed")).to_be_hidden()
    for key in ("Tab", "Space"):
        tab.keyboard.press(key)
    expect(tab.locator(".removed")).to_be_visible()


def test_search_and_filter(tab):
    rows = tab.locator("#pages tbody tr td:first-child")
    tab.get_by_label("Search").fill("ONERROR")
    expect(rows).to_have_text([f"{DATASET}/{NAME}"])
    tab.get_by_label("Show").select_option("blank pages")
    expect(rows).to_have_count(0)
    tab.get_by_label("Show").select_option("all pages")
    tab.get_by_label("Search").fill("script")
    tab.get_by_role("link", name="script.png").click()
    expect(tab.locator(".diff")).to_contain_text("<script>alert(1)</script>")


def test_only_the_worst_pages_keep_pictures_and_the_rest_link_to_their_pdf(folders, tmp_path, monkeypatch):
    out = shutil.copytree(folders[1], tmp_path / "out")
    for module in (html, write):
        monkeypatch.setattr(module, "PAGES_IN_DETAIL", 1)
    process(folders[0], out)
    assert [len(list((out / "report" / folder).iterdir())) for folder in ("pages", "previews")] == [1, 3]
    assert 'href="../pdf/plain.png.pdf#page=1"' in (out / "report/index.html").read_text()


def test_the_word_diff():
    assert list(html.word_diff("a x c", "a b\nc d")) == [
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
