"""Keeping printed photographs. Evening takes a pale sky for tinted paper, and the network a soft hill for a stain.

Pages are at the model's scale.
"""

from collections.abc import Callable

import cv2
import numpy as np

from docclean.imaging.paper import CELL, WHITE_POINT
from docclean.imaging.pixels import Pixels, resize, shrink, square, to_grey

LINE_PITCH = 7  # cells: closing over this many wipes out text
SHORTEST_SIDE = 28  # cells: six ems
PALEST = 0.96  # of the paper's brightness
LEAST_FILL = 0.85  # of its rectangle; a stain has no corners
LEAST_RANGE = 0.12  # of the paper's brightness; a shaded box has one tone
MOST_LETTERING = 0.015  # share of its area; a block of text has several times as much


def with_photographs(restored: Pixels, scan: Pixels, lettering: Callable[[], Pixels]) -> Pixels:
    """Each photograph is taken from the scan, less only the tint of the paper around it."""
    tones = cv2.morphologyEx(shrink(scan, CELL), cv2.MORPH_CLOSE, square(LINE_PITCH))
    rows, columns = tones.shape[:2]
    # The median keeps the bright rims of sharpened letters from passing for paper.
    paper = cv2.morphologyEx(cv2.medianBlur(tones, 2 * LINE_PITCH + 1), cv2.MORPH_CLOSE, square(min(rows, columns) | 1))
    depth = to_grey(tones) / to_grey(paper).clip(1)
    toned = cv2.morphologyEx((depth < PALEST).view(np.uint8), cv2.MORPH_OPEN, square(LINE_PITCH))
    for outline in cv2.findContours(toned, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        (left, top, width, height), sides = cv2.boundingRect(outline), cv2.minAreaRect(outline)[1]
        is_inside = left > 0 and top > 0 and left + width < columns and top + height < rows
        if not is_inside or min(sides) < SHORTEST_SIDE or cv2.contourArea(outline) < LEAST_FILL * np.prod(sides):
            continue
        cells = np.s_[top : top + height, left : left + width]
        area = np.s_[CELL * max(top - 1, 0) : CELL * (top + height + 1), CELL * (left - 1) : CELL * (left + width + 1)]
        darkest, lightest = np.percentile(depth[cells], [5, 80])
        is_picture = toned[cells].mean() > 0.5 and lightest - darkest > LEAST_RANGE
        if is_picture and (lettering()[area] < 128).mean() < MOST_LETTERING:
            sheet = resize((paper[cells] * WHITE_POINT).astype(np.uint8), *scan[area].shape[1::-1])
            restored = restored.copy()
            restored[area] = cv2.divide(scan[area], sheet, scale=255)
    return restored
