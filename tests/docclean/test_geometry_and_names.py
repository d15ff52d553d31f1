import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from docclean.batch.output import output_name, pdf_name
from docclean.batch.shards import cut_shards
from docclean.formats.document import open_document
from docclean.formats.layout import PageLayout
from docclean.formats.searchable import write_searchable
from docclean.imaging.geometry import bounds, rotation
from docclean.imaging.pixels import shrink, turn
from docclean.ocr import rapid
from docclean.pipeline.geometry import find_geometry
from docclean.text import Word
from tests.helpers import TEXT, page


@given(st.integers(1, 60), st.integers(1, 60), st.integers(1, 12))
def test_shrinking_takes_the_mean_of_each_square(height, width, factor):
    pixels = np.random.default_rng(0).integers(0, 256, (height, width), np.uint8)
    small, rows, columns = shrink(pixels, factor), height // factor, width // factor
    if rows and columns:
        means = pixels[: rows * factor, : columns * factor].reshape(rows, factor, columns, factor).mean((1, 3))
        assert small == pytest.approx(means, abs=1.5)
    assert 0 < small.size <= max(height, width) * max(min(rows, columns), 1)


@given(st.integers(0, 3), st.integers(1, 50), st.integers(1, 50), st.data())
def test_a_turn_moves_a_box_where_it_moves_its_pixel(turns, width, height, data):
    x, y = data.draw(st.integers(0, width - 1)), data.draw(st.integers(0, height - 1))
    pixels = np.zeros((height, width), np.uint8)
    pixels[y, x] = 1
    matrix, size = rotation(90 * turns, width, height)
    left, top, _, _ = moved = bounds(matrix, (x, y, x + 1, y + 1))
    assert turn(pixels, turns).shape == size[::-1] and turn(pixels, turns)[round(top), round(left)] == 1
    assert bounds(np.linalg.inv(matrix), moved) == pytest.approx((x, y, x + 1, y + 1), abs=1e-6)


@pytest.mark.parametrize("em", [12, 25, 40, 90])
def test_text_is_measured_at_any_size_and_either_way(em):
    pixels = np.asarray(page(size=(20 * em, 8 * em), em=em))
    for turns in (0, 1):
        geometry = find_geometry(turn(pixels, -turns), rapid.engine())[0]
        assert geometry.em == pytest.approx(em, rel=0.25) and geometry.turns == turns


@pytest.mark.parametrize("degrees", [-7, -1, 0, 3.5, 40, 130, 181])
def test_any_angle_is_measured(degrees):
    tilted = page(TEXT * 2, (1400, 500)).rotate(-degrees, Image.Resampling.BICUBIC, expand=True, fillcolor=255)
    geometry = find_geometry(np.asarray(tilted), rapid.engine())[0]
    assert (geometry.skew - 90 * geometry.turns + 90) % 360 - 90 == pytest.approx(degrees, abs=0.3)


names = st.builds(
    lambda stem, middle, last: stem + "".join(middle) + last,
    st.sampled_from(["a", "é" * 115 + "a" * 9, "x/a"]),
    st.lists(st.sampled_from([".tif", ".pdf", ".PDF", ".txt"]), max_size=3),
    st.sampled_from([".tif", ".pdf", ".PDF"]),
)


@given(st.sets(names, min_size=30))
def test_two_inputs_never_share_an_output(inputs):
    assert len({pdf_name(name) for name in inputs}) == len({output_name(name) for name in inputs}) == len(inputs)
    assert all(len(pdf_name(name).encode()) <= 255 for name in inputs)


def test_pdf_names():
    assert [pdf_name(name) for name in ("a.pdf", "a.tif", "a.tif.pdf")] == ["a.pdf", "a.tif.pdf", "a.tif.pdf.pdf"]


@given(st.integers(0, 300), st.integers(1, 9))
def test_shards_hold_every_page_once_and_in_order(count, workers):
    assert [number for shard in cut_shards(list(range(count)), workers) for number in shard] == list(range(count))


def test_another_pdf_reader_gets_any_text_back(tmp_path):
    texts = ["(a\\b))", "čšř", "€4.50", "日本語", "/Tj"]
    line = [Word(text, (20 + 150 * place, 40, 150 + 150 * place, 80)) for place, text in enumerate(texts)]
    page().save(tmp_path / "in.png")
    layout = PageLayout.unpack(PageLayout((800, 288), (800, 288), read=[line]).pack())
    with open_document(tmp_path / "in.png") as document:
        write_searchable(document, [(layout, None)], tmp_path / "out.pdf")
    poppler = subprocess.run(["pdftotext", tmp_path / "out.pdf", "-"], capture_output=True, text=True)
    assert (poppler.stdout.split(), poppler.stderr) == (texts, "")
