"""Choosing among readings, ordering them, and finding their language."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from docclean.imaging.lines import Strip
from docclean.ocr import chooser, language
from docclean.ocr.features import CLEANED, RAW, SECOND, SOURCES, TUNED, Evidence
from docclean.ocr.language import Language, identify
from docclean.ocr.language_names import normalised
from docclean.ocr.order import in_reading_order
from docclean.ocr.rereading import stretches
from docclean.ocr.skimming import is_doubtful
from docclean.text import Word, text_of, words_of
from docclean.training.chooser import examples, fit

PROSE = ["the committee met to review the", "repairs to the north quay, and the", "engineer reported that the piles"]


def line(*words, top=0, left=0):
    return [
        Word(text, (left + 140 * n, top, left + 140 * n + 120, top + 30), sure) for n, (text, sure) in enumerate(words)
    ]


def evidence(**readings):
    return Evidence(readings, [], Language(), 38, np.full((200, 300), 200, np.uint8))


def chosen(**readings):
    return [word.text for word in sorted(chooser.choose(evidence(**readings)), key=lambda word: word.box)]


def test_a_sign_that_one_reading_lost_is_kept():
    signed, bare = [line(("-422.69", 96))], [line(("422.69", 99))]
    assert chosen(raw=signed, cleaned=signed, tuned=bare, second=bare) == ["-422.69"]


def test_a_code_that_the_second_engine_reads_twice_alike_is_not_lost_to_an_unsure_tesseract():
    code, split = [line(("j_tull91", 92))], [[Word("j", (0, 0, 20, 30), 62), Word("tull91", (35, 0, 120, 30), 82)]]
    assert chosen(second=code, skimmed=code, cleaned=split) == ["j_tull91"]


def test_a_narrow_word_whose_boxes_miss_each_other_is_kept_once():
    assert chosen(skimmed=[[Word("a", (0, 0, 16, 30), 94)]], cleaned=[[Word("a", (18, 0, 34, 30), 96)]]) == ["a"]


def test_the_surer_word_wins_and_one_that_a_reading_splits_is_not_doubled():
    halves = [Word("har", (0, 0, 55, 30), 50), Word("bovr", (62, 0, 120, 30), 50)]
    assert chosen(cleaned=[halves], second=[line(("harbour", 99))]) == ["harbour"]


def test_a_word_in_two_overlapping_lines_of_one_reading_appears_once():
    assert chosen(cleaned=[line(("reported", 95)), line(("reported", 93), top=4)], second=[line(("reported", 99))]) == [
        "reported"
    ]


words = st.tuples(st.text("abc123.-", min_size=1, max_size=6), st.floats(0, 100))
readings = st.lists(st.lists(words, min_size=1, max_size=5), max_size=4).map(
    lambda lines: [line(*each, top=50 * number) for number, each in enumerate(lines)]
)


@given(st.fixed_dictionaries(dict.fromkeys(SOURCES, readings)))
def test_choosing_doubles_no_place_and_invents_nothing(offered):
    delivered = [(word.text, word.box) for word in chooser.choose(evidence(**offered))]
    assert len({box for _, box in delivered}) == len(delivered)
    assert set(delivered) <= {(word.text, word.box) for reading in offered.values() for word in words_of(reading)}


@given(words, words)
def test_two_engines_that_are_sure_and_agree_are_never_overruled(agreed, rival):
    sure, other = [line((agreed[0], 91))], [line(rival)]
    assert chosen(**{CLEANED: sure, SECOND: sure, RAW: other, TUNED: other}) == [agreed[0]]


@given(words, words)
def test_only_a_certain_second_engine_can_contest_tesseracts_two_sure_readings(agreed, rival):
    sure, other = [line((agreed[0], 91))], [line((rival[0], min(rival[1], chooser.CERTAIN - 1)))]
    assert chosen(**{RAW: sure, CLEANED: sure, SECOND: other, TUNED: other}) == [agreed[0]]


@pytest.mark.parametrize(
    ("text", "confidence", "doubted"),
    [("camp,", 92, False), ("camp", 85, True), ("oamp", 100, True), ("Okonjwe", 99, False), ("41.50", 95, True)],
)
def test_what_a_skim_leaves_in_doubt(text, confidence, doubted):
    assert is_doubtful(Language(), Word(text, (0, 0, 90, 30), confidence)) == doubted


def test_a_stretch_holds_a_doubtful_word_or_a_gap_and_its_neighbours():
    strip, words = Strip(480, 15, 960, 40, 0), line(*zip("abcdefg", [99, 99, 99, 99, 99, 70, 99]))

    def spans(words):
        found = stretches(strip, words, lambda word: word.confidence < 90)
        return [(each.x - each.length / 2, each.x + each.length / 2) for each in found]

    assert spans(words) == [(550, 960)]
    assert spans([words[0], *words[2:]]) == [(0, 410), (550, 960)]


def test_fitting_learns_which_reading_to_trust(monkeypatch):
    monkeypatch.setattr("docclean.training.chooser.STEPS", 100)
    page = evidence(cleaned=[line(("tenant", 20), ("shall", 20))], second=[line(("lodger", 99), ("will", 99))])
    weights = fit(*examples(page, "tenant shall", is_complete=True))
    assert [word.text for word in chooser.choose(page, weights)] == ["tenant", "shall"]


def pieces(texts, left, top=0, width=560):
    return [[Word(text, (left, top + 50 * row, left + width, top + 50 * row + 30))] for row, text in enumerate(texts)]


def test_columns_and_sidebars_follow_each_other_under_their_heading():
    right, side = [text.replace("the", "our") for text in PROSE], ["Contact", "Languages", "Hobbies"]
    page = (
        pieces(right, 900, 100) + pieces(PROSE, 280, 100) + pieces(side, 0, 100, 200) + pieces(["Minutes"], 0, 0, 1400)
    )
    assert text_of(in_reading_order(page, 38)).splitlines() == ["Minutes", *side, *PROSE, *right]


def test_a_table_is_read_by_rows():
    amounts = ["4.50", "-12.00", "7"]
    lines = text_of(in_reading_order(pieces(amounts, 900, width=100) + pieces(PROSE, 0), 38)).splitlines()
    assert lines == [f"{text} {amount}" for text, amount in zip(PROSE, amounts)]


def test_japanese_has_no_added_spaces():
    assert text_of([line(("港の", 90), ("委員会", 90), ("Ltd", 90))]) == "港の委員会 Ltd\n"


@pytest.mark.parametrize(
    ("typed", "wanted"),
    [
        ("de", "deu"),
        ("deu,fra", "deu+fra"),
        ("EN, ger", "eng+deu"),
        ("zh", "chi_sim"),
        ("script/Latin", "script/Latin"),
        ("frk", "frk"),
    ],
)
def test_languages_are_taken_as_people_type_them(typed, wanted):
    assert normalised(typed) == wanted


def test_the_language_is_found_and_missing_data_is_named(monkeypatch):
    german, english = "Die Gebühren für das Lager sind bis zum Ende fällig", "The fees for the unit are due"
    assert [identify(text).name for text in (german, english, "TOTAL 4.50 RM")] == ["deu", "eng", "eng"]
    assert identify(english, "deu+eng").reads_as == "eng"
    monkeypatch.setattr(language, "installed_languages", lambda: (None, ["eng", "osd"]))
    assert identify(german) == Language("deu", "eng", "deu")
