import shutil
from functools import partial
from random import Random

import numpy as np
import pandas as pd
import pymupdf
import pytest
from PIL import Image

from docclean.batch.settings import Settings
from docclean.model.architecture import Architecture
from docclean.model.checkpoint import Checkpoint
from docclean.model.network import Network
from docclean.training import damage as training_damage
from docclean.training import supplies
from docclean.training.dictionary import dictionary
from evaluation.paper import damage, readings
from evaluation.paper.compare import compare
from evaluation.paper.datasets import Loaded, build_watermarked, find_samples
from evaluation.paper.figures import gate_correlations
from evaluation.paper.results import tables_of, with_interval
from evaluation.paper.settings import EvaluationSettings
from tests.helpers import TEXT, docclean, page


def test_test_watermarks_share_no_font_or_word_with_training():
    assert len(damage.FONTS) == 4
    assert not {font.name.split("-")[0] for font in damage.FONTS} & {font.name.split("-")[0] for font in supplies.PRINT}
    assert not any(
        word.lower() in dictionary() or word.upper() in map(str.upper, training_damage.MARK_WORDS)
        for word in damage.WORDS
    )


def test_each_cell_of_the_grid_gets_a_translucent_mark():
    marked = damage.watermarked(np.full((1100, 850), 255, np.uint8), Random(0))
    assert marked.min() >= 0.4 * 255 - 1
    assert (marked.reshape(4, 275, 2, 425, 3).min((1, 3, 4)) < 255).all()


def test_the_interval_of_a_mean_is_near_the_textbook_one():
    values = pd.DataFrame(np.random.default_rng(1).normal(10, 2, 400))
    figures = with_interval("x", values)
    assert figures["x"] == pytest.approx(values[0].mean())
    assert figures["x high"] - figures["x low"] == pytest.approx(2 * 1.96 * 2 / 20, rel=0.15)


def test_paired_intervals_rank_systems_whose_own_intervals_overlap():
    page_errors = np.random.default_rng(2).uniform(0, 40, 30)
    rows = pd.DataFrame(
        {"dataset": "d", "file": "f", "page": number, "system": system, "deterioration": error + gap + number % 2 / 10}
        for system, gap in (("ours", 0), ("theirs", 1))
        for number, error in enumerate(page_errors)
    )
    tables = {table.name: table.figures.set_index("system") for table in tables_of(rows, "ours")}
    assert tables["table2"]["mean deterioration % low"]["theirs"] < tables["table2"]["mean deterioration %"]["ours"]
    assert tables["paired"].loc["theirs"].tolist() == ["d", *[pytest.approx(1)] * 3]


def test_systems_are_put_in_order_and_tied_only_where_the_pages_disagree():
    rows = pd.DataFrame(
        {"dataset": "d", "file": "f", "page": number, "system": system, "deterioration": number + gap}
        for number in range(30)
        for system, gap in (("worst", 3), ("erratic", 0.01 + (-1) ** number), ("best", 0), ("original", -number))
    )
    ranks = next(table.figures for table in tables_of(rows, "worst") if table.name == "ranks")
    assert ranks[["system", "value", "tied with"]].to_numpy().tolist() == [
        ["best", pytest.approx(14.5), "erratic"],
        ["erratic", pytest.approx(14.51), "best"],
        ["worst", pytest.approx(17.5), ""],
    ]


def test_gate_correlations_are_pearsons_between_different_patches():
    rising, mixed = np.array([[1.0, 2, 3], [10, 20, 30]]), np.array([[3.0, 2, 1], [1, 2, 3]])
    assert gate_correlations(([rising], [mixed]))[..., 0] == pytest.approx(np.array([[1, 0], [0, -1]]))


def test_an_enlarged_bilevel_scan_is_not_read_as_a_digital_page(cleaner, monkeypatch):
    drawn = np.asarray(page("\n".join([TEXT] * 3), (640, 448), em=24))
    scan, read = np.where(drawn < 128, 0, 255).astype(np.uint8), []
    scan[400:430:2, 40:200:2] = 0  # dithering, which only a scan loses
    [cleaned] = cleaner.each_cleaned([scan])
    monkeypatch.setattr(readings, "_read", lambda lang, pixels, dpi: read.append(pixels))
    readings._through(Settings(device="cpu"), Loaded(scan, None, None), lambda: cleaned.geometry, "eng")
    assert cleaned.geometry.scale > 1 and np.array_equal(read[0], cleaned.restoration.page)


def test_the_cache_keeps_no_time_out_and_notices_changed_code(tmp_path, monkeypatch):
    page().save(tmp_path / "a.png")
    [sample], settings = find_samples(tmp_path, None, False)[0], EvaluationSettings(model=[], baseline=[], device="cpu")

    def kept():
        readings.measure(sample, settings, tmp_path / "cache")
        return sum("text" in path.read_text() for path in tmp_path.glob("cache/*"))

    with monkeypatch.context() as impatient:
        impatient.setattr(readings, "Tesseract", partial(readings.Tesseract, timeout=0.001))
        assert kept() == 0
    assert kept() == kept() == 1
    readings._code_digest.cache_clear()
    monkeypatch.setattr(readings, "__file__", __file__)
    assert kept() == 2
    readings._code_digest.cache_clear()


def test_one_command_makes_every_table_and_figure_and_a_new_model_costs_only_itself(tmp_path):
    sets, out = tmp_path / "sets", tmp_path / "out"
    for name in ("papers", "scans"):
        (sets / name).mkdir(parents=True)
    paper = pymupdf.open()
    paper.new_page(width=200, height=120).insert_text((10, 20), f"{TEXT}\n{TEXT}")
    paper.save(sets / "papers/paper.pdf")
    assert build_watermarked(sets / "papers", sets / "built", None) == 1
    Image.fromarray(damage.damaged(np.asarray(page()), "salt_pepper", 3, Random(0))).save(sets / "scans/a.png")
    (sets / "scans/a.gt.txt").write_text(TEXT)

    result = docclean(
        "evaluate",
        sets,
        out,
        "--baseline",
        "resized",
        "--baseline",
        "sauvola",
        "--baseline",
        "rapidocr",
        "--workers",
        1,
    )
    assert result.returncode == 0, result.stderr
    tables = {
        f"{name}.{kind}"
        for name in ("ranks", "table2", "table3", "truth", "paired", "gates")
        for kind in ("md", "csv", "tex")
    }
    figures = {"figure2a-default.png", "figure2b-default.png", "figure3.png", "figure4.png", "index.html"}
    assert tables | figures <= {path.name for path in out.iterdir()}
    errors = pd.read_csv(out / "truth.csv").set_index(["dataset", "system"])["word error %"]["scans"]
    assert errors["default delivered"] < 10 < errors["raw"] and "rapidocr" in errors
    assert "token error %" in (out / "truth.md").read_text()
    psnr = pd.read_csv(out / "table2.csv").set_index(["dataset", "system"])["PSNR, dB"]
    assert psnr["built", "raw"] == psnr["papers, watermarked", "raw"] < psnr["built", "default"]

    kept = {path: path.stat().st_mtime_ns for path in out.rglob("readings/*")}
    Checkpoint(Network(Architecture())).save(tmp_path / "identity.safetensors")
    shutil.rmtree(sets / "papers")
    settings = EvaluationSettings(
        model=["default", str(tmp_path / "identity.safetensors")], baseline=["resized"], workers=1
    )
    compare(sets, out, settings, lambda done, total: None)
    assert len(list(out.rglob("readings/*"))) == len(kept) + 2
    assert all(path.stat().st_mtime_ns == written for path, written in kept.items())
