"""`read`, and the formats that a document saves itself in."""

import json
import re
import subprocess
from xml.etree import ElementTree

import numpy as np
import pikepdf
import pymupdf
import pypdfium2
import pytest
from pikepdf import pdfa
from PIL import Image

import docclean
from docclean.errors import BadDocument, DoccleanError, SetupError
from docclean.formats.document import open_document
from docclean.formats.exports import exported
from docclean.formats.layout import PageLayout
from docclean.formats.pdf_content import render
from docclean.formats.searchable import write_searchable
from docclean.formats.transcript import transcribe
from docclean.imaging.geometry import rotation
from docclean.pipeline.document import Scan
from docclean.text import Word, text_of
from tests.helpers import TEXT, page, process, scan_pdf

ALTO, XHTML = "{http://www.loc.gov/standards/alto/ns-v4#}", "{http://www.w3.org/1999/xhtml}"


def lines(*texts, pitch=14, gap=4):
    def words(text, top, left=20):
        for word in text.split():
            yield Word(word, (left, top, left + 5.5 * len(word), top + 10))
            left += 5.5 * len(word) + gap

    return [list(words(text, 60 + pitch * row)) for row, text in enumerate(texts) if text]


def layout_of(reading, degrees=0):
    placement = rotation(degrees, 600, 600)[0][:2].flatten().tolist()
    return PageLayout((900, 900), (900, 900), read=reading, placement=tuple(placement), language="en")


def searchable(folder, layout, name="in.png", image=None):
    (image or Image.new("L", (90, 90), 255)).save(folder / name)
    with open_document(folder / name) as file:
        write_searchable(file, [(layout, None)], folder / "out.pdf")
    return folder / "out.pdf"


def extracted(path):
    poppler = subprocess.run(["pdftotext", path, "-"], capture_output=True, text=True, check=True).stdout
    texts = poppler, pymupdf.open(path)[0].get_text(), pypdfium2.PdfDocument(path)[0].get_textpage().get_text_range()
    return [[" ".join(line.split()) for line in text.splitlines() if line.strip()] for text in texts]


def claim(path):
    with pikepdf.open(path) as pdf:
        return pdf.open_metadata().pdfa_status


def test_a_path_images_and_a_batch_give_one_text_and_every_format_holds_it(tmp_path):
    (source := tmp_path / "in").mkdir()
    page().save(source / "a.png")
    document = docclean.read(source / "a.png")
    process(source, tmp_path / "out", json=True, alto=True, hocr=True)
    assert document.text == docclean.read([page()]).text == docclean.read(np.asarray(page())).text == TEXT + "\n"
    for name, folder in [("txt", "text"), ("json", "json"), ("xml", "alto"), ("hocr", "hocr")]:
        document.save(tmp_path / f"a.{name}")
        assert (tmp_path / f"a.{name}").read_text() == (tmp_path / "out" / folder / f"a.png.{name}").read_text()
    [read] = document.pages
    assert (read.language, len(read.blocks), read.words[1].text) == ("en", 1, "tenant")
    assert np.allclose(read.words[1].box, (112, 50, 210, 78), atol=12) and 80 < read.words[1].confidence <= 100
    docclean.read([page(), page("Second sheet")]).save(tmp_path / "a.pdf")
    assert pymupdf.open(tmp_path / "a.pdf")[1].get_text().split() == ["Second", "sheet"]


def test_some_pages_of_a_locked_pdf_are_read_and_the_result_stays_locked_and_private(tmp_path):
    pdf = scan_pdf(page("First sheet"), page("Second sheet"))
    pdf.save(locked := tmp_path / "in.pdf", encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="sesame")
    locked.chmod(0o600)
    with pytest.raises(BadDocument, match="does not open"):
        docclean.read(locked, password="barley")
    document = docclean.read(locked, pages="2-", password="sesame")
    assert "forbids encryption" in document.save(tmp_path / "out.pdf", pdfa=True)[0]
    result = pymupdf.open(tmp_path / "out.pdf")
    assert result.needs_pass and result.authenticate("sesame") and (tmp_path / "out.pdf").stat().st_mode & 0o077 == 0
    assert [sheet.get_text() for sheet in result] == ["", "Second sheet\n"] and document.pages[0].number == 2
    document.save(tmp_path / "out.pdf")


@pytest.mark.parametrize(
    ("typed", "wanted"), [("3, 1 - 2", [1, 2, 3]), ("4-", [4, 5]), ("-2", [1, 2]), ("2–3", [2, 3])]
)
def test_pages_are_taken_as_people_type_them(typed, wanted):
    assert Scan([page()] * 5).numbers(typed) == wanted


@pytest.mark.parametrize("typed", ["0", "6", "7-", "3-1", "two", "", "1-999999999"])
def test_pages_that_are_not_there_are_refused(typed):
    with pytest.raises(SetupError):
        Scan([page()] * 5).numbers(typed)


def test_saving_spares_the_input_and_other_scans_and_replaces_its_own_result(tmp_path):
    for name in "ab":
        scan_pdf(page("Harbour")).save(tmp_path / f"{name}.pdf")
    document, before = docclean.read(tmp_path / "a.pdf"), (tmp_path / "b.pdf").read_bytes()
    for name, cause in [("a.pdf", "is the input"), ("b.pdf", "in the way"), ("c.docx", "names no result")]:
        with pytest.raises(DoccleanError, match=cause):
            document.save(tmp_path / name)
    assert document.save(tmp_path / "c.pdf") == document.save(tmp_path / "c.pdf") == []
    (tmp_path / "a.pdf").write_bytes(before)
    with pytest.raises(BadDocument, match="changed"):
        document.save(tmp_path / "c.pdf")
    assert (tmp_path / "b.pdf").read_bytes() == before


