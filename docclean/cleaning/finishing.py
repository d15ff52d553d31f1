"""From the generator's output to the restored page: which of its changes it takes."""

import cv2
import numpy as np

from docclean.cleaning.tiling import WHITE
from docclean.imaging.pixels import Pixels, largest_plane, resize, square, to_grey

FAINT_HUE, CLEAR_HUE = 12, 26  # grey levels between planes; coloured show-through stays below the second
LEAST_PENCIL = 150  # pixels of clear hue in one mark
LEAST_WATERMARK = 9000  # pixels: one word at three times the size of the text
LETTER_GAP = 41  # pixels, in a watermark
LIGHTENED = 40  # grey levels; the edge of a letter changes by less


def with_coloured_pencil(restored: Pixels, given: Pixels) -> Pixels:
    """Marks that the network took for watermarks, but that are too small. Stains are yellow or brown, and stay gone."""
    if given.ndim == 2:
        return restored
    red, green, blue = cv2.split(cv2.blur(given, (3, 3)))
    not_brown = cv2.subtract(cv2.absdiff(red, green), cv2.subtract(green, blue))
    hue = cv2.max(not_brown, cv2.subtract(blue, cv2.min(red, green)))
    clear, faint = hue > CLEAR_HUE, hue > FAINT_HUE
    if np.count_nonzero(clear) < LEAST_PENCIL:
        return restored
    erased = cv2.blur(largest_plane(~restored), (5, 5)) < cv2.blur(largest_plane(~given), (5, 5)) // 2
    count, marks = cv2.connectedComponents(cv2.dilate((clear & erased).view(np.uint8), square(LETTER_GAP)))
    clear_area, area = (np.bincount(marks[part & erased], minlength=count) for part in (clear, faint))
    is_lost = (clear_area >= LEAST_PENCIL) & (area < LEAST_WATERMARK)
    if not is_lost.any():
        return restored
    return cv2.copyTo(given, cv2.dilate((faint & is_lost[marks]).view(np.uint8), square(3)), restored.copy())


def without_traces(restored: Pixels, given: Pixels) -> Pixels:
    """Dense specks leave faint traces. Those that the network lightened, and that stand alone, go too."""
    trace = cv2.threshold(cv2.subtract(restored, given), LIGHTENED, 255, cv2.THRESH_BINARY)[1]
    alone = cv2.threshold(cv2.medianBlur(restored, 3), WHITE, 255, cv2.THRESH_BINARY)[1]
    return restored | (trace & alone)


def at_original_size(original: Pixels, scaled: Pixels, restored: Pixels) -> Pixels:
    """Resample only what the network changed, so that the rest of the page stays as sharp as it came."""
    if original.shape == scaled.shape:
        return restored
    height, width = original.shape[:2]
    changed = cv2.threshold(to_grey(cv2.absdiff(scaled, restored)), 0, 255, cv2.THRESH_BINARY)[1]
    changed = resize(cv2.dilate(changed, square(5)), width, height)
    return cv2.copyTo(resize(restored, width, height), changed, original.copy())
