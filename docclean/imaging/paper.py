"""Evening the paper: dividing a page by an estimate of its blank sheet, so that tint, shadows and broad stains go.

The network sees a few hundred pixels at a time, and cannot tell a shadow from a grey panel. This sees the whole page.
Pages are at the model's scale.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from docclean.imaging.pixels import Pixels, rescale, shrink, square, to_grey

CELL = 8  # pixels: about a fifth of an em
WIDEST_STROKE = 15  # cells: three ems
EDGE = 0.1  # a step in log brightness, over three cells, that no smooth light makes
FLAT, FLAT_SHARE = 0.025, 0.85  # a smaller step, which most of a sheet stays under and a photograph does not
PRINT_DEPTH, PRINTED_SHARE = 0.85, (0.02, 0.45)  # cells this much darker than the paper, in this share, are print
LEAST_SHEET = 1400  # cells: a square of eight ems
DARKEST_BARE_SHEET = 110
WHITE_POINT = 0.975  # closing follows the bright side of the paper's grain
FAINTEST_MARK, LEAST_MARK = 12, 20  # grey levels, and pixels of outline

Mask = NDArray[np.uint8]


def even_paper(page: Pixels) -> Pixels:
    """The very same array if the paper is white already."""
    small = shrink(page, CELL)
    closed = cv2.morphologyEx(small, cv2.MORPH_CLOSE, square(WIDEST_STROKE))
    bare = _paper_cells(to_grey(small), to_grey(closed))
    if not bare.any() or np.percentile(closed[bare > 0], 1) >= 254:
        return page
    sheet = cv2.blur(_filled(closed.astype(np.float32), bare), (3, 3)) * WHITE_POINT
    sheet = cv2.resize(sheet.clip(1, 255).round().astype(np.uint8), page.shape[1::-1], interpolation=cv2.INTER_LINEAR)
    return cv2.divide(page, sheet, scale=255)


def is_negative(grey: Pixels) -> bool:
    """Dark paper is not enough: a negative's thin strokes are lighter than their surroundings."""
    if np.median(grey[::8, ::8]) > 128:
        return False
    small = rescale(grey, min(1.0, 1500 / max(grey.shape)))
    detail = small.astype(np.float32) - cv2.medianBlur(small, 21)
    return bool(np.square(detail[detail > 0]).sum() > 2 * np.square(detail[detail < 0]).sum())


def has_marks(page: Pixels) -> bool:
    """Whether it holds more than plain paper, at any scale."""
    edges = cv2.morphologyEx(shrink(to_grey(page), 2), cv2.MORPH_GRADIENT, square(3))
    return bool(np.count_nonzero(edges > FAINTEST_MARK) > LEAST_MARK)


def _paper_cells(grey: Pixels, closed: Pixels) -> Mask:
    """Smooth regions that carry print, and a large pale one. Photographs and dark bands are neither."""
    steps = cv2.morphologyEx(np.log(closed + np.float32(8)), cv2.MORPH_GRADIENT, square(3))
    smooth = cv2.morphologyEx((steps < EDGE).view(np.uint8), cv2.MORPH_OPEN, square(5))
    count, regions = cv2.connectedComponents(smooth, connectivity=4)
    area = np.bincount(regions.ravel(), minlength=count).clip(1)
    shares = (closed, grey < PRINT_DEPTH * closed, steps < FLAT)
    level, printed, flat = (np.bincount(regions.ravel(), values.ravel(), count) / area for values in shares)
    carries_print = (PRINTED_SHARE[0] < printed) & (printed < PRINTED_SHARE[1])
    is_paper = carries_print & (area >= min(LEAST_SHEET, grey.size / 4))
    is_paper |= (area >= grey.size / 2) & (level > DARKEST_BARE_SHEET)
    is_paper &= flat > FLAT_SHARE
    is_paper[0] = False
    # The soft edge of a shadow lies between two such regions, and is paper too.
    return cv2.morphologyEx(is_paper[regions].view(np.uint8), cv2.MORPH_CLOSE, square(WIDEST_STROKE))


def _filled(values: NDArray[np.float32], known: Mask) -> NDArray[np.float32]:
    """Unknown cells take a smooth continuation of the known ones, from coarse to fine."""
    if known.all():
        return values
    weight = known.astype(np.float32).reshape(*known.shape, *[1] * (values.ndim - 2))
    half = (known.shape[1] + 1) // 2, (known.shape[0] + 1) // 2
    sums, shares = (cv2.resize(part, half, interpolation=cv2.INTER_AREA) for part in (values * weight, weight))
    coarse = _filled((sums.T / shares.T.clip(1e-6)).T.copy(), (shares > 0).view(np.uint8))
    return values * weight + cv2.resize(coarse, known.shape[::-1]).reshape(values.shape) * (1 - weight)
