"""Even paper, and sheets that are straightened or split."""

import cv2
import numpy as np
import pymupdf
import pytest
from PIL import Image

from docclean.batch.clean_folder import clean_folder
from docclean.batch.settings import Settings
from docclean.cleaning.finishing import with_coloured_pencil
from docclean.cleaning.tiling import WHITE
from docclean.formats.pdf_content import render
from docclean.formats.png import page_png
from docclean.imaging.paper import even_paper
from docclean.imaging.pixels import to_grey, to_rgb
from docclean.ocr.tesseract import Tesseract
from docclean.text import text_of
from docclean.training import supplies
from evaluation.metrics import psnr
from tests.helpers import TEXT, encoded, page, process, scan_pdf


def tinted(pixels):
    shadow = 1 - 0.4 / (1 + np.exp((500 - np.arange(pixels.shape[1])) / 60))
    grain = np.random.default_rng(0).normal(0, 3, pixels.shape[:2])[..., None]
    return (to_rgb(pixels) * np.array([0.9, 0.82, 0.65]) * shadow[:, None] + grain).clip(0, 255).astype(np.uint8)


def test_tinted_and_shadowed_paper_comes_out_even(cleaner):
    clean = np.asarray(page(size=(900, 700)))
    bare = to_grey(next(cleaner.clean([tinted(clean)])))[cv2.erode(clean, np.ones((25, 25), np.uint8)) == 255]
    assert np.percentile(bare, 0.1) >= WHITE


def test_a_photograph_and_a_dark_band_outlast_evening():
    sheet = page(size=(1100, 1000)).convert("RGB")
    sheet.paste(supplies.photographs()[3], (60, 300))
    sheet.paste((30, 40, 90), (0, 820, 1100, 1000))
    yellowed = (np.asarray(sheet) * np.array([0.9, 0.85, 0.7])).astype(np.uint8)
    assert psnr(np.asarray(sheet), even_paper(yellowed)) > 30


def test_a_pale_photograph_on_tinted_paper_keeps_its_tones(cleaner):
    sheet = np.array(page(size=(1000, 1000)))
    picture = np.asarray(supplies.photographs()[1].convert("L").resize((600, 500)))
    sheet[350:850, 200:800] = 130 + picture * 0.4
    yellowed = (to_rgb(sheet) * np.array([0.8, 0.75, 0.6])).astype(np.uint8)
    assert psnr(sheet[350:850, 200:800], next(cleaner.clean([yellowed]))[350:850, 200:800]) > 30


@pytest.mark.parametrize(
    ("colour", "width", "stays"),
    [((250, 170, 170), 7, True), ((170, 200, 255), 7, True), ((220, 190, 140), 7, False), ((250, 170, 170), 50, False)],
)
def test_coloured_pencil_is_given_back_but_no_brown_tide_mark_or_watermark(colour, width, stays):
    white = np.full((300, 300, 3), 255, np.uint8)
    marked = cv2.line(white.copy(), (40, 40), (260, 250), colour, width)
    assert np.array_equal(with_coloured_pencil(white, marked), marked if stays else white)


def photographed(sheet, degrees):
    corners = np.array([(0, 0), (sheet.width, 0), sheet.size, (0, sheet.height)], np.float32)
    leaning = (corners - corners.mean(0)) * np.array([(0.93, 1), (0.93, 1), (1, 1), (1, 1)])
    lying = leaning @ cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2].T + 520
    matrix = cv2.getPerspectiveTransform(corners, lying.astype(np.float32))
    return Image.fromarray(cv2.warpPerspective(np.asarray(sheet), matrix, (1040, 1040), borderValue=70))


def cleaned(tmp_path, image, splits=False, **settings):
    (tmp_path / "in").mkdir()
    image.save(tmp_path / "in/a.png", dpi=(300, 300))
    clean_folder(tmp_path / "in", tmp_path / "out", Settings(workers=1, **settings), lambda *_: None, splits)
    return [Image.open(path) for path in sorted(tmp_path.glob("out/pages/a.png/*"))]


def words(image):
    return text_of(Tesseract().read(np.asarray(image.convert("L")))).split()


@pytest.mark.parametrize("degrees", [12, 140])
def test_a_photographed_sheet_comes_out_as_an_upright_rectangle(tmp_path, degrees):
    [sheet] = cleaned(tmp_path, photographed(page(size=(760, 500)), degrees), straighten=True)
    assert sheet.size == pytest.approx((760, 500), rel=0.07) and sheet.info["dpi"] == pytest.approx((300, 300), abs=0.1)
    assert words(sheet) == TEXT.split() and (np.asarray(sheet.convert("L"))[-100:] < 128).mean() < 0.01


def test_text_beside_the_sheet_is_not_cut_off(tmp_path):
    image = Image.new("L", (1000, 700), 150)
    image.paste(page(), (100, 60))
    image.paste(page("Exhibit number seven", (560, 130)).point(lambda level: level * 150 // 255), (100, 520))
    assert cleaned(tmp_path, image, straighten=True)[0].height >= 700


def test_a_spread_is_split_between_its_pages(tmp_path):
    spread = Image.new("L", (1500, 288), 255)
    spread.paste(page())
    spread.paste(page("The second page follows"), (750, 0))
    assert list(map(words, cleaned(tmp_path, spread, splits=True))) == [TEXT.split(), "The second page follows".split()]


def test_a_straightened_pdf_has_its_text_on_the_words(tmp_path):
    (tmp_path / "in").mkdir()
    scan_pdf(photographed(page(size=(760, 500)), 100)).save(tmp_path / "in/a.pdf")
    process(tmp_path / "in", tmp_path / "out", show="cleaned", straighten=True)
    sheet = pymupdf.open(tmp_path / "out/pdf/a.pdf")[0]
    [printed] = [
        word for line in Tesseract().read(render(sheet, 300 / 72, grey=True)) for word in line if word.text == "tenant"
    ]
    assert tuple(sheet.search_for("tenant")[0] * (300 / 72)) == pytest.approx(printed.box, abs=12)
    assert sheet.rect.width / sheet.rect.height == pytest.approx(760 / 500, rel=0.07)


def test_a_restored_fax_is_not_many_times_its_size():
    size = len(encoded(page().convert("1", dither=Image.Dither.NONE), "TIFF", compression="group4"))
    assert len(page_png(cv2.GaussianBlur(np.asarray(page()), (0, 0), 1), 200, size, True)) < 10 * size
