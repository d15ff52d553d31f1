import shutil
import threading
from collections import Counter
from random import Random

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from docclean.batch.settings import Settings
from docclean.errors import SetupError, TransientError
from docclean.formats.page import Page
from docclean.imaging.measure import TextSize
from docclean.model.recogniser import Recogniser
from docclean.ocr import tesseract
from docclean.ocr.decoding import decode
from docclean.ocr.merge import holds_text, merge
from docclean.ocr.second_look import SecondLook
from docclean.ocr.tesseract import ReadingTimedOut, Tesseract, require_languages
from docclean.pipeline.page_reader import PageReader
from docclean.text import Word, text_of, words_of
from docclean.training import supplies
from evaluation.paper.damage import damaged
from tests.helpers import TEXT, page

GREY = np.asarray(page())
HEADING = "The following goods were delivered to the harbour office"


def line(*words, top=0):
    return [
        Word(text, (100 * place, top, 100 * place + 80, top + 30), sure) for place, (text, sure) in enumerate(words)
    ]


@pytest.mark.parametrize("engine", ["resident", "command"])
def test_either_engine_reads_and_survives_a_time_out(engine):
    with pytest.raises(ReadingTimedOut):
        Tesseract(timeout=0.001, engine=engine).read(GREY)
    assert text_of(Tesseract(engine=engine).read(GREY)) == TEXT + "\n"


def test_a_resident_tesseract_that_crashes_is_replaced():
    Tesseract().read(GREY)
    process = tesseract._per_thread.child.process
    process.send_signal(19)  # stopped, so that it dies in the middle of the next reading
    threading.Timer(0.2, process.kill).start()
    assert text_of(Tesseract().read(GREY)) == TEXT + "\n"


def test_a_tesseract_that_always_crashes_is_a_transient_error(tmp_path, monkeypatch):
    tesseract.installed_languages()
    script = f'#!/bin/sh\n[ "$1" = --version ] && exec {shutil.which("tesseract")} "$1"\nkill -SEGV $$\n'
    (tmp_path / "tesseract").write_text(script)
    (tmp_path / "tesseract").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    with pytest.raises(TransientError, match="crashed twice"):
        Tesseract(engine="command").read(GREY)


def test_one_missing_language_among_several_is_named():
    with pytest.raises(SetupError, match="'klingon'"):
        require_languages("eng+klingon")


def test_each_word_comes_from_the_surer_reading():
    cleaned, raw = line(("Tota1", 40), ("41.50", 95), ("Zqx", 5)), line(("Total", 90), ("47.50", 60))
    assert text_of(merge([cleaned], [raw], [])) == "Total 41.50 Zqx\n"


def test_sure_words_that_cleaning_lost_come_back_in_their_place():
    cleaned = [line(("first", 95)), line(("third", 95), top=200)]
    raw = [line(("first", 95), ("line", 95)), line(("second", 95), ("xq", 20), top=100)]
    assert text_of(merge(cleaned, raw, [])) == "first line\nsecond\nthird\n"


def test_a_word_that_one_reading_splits_is_not_doubled():
    halves = [Word("har", (0, 0, 35, 30), 50), Word("bovr", (42, 0, 80, 30), 50)]
    assert text_of(merge([halves], [line(("harbour", 90))], [])) == "harbour\n"


def test_a_reading_of_part_of_a_word_does_not_replace_the_whole():
    part = [Word("1", (0, 0, 20, 30), 99)]
    assert text_of(merge([line(("1,250.00", 30))], [part], [part])) == "1,250.00\n"


def test_scraps_from_a_picture_are_not_text_but_a_caption_among_them_or_a_lone_word_is():
    scraps = [line(("yor", 83), ("ae", 30), ("trig", 20), ("oe", 40), ("Fete", 25))] * 2
    assert not holds_text(scraps)
    assert holds_text([*scraps, line(("Harbour", 95), ("view", 95))])
    assert holds_text([line(("Paid", 60))]) and holds_text([line(("7", 95))])


