"""From the generator's output to the restored page: which of its changes it takes."""

import cv2
import numpy as np

from docclean.cleaning.tiling import WHITE
from docclean.imaging.pixels import Pixels, resize, to_grey


def without_traces(restored: Pixels, given: Pixels) -> Pixels:
    """Dense specks leave faint traces. Those that the network lightened, and that stand alone, go too."""
    trace = cv2.threshold(cv2.subtract(restored, given), 40, 255, cv2.THRESH_BINARY)[1]
    alone = cv2.threshold(cv2.medianBlur(restored, 3), WHITE, 255, cv2.THRESH_BINARY)[1]
    return restored | (trace & alone)


def at_original_size(original: Pixels, scaled: Pixels, restored: Pixels) -> Pixels:
    """Resample only what the network changed, so that the rest of the page stays as sharp as it came."""
    if original.shape == scaled.shape:
        return restored
    height, width = original.shape[:2]
    changed = cv2.threshold(to_grey(cv2.absdiff(scaled, restored)), 0, 255, cv2.THRESH_BINARY)[1]
    changed = resize(cv2.dilate(changed, np.ones((5, 5), np.uint8)), width, height)
    return cv2.copyTo(resize(restored, width, height), changed, original.copy())
