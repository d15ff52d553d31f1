"""Pages of the kinds that engines misread, through the whole path of a page."""

import io
import os
import subprocess
import sys
from collections import Counter
from random import Random

import numpy as np
import pymupdf
import pytest
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageFont, ImageOps

from docclean.errors import SetupError
from docclean.formats.document import open_document
from docclean.formats.page import Page
from docclean.formats.searchable import write_searchable
from docclean.imaging.lines import Strip
from docclean.ocr import language, skimming
from docclean.ocr.features import CLEANED, RAW
from docclean.ocr.rapid_models import model_files
from docclean.ocr.tesseract import Tesseract
from docclean.pipeline.page_reader import PageReader
from docclean.pipeline.record import Facts
from docclean.pipeline.settings import ReadingSettings
from docclean.text import text_of, words_of
from docclean.training import supplies
from evaluation.paper.damage import damaged
from tests.helpers import TEXT, page

GERMAN = "Die Gebühren für die Räume sind\nbis zum nächsten Frühjahr fällig"


@pytest.fixture(params=[True, False], ids=["full", "quick"])
def read(cleaner, request):
    def read(image, **settings):
        return PageReader(cleaner, ReadingSettings(**{"compare": request.param} | settings))(
            Page(np.asarray(image), None)
        )

    return read


def face(name, size):
    return supplies.font(supplies.FOLDER / "fonts" / f"{name}.woff", size)


def in_mupdfs_font(text, name):
    image = Image.new("L", (1000, 260), 255)
    font = ImageFont.truetype(io.BytesIO(pymupdf.Font(name).buffer), 42)
    ImageDraw.Draw(image).multiline_text((40, 40), text, 0, font, spacing=24)
    return image


@pytest.mark.parametrize(
    ("font", "em"), [("arimo-400-normal", 30), ("courier-prime-400-normal", 38), ("tinos-400-normal", 44)]
)
def test_a_ledger_keeps_every_sign_and_is_read_by_rows(read, font, em):
    rows = ["Pipes -422.69 >826.5 3", "Valves 93.19- <17.25 7", "Washers (67.22) +46.27 9", "Towels -8.05 =73.18 2"]
    image = Image.new("L", (1200, 330), 255)
    for row, cells in enumerate(rows):
        for cell, x in zip(cells.split(), (250, 550, 850, 1100)):
            ImageDraw.Draw(image).text((x, 40 + row * 1.5 * em), cell, 0, face(font, em), "ra")
    assert read(image).texts.delivered.splitlines() == rows


@pytest.mark.parametrize(
    "text",
    [
        "Write to m_okafor@harbour.example\nquoting INV_2041/B or part X7-440_a",
        "Paid to Jürgen Müller and François Peña\nfor the Acme® pump, as agreed in ad-\nvance by the committee",
    ],
)
def test_addresses_accents_and_signs_come_as_printed(read, text):
    assert read(page(text, (900, 260), font="arimo-400-normal")).texts.delivered == text + "\n"


def test_the_language_is_found_even_without_its_data(read, monkeypatch):
    result = read(page(GERMAN))
    assert (result.facts.language, result.texts.delivered) == ("deu", GERMAN + "\n")
    assert result.texts.raw in (None, GERMAN + "\n")
    monkeypatch.setattr(language, "installed_languages", lambda: (None, ["eng"]))
    result = read(page(GERMAN))
    assert (result.facts.missing_language, result.texts.delivered) == ("deu", GERMAN + "\n")


@pytest.mark.parametrize(
    ("text", "font", "name"),
    [
        (
            "Комитет порта собрался во вторник\nи обсудил ремонт северного причала\nработы будут закончены осенью",
            "tiro",
            "rus",
        ),
        ("港の委員会は火曜日に会議を開きました。\n工事は秋までに終わる予定です。", "japan", "jpn"),
    ],
)
def test_other_scripts_are_found_and_come_unharmed(read, text, font, name):
    result = read(in_mupdfs_font(text, font))
    assert (result.facts.language, result.texts.delivered) == (name, text + "\n")


def test_the_titles_of_a_table_of_contents_are_not_lost_with_their_leaders(read):
    entries = {"Preface": 3, "The first voyage": 7, "Repairs": 48, "Homeward": 96, "Index": 111}
    image, font = Image.new("L", (2000, 1300), 255), face("tinos-400-normal", 46)
    for row, (title, number) in enumerate(entries.items()):
        dots = " ." * round((1500 - font.getlength(title)) / font.getlength(" ."))
        for x, text, anchor in ((120, title + dots, "la"), (1820, str(number), "ra")):
            ImageDraw.Draw(image).text((x, 150 + 90 * row), text, 0, font, anchor)
    delivered = read(image).texts.delivered
    assert delivered.replace(".", " ").split() == " ".join(f"{title} {n}" for title, n in entries.items()).split()


