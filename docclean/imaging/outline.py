"""The outline of a sheet on its background, and the fold between two facing pages."""

import cv2
import numpy as np

from docclean.imaging.pixels import Pixels, rescale, square, to_grey

SMALL_SIDE = 600  # pixels: at this size, closing over a few of them wipes out print
SHEET_SHARES = 0.1, 0.97  # of the picture
LEAST_FILL = 0.93  # of its four-sided outline
FOLD_RANGE = 0.35, 0.65  # of the width


def find_sheet(page: Pixels) -> np.ndarray | None:
    """Its four corners, clockwise, if it lies on a darker ground."""
    scale = min(SMALL_SIDE / max(page.shape[:2]), 1)
    # A coloured desk can be as light as paper in one plane, but hardly in all.
    small = np.atleast_3d(rescale(page, scale)).min(2)
    bare = cv2.morphologyEx(small, cv2.MORPH_CLOSE, square(7))
    light = cv2.morphologyEx(cv2.threshold(bare, 0, 1, cv2.THRESH_OTSU)[1], cv2.MORPH_OPEN, square(7))
    contours = cv2.findContours(light, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    if not contours or len(hull := cv2.convexHull(sheet := max(contours, key=cv2.contourArea))) < 4:
        return None
    corners = cv2.approxPolyN(hull.astype(np.float32), 4, ensure_convex=True).reshape(-1, 2)
    area = cv2.contourArea(corners)
    if not SHEET_SHARES[0] < area / small.size < SHEET_SHARES[1] or cv2.contourArea(sheet) < LEAST_FILL * area:
        return None
    offsets = corners - corners.mean(0)
    # A pixel and a half further in, so that no rim of the ground is left.
    inside = corners + 0.5 - 1.5 * offsets / np.abs(offsets).max(1, keepdims=True)
    return inside[np.argsort(np.arctan2(offsets[:, 1], offsets[:, 0]))] / scale


def squared(page: Pixels, corners: np.ndarray) -> Pixels:
    """As seen from straight above. `corners` start at what is to be the top left."""
    sides = np.linalg.norm(np.roll(corners, -1, 0) - corners, axis=1)
    width, height = round(sides[::2].mean()), round(sides[1::2].mean())
    target = np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float32)
    matrix = cv2.getPerspectiveTransform(corners.astype(np.float32), target)
    return cv2.warpPerspective(page, matrix, (width, height), flags=cv2.INTER_CUBIC, borderValue=(255,) * 3)


def find_fold(page: Pixels, spans: list[tuple[float, float]]) -> int | None:
    """A column near the middle that no line crosses, with lines on both sides. `spans` are the lines' ends."""
    width = page.shape[1]
    free = np.zeros(width, bool)
    free[round(FOLD_RANGE[0] * width) : round(FOLD_RANGE[1] * width)] = True
    for left, right in spans:
        free[max(int(left), 0) : max(int(right) + 1, 0)] = False
    if width < page.shape[0] or not free.any() or not spans:
        return None
    # The fold's shadow shows where it is. Without one, the middle will do.
    shade = cv2.blur(np.median(to_grey(page)[::8], 0, keepdims=True), (9, 1))[0]
    fold = int(np.where(free, shade + 40 * abs(np.arange(width) / width - 0.5), np.inf).argmin())
    return fold if min(right for _, right in spans) < fold < max(left for left, _ in spans) else None