def test_blocks_and_broken_words_are_in_every_export():
    reading = lines("the <b> & com-", "mittee, is well-", "known to Hewlett-", "Packard\x07", "", "", "Signed")
    transcript = [transcribe(1, layout_of(reading))]
    wholes = ["committee,"] * 2 + ["well-known"] * 2 + ["Hewlett-Packard"] * 2
    texts = {kind: "".join(exported(kind, "a<b.png", transcript)) for kind in ("json", "hocr", "alto")}
    [found] = json.loads(texts["json"])["pages"]
    words = [word for block in found["blocks"] for line in block["lines"] for word in line["words"]]
    assert [word["whole"].strip("\a") for word in words if word["whole"]] == wholes
    hocr, alto = ElementTree.fromstring(texts["hocr"]), ElementTree.fromstring(texts["alto"])
    assert [span.get("data-whole") for span in hocr.iter() if span.get("data-whole")] == wholes
    halves = [string for string in alto.iter(f"{ALTO}String") if string.get("SUBS_TYPE")]
    assert [half.get("SUBS_CONTENT") for half in halves] == wholes and halves[0].get("CONTENT") == "com"
    assert [half.get("SUBS_TYPE") for half in halves] == ["HypPart1", "HypPart2"] * 3
    assert [block.get("LANG") for block in alto.iter(f"{ALTO}TextBlock")] == ["en", "en"]
    assert [block.get("lang") for block in hocr.iter(f"{XHTML}p")] == ["en", "en"] and "<b>" in "".join(hocr.itertext())


@pytest.mark.parametrize(("degrees", "gap"), [(0, 4), (0, 40), (1, 4), (-1.5, 4), (90, 4), (269, 4)])
def test_three_readers_extract_the_same_whole_lines(tmp_path, degrees, gap):
    reading = lines(*(f"{word} of the north quay were found to be sound in 1952" for word in "ABCDEF"), gap=gap)
    for found in extracted(searchable(tmp_path, layout_of(reading, degrees))):
        assert sorted(found) == text_of(reading).splitlines()


@pytest.mark.parametrize("degrees", [1.5, 3, 12])
def test_the_layer_lies_on_the_words_at_any_skew(tmp_path, degrees):
    layout = layout_of(lines("the piles of the north quay were found to be sound and fit for many years"), degrees)
    found = pymupdf.open(searchable(tmp_path, layout))[0].get_text("words")
    for word, (left, top, right, bottom, text, *_) in zip(layout.read[0], found, strict=True):
        centre = (layout.to_points @ (*word.centre, 1))[:2]
        assert text == word.text and np.allclose(centre, ((left + right) / 2, (top + bottom) / 2), atol=6)


def test_digits_in_a_right_to_left_word_keep_their_order(tmp_path):
    for found in extracted(searchable(tmp_path, layout_of(lines("ב1952")))):
        assert re.findall(r"\d+", found[0]) == ["1952"]


@pytest.mark.parametrize(("name", "mode"), [("a.png", "L"), ("a.jpg", "CMYK"), ("a.tif", "1")])
def test_an_image_gives_pdfa_with_its_language_and_producer(tmp_path, name, mode):
    image = Image.new("RGB", (90, 90), "white" if mode == "1" else (200, 120, 40)).convert(mode)
    path = searchable(tmp_path, layout_of(lines("Harbour")), name, image)
    with pikepdf.open(path) as pdf:
        assert claim(path) == "2U" and pdf.Root.Lang == "en" and str(pdf.docinfo.Producer).startswith("docclean")
    assert [finding.message for finding in pdfa.validate_written(path, "2b").violations] == [
        "pdfaid:conformance is 'U', expected 'B'"
    ]
    shown = render(pymupdf.open(path)[0], 0.1)[40, 40]
    assert np.allclose(shown, image.convert("RGB").getpixel((0, 0)), atol=32 if mode == "CMYK" else 2)


def test_a_pdf_is_converted_or_told_why_not_and_no_false_claim_is_passed_on(tmp_path):
    def written(pdf, to_pdfa):
        pdf.save(tmp_path / "in.pdf")
        with open_document(tmp_path / "in.pdf") as file:
            notes = write_searchable(file, [(layout_of(lines("Harbour")), None)], tmp_path / "out.pdf", to_pdfa)
        return claim(tmp_path / "out.pdf"), " ".join(notes)

    pdf = scan_pdf(page())
    assert written(pdf, False) == ("", "") and written(pdf, True) == ("2B", "")
    pdf = pymupdf.open(stream=(tmp_path / "out.pdf").read_bytes())
    assert written(pdf, False) == ("2B", "")
    pdf.xref_set_key(pdf.pdf_catalog(), "NeedsRendering", "true")
    for to_pdfa in (False, True):
        level, note = written(pdf, to_pdfa)
        assert not level and "NeedsRendering" in note
    pdf = scan_pdf(page())
    pdf[0].insert_text((10, 10), "In a font that is not embedded")
    level, note = written(pdf, True)
    assert not level and "not embedded" in note


def test_a_block_does_not_grow_over_the_column_beside_it():
    heading = [[Word("Heading", (20, 46, 400, 56))]]
    right = [[Word("right", (250, 60 + 14 * row, 400, 70 + 14 * row))] for row in range(2)]
    blocks = transcribe(1, layout_of(heading + lines("left", "left") + right)).blocks
    assert [block.text.split() for block in blocks] == [["Heading"], ["left"] * 2, ["right"] * 2]