def test_lines_keep_their_direction():
    leftward = line(("third", 90), ("second", 90), ("first", 90))[::-1]
    upward = [Word("first", (503, 200, 530, 300)), Word("second", (500, 60, 530, 180))]
    assert text_of(merge([leftward, upward], [leftward], [])) == "first second third\nfirst second\n"


def test_the_english_dictionary_has_no_say_in_other_languages():
    cleaned, raw = [line(("Rechnung", 80), ("bist", 80))], [line(("Rechnung", 80), ("best", 70))]
    assert text_of(merge(cleaned, raw, [], english=False)) == "Rechnung bist\n"


words = st.tuples(st.text("abc123.", min_size=1, max_size=6), st.floats(0, 100))
readings = st.lists(st.lists(words, min_size=1, max_size=5), max_size=4).map(
    lambda lines: [line(*each, top=50 * number) for number, each in enumerate(lines)]
)


@given(readings, readings, readings)
def test_merging_drops_no_place_doubles_none_and_invents_nothing(cleaned, raw, second):
    merged = words_of(merge(cleaned, raw, second))
    boxes = [word.box for word in merged]
    assert len(set(boxes)) == len(boxes)
    assert {word.box for word in words_of(cleaned)} <= set(boxes)
    assert set(merged) <= set(words_of(cleaned + raw + second))
    assert merge(cleaned, [], []) == merge(cleaned, cleaned, cleaned) == cleaned


@pytest.mark.parametrize(
    ("best", "doubt", "wanted"),
    [
        ("oake", 0.1, "cake"),
        ("oake", 0.0001, "oake"),
        ("oak3", 0.1, "oak3"),
        ("oake:", 0.1, "cake:"),
        ("_reak", 0.1, "creak"),
    ],
)
def test_only_doubtful_letters_of_plain_words_are_respelled(best, doubt, wanted):
    """The first frame may be a c. An underscore is a frame with no character."""
    characters, chances = " oakecr3:_", torch.full((len(best), 10), 1e-9)
    chances[range(len(best)), [characters.index(letter) for letter in best]] = 0.9
    chances[0, characters.index("c")] = doubt
    [word] = decode(chances.log(), Recogniser(characters[:-1]), (0, 0, 80, 30), (0, 0, 80, 30))
    assert word.text == wanted


def test_of_two_doubtful_readings_the_one_in_fewer_pieces_is_kept():
    pieces = [Word(text, (27 * place, 0, 27 * place + 25, 30), 35) for place, text in enumerate("qzj")]
    assert text_of(merge([pieces], [line(("qxj", 30))], [])) == "qxj\n"


def test_the_second_look_reads_what_tesseract_passed_over_across_or_down_the_page(cleaner):
    sheet = Image.new("L", (700, 500), 255)
    sheet.paste(page("Amount due", (400, 130)))
    sheet.paste(page("7154 3927", (300, 130), font="arimo-700-normal").rotate(-90, expand=True), (520, 150))
    [result] = cleaner.restore([np.asarray(sheet)])
    reading = SecondLook(cleaner.network.recogniser)(result.lettering, np.asarray(sheet), [])
    assert sorted(text_of(reading).split()) == ["71543927", "Amount", "due"]


@pytest.mark.parametrize(("text", "right"), [("Amount due\nTotal paid", 260), ("4\n2\n6", 66)])
def test_rows_that_tesseract_took_for_one_word_are_read_one_by_one(cleaner, text, right):
    scan = np.asarray(page(text))
    junk = Word("~", (36, 40, right, 40 + 60 * len(text.splitlines())), 10)
    reading = SecondLook(cleaner.network.recogniser)(cleaner.restore([scan])[0].lettering, scan, [[junk]])
    assert text_of(reading).split() == text.split()


def table(font, em, pitch, *columns):
    """Each column is its left edge and its cells."""
    image = page(HEADING, (1700, 700), em, font)
    face = supplies.font(supplies.FOLDER / "fonts" / f"{font}.woff", em)
    for left, cells in columns:
        for row, cell in enumerate(cells):
            ImageDraw.Draw(image).text((left, 200 + row * pitch * em), cell, 0, face)
    return Page(np.asarray(image), None)


