"""From the networks' output to the restored page: which of their changes it takes."""

import cv2
import numpy as np

from docclean.model.tiling import WHITE
from docclean.pages.pixels import Pixels, resize, to_grey, to_rgb

SPARED = 0.4  # of the inked area: few scans have a quarter that needs no change, and most rendered pages have over half
LEAST_MARK = 1200  # pixels that are surely marked


def is_digital(pristine: float, damage: dict[str, float]) -> bool:
    """A scanner spares no part of a page. Where much is spared, the rest is shading, charts or screenshots."""
    scanner_marks = damage["salt_pepper"] + damage["blur"] + damage["fade"]
    return pristine > 0.05 and pristine + damage["watermark"] > SPARED and scanner_marks < 0.1


def whole_marks(odds: Pixels) -> Pixels:
    """A mask of the likely areas that have a sure part as large as a letter of a watermark."""
    likely = odds[::4, ::4] > 80
    count, labels = cv2.connectedComponents(cv2.dilate(likely.view(np.uint8), np.ones((9, 9), np.uint8)))
    wanted = np.bincount(labels[odds[::4, ::4] > 230], minlength=count) * 16 >= LEAST_MARK
    mask = cv2.dilate((wanted[labels] & likely).view(np.uint8), np.ones((3, 3), np.uint8))
    return mask.repeat(4, 1).repeat(4, 0)[: odds.shape[0], : odds.shape[1]]


def without_dust(page: Pixels, restored: Pixels) -> Pixels:
    """Of all the changes in `restored`, only the dark specks that it took off bare paper."""
    bare = cv2.erode(to_grey(restored), np.ones((9, 9), np.uint8)) > WHITE
    dust = cv2.dilate((bare & (to_grey(page) < 100)).view(np.uint8) * np.uint8(255), np.ones((5, 5), np.uint8))
    return page | (dust if page.ndim == 2 else to_rgb(dust))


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