@pytest.mark.parametrize(("strength", "blur"), [(0.2, 1.2), (0.4, 0.6)])
def test_show_through_gives_no_words_and_pale_print_does(read, strength, blur):
    front = page(size=(800, 560))
    ImageDraw.Draw(front).text((40, 240), "Booking fee 4.20", 190, face("arimo-400-normal", 38))
    back = ImageOps.mirror(page("\n" * 5 + TEXT, (800, 560))).filter(ImageFilter.GaussianBlur(blur))
    assert (
        read(ImageChops.multiply(front, back.point(lambda level: 255 - (255 - level) * strength))).texts.delivered
        == f"{TEXT}\nBooking fee 4.20\n"
    )


@pytest.mark.parametrize("degrees", [90, -90])
def test_a_line_up_or_down_the_margin_runs_its_own_way(read, degrees, tmp_path):
    image, margin = page(size=(900, 560)), "Return this copy by Friday"
    image.paste(page(margin, (560, 130)).rotate(degrees, expand=True), (760, 0))
    result = read(image)
    assert result.texts.delivered == f"{TEXT}\n{margin}\n"
    image.save(tmp_path / "a.png")
    with open_document(tmp_path / "a.png") as document:
        write_searchable(document, [(result.layout, None)], tmp_path / "a.pdf")
    assert margin in subprocess.check_output(["pdftotext", tmp_path / "a.pdf", "-"], text=True)


def test_a_page_that_speckle_hides_from_the_detector_is_still_read(read):
    assert read(damaged(np.asarray(page()), "salt_pepper", 3, Random(0))).texts.delivered == TEXT + "\n"


def test_stacked_stretches_come_back_to_their_places(monkeypatch):
    monkeypatch.setattr(skimming, "SHEET_ROWS", 2)
    image, places = Image.new("L", (900, 400), 255), {"harbour": (150, 60), "415.00": (700, 70), "lease": (400, 330)}
    for text, place in places.items():
        ImageDraw.Draw(image).text(place, text, 0, face("arimo-400-normal", 38), "mm")
    strips = [Strip(x, y, 200, 52, 0) for x, y in places.values()]
    words = words_of(skimming.read_stacked(Tesseract(), np.asarray(image), strips, 38))
    assert {word.text: word.centre for word in words} == {text: pytest.approx(at, abs=5) for text, at in places.items()}


def test_diagonal_labels_do_not_tilt_the_page(read):
    image = page("Votes by member", (1300, 560))
    for number, name in enumerate(["Harbour master", "Senior engineer", "Junior engineer", "Night watchman"]):
        label = page(name, (360, 120), 36).rotate(45, Image.Resampling.BICUBIC, expand=True, fillcolor=255)
        image.paste(0, (60 + 280 * number, 180), ImageOps.invert(label))
    result = read(image)
    assert result.facts.skew == 0 and {"Votes", "Harbour", "watchman"} <= set(result.texts.delivered.split())


def test_a_watermark_hides_no_word(read):
    text = "\n".join([TEXT] * 3)
    image, mark = page(text, (900, 760)), Image.new("L", (900, 760), 255)
    ImageDraw.Draw(mark).text((60, 290), "CONFIDENTIAL", 150, face("arimo-700-normal", 104))
    marked = ImageChops.multiply(image, mark.rotate(20, fillcolor=255))
    result = read(marked)
    assert result.cleaned.stretches is None and not Counter(text.split()) - Counter(result.texts.delivered.split())


def test_the_quick_mode_cleans_and_rereads_only_the_words_in_doubt(cleaner):
    image = page()
    image.paste(image.crop(box := (260, 110, 385, 155)).filter(ImageFilter.GaussianBlur(4)), box)
    reader = PageReader(cleaner, ReadingSettings(compare=False))
    cleaned, evidence = reader.hear(np.asarray(image), Facts("scan"))
    reread = text_of(evidence.readings[CLEANED]).split()
    assert "unit" in reread and "tenant" not in reread
    assert cleaned.restoration.lettering[:90].min() > 200 and RAW not in evidence.readings
    result = reader(Page(np.asarray(image), None))
    assert result.texts.raw is result.texts.cleaned is None and result.texts.delivered.startswith(
        "The tenant shall pay 415.00"
    )
    assert np.array_equal(cleaner.finished(result.cleaned), cleaner([image])[0])


def test_a_folder_of_other_models_is_used_or_refused(read, tmp_path):
    with pytest.raises(SetupError, match="RapidOCR models"):
        model_files(str(tmp_path))
    (tmp_path / "own_rec.onnx").write_text("no model")
    with pytest.raises(SetupError, match="own_rec"):
        read(page(), ocr_models=str(tmp_path))


WATCHED = """
import sys
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and print("network"))
import numpy
import docclean
from evaluation import peer
from tests.helpers import page
print(docclean.read(page("harbour"), device="cpu").text, peer.read(numpy.asarray(page("harbour"))))
print(*(name for name in sys.modules if "telemetry" in name or name == "torch"))
"""


def test_reading_downloads_and_sends_nothing_and_needs_no_torch(tmp_path):
    environment = os.environ | {"HOME": str(tmp_path), "CI": ""}
    said = subprocess.check_output([sys.executable, "-c", WATCHED], env=environment, text=True)
    assert said.split() == ["harbour"] * 2 and not list(tmp_path.iterdir())
