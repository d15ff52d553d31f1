"""Which way up a page is, judged by which way Tesseract can read it."""

import cv2
import numpy as np

from docclean.imaging.measure import TextSize
from docclean.imaging.pixels import Pixels, turn
from docclean.ocr.tesseract import Layout, Tesseract
from docclean.text import SURE, Reading, words_of

SAMPLE_SIDE, STEP = 1024, 32


def legible_letters(reading: Reading) -> int:
    """Tall boxes do not count: Tesseract turns a column of sideways text by itself."""
    sure = (word for word in words_of(reading) if word.confidence >= SURE and word.width > word.height)
    return sum(letters for word in sure if (letters := sum(map(str.isalnum, word.text))) >= 3)


def looks_upright(reading: Reading) -> bool:
    letters = sum(sum(map(str.isalnum, word.text)) for word in words_of(reading))
    return legible_letters(reading) > max(0.3 * letters, 8)


def quarter_turns(lettering: Pixels, text: TextSize, tesseract: Tesseract) -> int:
    """Clockwise turns that stand the page upright, or 0 unless one way reads far better than this one."""
    sample = _busiest_part(lettering)

    def legibility(turns: int) -> int:
        return legible_letters(tesseract.read(turn(sample, turns), Layout.BLOCK, dpi=300))

    as_it_is = legibility(0)
    trials = {turns: legibility(turns) for turns in ((1, 3, 2) if text.sideways or as_it_is < 10 else (2,))}
    best = max(trials, key=lambda turns: trials[turns])
    return best if trials[best] >= 2 * as_it_is + 8 else 0


def _busiest_part(lettering: Pixels) -> Pixels:
    edges = cv2.morphologyEx(lettering[::2, ::2], cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
    cells = cv2.resize(edges, [side // STEP + 1 for side in lettering.shape[::-1]], interpolation=cv2.INTER_AREA)
    busy = cv2.boxFilter(cells, cv2.CV_32F, (SAMPLE_SIDE // STEP,) * 2, anchor=(0, 0), borderType=cv2.BORDER_CONSTANT)
    left, top = (cell * STEP for cell in cv2.minMaxLoc(busy)[3])
    return lettering[top : top + SAMPLE_SIDE, left : left + SAMPLE_SIDE]
