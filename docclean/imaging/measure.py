"""What a page's own pixels say about it: the size of its text, its polarity and its skew."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from docclean.imaging.pixels import Pixels, is_bilevel, rescale, shrink, to_grey

TARGET_EM = 38
MAX_ENLARGEMENT = 4.5
MAX_WORKING_PIXELS = 150_000_000
EM_PER_LETTER_HEIGHT = 1.5
LETTER_HEIGHTS = (4, 26)  # what one level of the image pyramid can judge
FINEST_LEVEL_PIXELS = 5_000_000
MAX_SKEW_DEGREES = 10


class Ems(NamedTuple):
    """Resampling costs sharpness, so text from `smallest` to `largest` keeps its size."""

    smallest: int
    target: int
    largest: int


BEST_EMS = Ems(28, TARGET_EM, 45)
QUICK_EMS = Ems(26, 32, 34)  # smaller than this costs over a point of word error


@dataclass(frozen=True)
class TextSize:
    em: float | None
    """Pixels to the em, or None where no line of letters was found."""
    negative: bool
    sideways: bool = False
    """Whether the lines run up or down the page."""


def measure_text(pixels: Pixels) -> TextSize:
    """Find runs of like-sized blobs at several scales: shrinking melts speckle and joins dotted glyphs."""
    level = to_grey(pixels)
    negative = _is_negative(level)
    best_evidence, em, sideways, factor = 0.0, None, False, 1
    while factor == 1 or min(level.shape) >= 32:
        if level.size <= FINEST_LEVEL_PIXELS or (em is None and level.size <= 4 * FINEST_LEVEL_PIXELS):
            boxes, labels = _blobs(~level if negative else level)
            for vertical in (False, True):
                heights = _chained_heights(*((boxes[:, [1, 0, 3, 2]], labels.T) if vertical else (boxes, labels)))
                # Specks chain by chance; they are small, and they leave most of their kind unchained.
                evidence = float(np.square(np.minimum(heights, 12)).sum()) * (len(heights) / len(boxes)) ** 0.5
                if len(heights) >= 3 and evidence > best_evidence:
                    best_evidence, sideways = evidence, vertical
                    em = float(np.mean(np.percentile(heights, [60, 70, 80, 90]))) * factor * EM_PER_LETTER_HEIGHT
        level, factor = rescale(level, 0.5), factor * 2
    return TextSize(em, negative and em is not None, sideways)


def quick_ems(pixels: Pixels, em: float | None) -> Ems:
    """A grey scan's fine detail tells a worn e from an o, so it is not shrunk for speed."""
    return BEST_EMS if em and em > QUICK_EMS.largest and not is_bilevel(pixels) else QUICK_EMS


def working_scale(em: float | None, shape: tuple[int, ...], ems: Ems = BEST_EMS) -> float:
    """The factor that brings text into the range the model knows."""
    area = shape[0] * shape[1]
    if em is None:
        return min(1.0, (9e6 / area) ** 0.5)
    scale = 1.0 if ems.smallest <= em <= ems.largest else min(ems.target / em, MAX_ENLARGEMENT)
    return min(scale, (MAX_WORKING_PIXELS / area) ** 0.5)


def at_working_scale(pixels: Pixels) -> Pixels:
    """Dark on light, with its text in the range the model knows."""
    text = measure_text(pixels)
    return rescale(~pixels if text.negative else pixels, working_scale(text.em, pixels.shape))


def _is_negative(grey: Pixels) -> bool:
    """Dark paper is not enough: a negative's thin strokes are lighter than their surroundings."""
    if np.median(grey[::8, ::8]) > 128:
        return False
    small = rescale(grey, min(1.0, 1500 / max(grey.shape)))
    detail = small.astype(np.float32) - cv2.medianBlur(small, 21)
    return bool(np.square(detail[detail > 0]).sum() > 2 * np.square(detail[detail < 0]).sum())


def _blobs(grey: Pixels) -> tuple[NDArray, NDArray]:
    """Boxes (left, top, width, height) and the label image of dark blobs. Row 0 is the paper."""
    depth = cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, np.ones((15, 15), np.uint8))
    threshold = max(cv2.threshold(depth, 0, 1, cv2.THRESH_OTSU)[0], 8)
    ink = (depth > threshold) & (depth > cv2.dilate(depth, np.ones((5, 5), np.uint8)) // 2)
    count, labels = cv2.connectedComponents(ink.view(np.uint8))
    # OpenCV's own statistics visit the paper too, and take several times as long.
    places = np.flatnonzero(ink)
    owners, ends = labels.ravel()[places], np.array([[ink.size], [ink.size], [0], [0]]).repeat(count, 1)
    for axis, along in enumerate(np.divmod(places, ink.shape[1])[::-1]):
        np.minimum.at(ends[axis], owners, along)
        np.maximum.at(ends[axis + 2], owners, along + 1)
    ends[:, 0] = 0
    return np.concatenate([ends[:2], ends[2:] - ends[:2]]).T, labels


def _chained_heights(boxes: NDArray, labels: NDArray) -> NDArray:
    """Heights of the blobs that have a like neighbour on each side, as letters in a line have."""
    left, top, width, height = boxes.T
    letter = (height >= LETTER_HEIGHTS[0]) & (height <= LETTER_HEIGHTS[1]) & (width <= 6 * height)
    letter[0] = False
    letters = np.flatnonzero(letter)
    tall, bottom = height[letters, None], (top + height)[letters, None]
    rows = bottom - 1 - (tall * 0.35).astype(int)
    reach = (np.linspace(0.05, 0.9, 10) * tall).astype(int)
    chained = np.ones(len(letters), bool)
    for columns in (left[letters, None] - 1 - reach, (left + width)[letters, None] + reach):
        other = labels[rows, columns.clip(0, labels.shape[1] - 1)]
        alike = (height[other] < 1.7 * tall) & (tall < 1.7 * height[other]) & (other != letters[:, None])
        level = np.abs(top[other] + height[other] - bottom) <= 0.15 * tall
        chained &= (letter[other] & alike & level).any(axis=1)
    return height[letters[chained]]


def measure_skew(lettering: Pixels) -> float:
    """Degrees by which lines of dark text on white fall to the right."""
    small = shrink(lettering, max(4, round(max(lettering.shape) / 1200)))
    rows, columns = np.nonzero(small < 160)
    if len(rows) < 200:
        return 0.0
    step = len(rows) // 20_000 + 1
    # Whole-pixel rows would favour an angle of exactly zero.
    ys, xs = rows[::step] + np.random.default_rng(0).random(len(rows[::step])), columns[::step]

    def sharpness(degrees: float) -> float:
        heights = ys - xs * np.tan(np.radians(degrees))
        return float(np.square(np.bincount((heights - heights.min()).astype(int)).astype(float)).sum())

    coarse = max(np.arange(-MAX_SKEW_DEGREES, MAX_SKEW_DEGREES + 0.1, 0.5).tolist(), key=sharpness)
    fine = max((coarse + np.arange(-0.4, 0.41, 0.1)).tolist(), key=sharpness)
    return round(fine, 1) if sharpness(fine) > 1.03 * sharpness(0) else 0.0