@pytest.mark.parametrize(
    ("font", "em", "pitch"), [("cousine-400-normal", 30, 2), ("courier-prime-400-normal", 38, 1.3)]
)
def test_quantities_are_not_read_sideways_and_amounts_stay_whole(cleaner, font, em, pitch):
    goods = "Pipes Valves Washers Brackets Towels Hoses".split()
    quantities, amounts = "3 7 9 2 6 8".split(), "37.95 93.19 67.22 46.27 73.18 86.20".split()
    texts = PageReader(cleaner, Settings())(
        table(font, em, pitch, (100, goods), (800, amounts), (1400, quantities))
    ).texts
    assert Counter(texts.delivered.split()) == Counter(HEADING.split() + goods + quantities + amounts)


def test_a_stray_initial_joins_its_name_across_a_full_stop():
    name = [Word(".", (24, 24, 30, 30)), Word("Norman", (44, 0, 180, 30))]
    assert text_of(merge([name], [], [[Word("V", (0, 0, 22, 30))]])) == "V . Norman\n"


def test_a_sideways_line_stays_unless_a_surer_stack_of_marks_covers_it():
    def stack(sure, count=4):
        return [[Word("8", (0, 50 * row, 20, 50 * row + 30), sure) for row in range(count)]]

    sideways = [[Word("2045678", (0, 0, 24, 180), 70)]]
    assert text_of(merge(sideways, sideways, stack(95))) == "8\n" * 4
    assert "2045678" in text_of(merge(sideways, sideways, stack(30)))
    assert "2045678" in text_of(merge(sideways, sideways, stack(95, count=2)))


@pytest.mark.parametrize(
    ("first", "rest", "left", "top", "expected"),
    [
        ("22.", "72", 92, 0, "22.72 due\n"),
        ("22", ".72", 92, 0, "22.72 due\n"),
        ("1,", "250", 92, 0, "1,250 due\n"),
        ("22.", "72", 125, 0, "22.\n72 due\n"),
        ("22.", "72", 92, 40, "22.\n72 due\n"),
        ("22", "72", 92, 0, "22\n72 due\n"),
        ("5,", "1990", 92, 0, "5,\n1990 due\n"),
    ],
)
def test_only_a_figure_that_was_cut_at_its_point_is_joined(first, rest, left, top, expected):
    later = [Word(rest, (left, top, left + 40, top + 30)), Word("due", (200, top, 260, top + 30))]
    assert text_of(merge([line((first, 95)), later], [], [])) == expected


def test_a_misjudged_text_size_is_corrected_from_the_raw_reading(cleaner, monkeypatch):
    monkeypatch.setattr("docclean.pipeline.page_reader.measure_text", lambda pixels: TextSize(400, False))
    assert PageReader(cleaner, Settings())(Page(GREY, None)).texts.cleaned == TEXT + "\n"


def test_no_compare_works_smaller_unless_cleaned_pixels_are_delivered(cleaner):
    fax = np.where(GREY < 128, 0, 255).astype(np.uint8)
    quick, shown = (
        PageReader(cleaner, Settings(compare=False, show=show))(Page(fax, None)) for show in ("original", "cleaned")
    )
    assert len(quick.cleaned.scaled) == pytest.approx(len(fax) * 32 / 36, rel=0.02)
    assert shown.cleaned.scaled.shape == fax.shape
    assert quick.texts.delivered == shown.texts.delivered == TEXT + "\n"


def test_no_compare_reads_the_raw_page_only_when_unsure_and_not_speckled(cleaner, monkeypatch):
    reader = PageReader(cleaner, Settings(compare=False))
    assert reader(Page(GREY, None)).texts.raw is None
    assert reader(Page(np.asarray(page(em=6, size=(200, 60))), None)).texts.raw is not None
    monkeypatch.setattr("docclean.pipeline.page_reader.NEEDS_RAW_READING", -1)
    assert reader(Page(GREY, None)).texts.raw is not None
    assert reader(Page(damaged(GREY, "salt_pepper", 3, Random(0)), None)).texts.raw is None
