import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from docclean.batch.find import find
from evaluation.metrics import TruthCounts, bag_of_words, count_against, mismatch, psnr, word_error
from evaluation.report.summary import spread
from evaluation.tables import as_csv, as_latex, as_markdown
from evaluation.truth import UnusableTruth, truth_of

texts = st.text("ab1 .\n", max_size=30)


def error(truth, reading):
    return word_error(*count_against(truth, reading)[:3])


def test_mismatch_is_edits_over_the_words_of_the_reference():
    assert mismatch("a b c d", "a x\nc d e") == 50
    assert mismatch("a x c d e", "a b c d") == 40
    assert (mismatch("", ""), mismatch("", "a b"), mismatch("a", "")) == (0, 100, 100)


def test_a_worked_example_against_truth():
    counts = count_against("Total 41.50 due", "total 47.50")
    assert counts == TruthCounts(2, 3, 4, 2, 2, 3, 5, 15, 1, 2, 3)
    assert word_error(*counts[:3]) == pytest.approx(100 * (1 - 4 / 7))


def test_words_are_folded_and_joined_across_lines():
    assert bag_of_words("Ofﬁce har-\nbour_A") == {"office": 1, "harbour": 1, "a": 1}


@given(texts, texts)
def test_word_error_is_bounded_symmetric_and_blind_to_order(one, other):
    assert 0 <= error(one, other) == error(other, one) <= 100
    assert error(one, " ".join(reversed(one.split()))) == mismatch(one, one) == 0


def test_psnr_and_the_papers_four_figures():
    black = np.zeros((4, 4), np.uint8)
    assert psnr(black, np.full((4, 4, 3), 51, np.uint8)) == pytest.approx(20 * np.log10(5))
    assert spread(pd.Series([0, 5, 6, 13, None])) == {"mean": 6, "max": 13, "above_5": 50, "above_10": 25}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["a.gt.txt", "A.GT.TXT", "a.pdf.gt.txt"])
def test_truth_files_as_people_save_them(tmp_path, name, encoding):
    (tmp_path / "a.pdf").touch()
    (tmp_path / name).write_bytes("Café har-\r\nbour £5\fpage two\f\r\n".encode(encoding))
    [source] = find(tmp_path).sources
    assert truth_of(source, 2) == ["Café har-\nbour £5", "page two"]
    with pytest.raises(UnusableTruth, match="form feed"):
        truth_of(source, 1)


def test_names_stay_text_in_every_table():
    table = pd.DataFrame({"name": ["=1+1", "-a|<b>[x](y)", '@a,"b"', "50%_$"], "skew": [-1.5, 0, None, 2]})
    rows = list(csv.reader(io.StringIO(as_csv(table))))[1:]
    assert rows == [["'=1+1", "-1.5"], ["'-a|<b>[x](y)", "0.0"], ['\'@a,"b"', ""], ["50%_$", "2.0"]]
    assert r"| -a\|\<b\>\[x\](y) | 0.00 |" in as_markdown(table)
    assert r"50\%\_\$ & 2.00" in as_latex(table)
