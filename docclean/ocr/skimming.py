"""The quick mode: which stretches a skim of the lines leaves in doubt, and giving Tesseract those alone."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from docclean.imaging.lines import Strip, is_level
from docclean.imaging.pixels import Pixels
from docclean.ocr.chooser import BEYOND_DOUBT, CERTAIN
from docclean.ocr.language import Language
from docclean.ocr.rereading import stretches
from docclean.ocr.tesseract import Layout, Tesseract
from docclean.text import Reading, Word, words_of

KNOWN, COMMON = 1, 3  # Zipf
LARGE = 3  # ems: a taller line may be a watermark
SHEET_ROWS = 200  # many more would pass the height that Tesseract takes
MOST_IN_DOUBT = 0.7  # of the text; past it the detector is in doubt too, and the whole page is read


def in_doubt(strips: list[Strip], skimmed: Reading, language: Language, em: float) -> list[Strip] | None:
    """None if the skim is of no use, as on a page that is badly damaged."""
    is_unsure = partial(is_doubtful, language)
    found = [
        stretch
        for strip, line in zip(strips, skimmed)
        for stretch in ([strip] if strip.height > LARGE * em else stretches(strip, line, is_unsure))
    ]
    doubted, whole = (sum(strip.heights for strip in each) for each in (found, strips))
    return found if doubted < MOST_IN_DOUBT * whole else None


def is_doubtful(language: Language, word: Word) -> bool:
    """Only the engine's certainty vouches for a figure or a name, and nothing for letters that make no word."""
    if letters := re.fullmatch(r"\W*([^\W\d_]{2,})\W*", word.text):
        zipf = language.zipf(letters[1])
        is_no_word = zipf < KNOWN and letters[1].islower()
        return is_no_word or word.confidence < (BEYOND_DOUBT if zipf >= COMMON else CERTAIN)
    return word.confidence < CERTAIN


def read_stacked(tesseract: Tesseract, lettering: Pixels, strips: list[Strip], em: float) -> Reading:
    """One below the other on small sheets, which need no layout analysis. The words come back to their places."""
    sheets = itertools.batched((strip for strip in strips if is_level(strip.angle)), SHEET_ROWS, strict=False)
    return [line for level in sheets for line in _read_sheet(tesseract, lettering, level, em)]


def _read_sheet(tesseract: Tesseract, lettering: Pixels, level: Sequence[Strip], em: float) -> Reading:
    margin = round(em / 2)
    cuts = [each.cut(lettering, round(each.height)) for each in level]
    width = max(cut.shape[1] for cut in cuts)
    rows = [
        cv2.copyMakeBorder(cut, margin, margin, margin, margin + width - cut.shape[1], cv2.BORDER_CONSTANT, value=[255])
        for cut in cuts
    ]
    bottoms = np.cumsum([len(row) for row in rows])
    lines: Reading = [[] for _ in level]
    for word in words_of(tesseract.read(np.vstack(rows), Layout.BLOCK, 300)):
        row = min(int(np.searchsorted(bottoms, word.centre[1])), len(rows) - 1)
        middle = margin + cuts[row].shape[1] / 2, bottoms[row] - len(rows[row]) / 2
        shift = (level[row].x, level[row].y) + np.subtract(word.centre, middle) @ level[row].axes - word.centre
        lines[row].append(replace(word, box=tuple((word.box + np.tile(shift, 2)).tolist())))
    return list(filter(None, lines))
