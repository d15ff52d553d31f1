"""Where a line of text lies: a rectangle at any angle."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from docclean.imaging.geometry import Box, Matrix
from docclean.imaging.pixels import Pixels, resize, to_grey

INK_HEIGHT, HALF_LETTER = 0.7, 0.2  # of a strip's height, which has margins
SKEW_STEPS = np.arange(-10, 11) / 10  # degrees: the detector can tilt lines by most of one
PROFILE_HEIGHT = 32  # pixels
SAME_SHARPNESS = 0.99  # of the best; short lines are as sharp over a range of angles


def is_level(angle: float) -> bool:
    """Whether text at this angle runs more to the right than up, down or left."""
    return abs(angle) < 45


@dataclass(frozen=True)
class Strip:
    x: float
    y: float
    """Of its centre."""
    length: float
    height: float
    angle: float
    """The direction of reading, in degrees clockwise from rightward."""

    @classmethod
    def around(cls, corners: np.ndarray) -> Strip:
        """Along the longer side, pointing right or down."""
        sides = sorted((corners[1] - corners[0], corners[2] - corners[1]), key=lambda side: -math.hypot(*side))
        angle = (math.degrees(math.atan2(sides[0][1], sides[0][0])) + 45) % 180 - 45
        x, y = corners.mean(0).tolist()
        return cls(x, y, max(math.hypot(*sides[0]), 1), max(math.hypot(*sides[1]), 1), angle)

    @property
    def axes(self) -> np.ndarray:
        """Unit vectors along it and down across it, as rows."""
        cos, sin = math.cos(math.radians(self.angle)), math.sin(math.radians(self.angle))
        return np.array([[cos, sin], [-sin, cos]])

    @property
    def heights(self) -> float:
        """Its length, as a multiple of its height."""
        return self.length / self.height

    def turned(self, degrees: int) -> Strip:
        """The same rectangle, read in another direction."""
        length, height = (self.height, self.length) if degrees % 180 else (self.length, self.height)
        return replace(self, length=length, height=height, angle=(self.angle + degrees + 180) % 360 - 180)

    def moved(self, matrix: Matrix) -> Strip:
        """By a map that keeps shapes."""
        (x, y), along = matrix[:2] @ (self.x, self.y, 1), matrix[:2, :2] @ self.axes[0]
        scale, angle = math.hypot(*along), math.degrees(math.atan2(along[1], along[0]))
        return Strip(float(x), float(y), self.length * scale, self.height * scale, angle)

    def middle(self, heights: float) -> Strip:
        return replace(self, length=min(self.length, heights * self.height))

    def between(self, start: float, stop: float) -> Strip:
        """These are pixels from its centre."""
        x, y = ((self.x, self.y) + (start + stop) / 2 * self.axes[0]).tolist()
        return replace(self, x=x, y=y, length=max(stop - start, 1)) if stop - start < self.length - 1 else self

    @property
    def corners(self) -> np.ndarray:
        signs = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
        return (self.x, self.y) + signs * (self.length / 2, self.height / 2) @ self.axes

    def cut(self, page: Pixels, height: int) -> Pixels:
        """Level, and scaled to `height`."""
        zoom = max(height / self.height, 1)
        size = max(round(self.length * zoom), 1), round(self.height * zoom)
        axes = self.axes.T / zoom
        origin = np.array([self.x, self.y]) - 0.5 - axes @ (np.array(size) - 1) / 2
        flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        level = cv2.warpAffine(page, np.column_stack([axes, origin]), size, None, flags, cv2.BORDER_REPLICATE)
        return resize(level, max(round(size[0] * height / size[1]), 1), height)

    def box_between(self, first: float, last: float) -> Box:
        """Around the letters whose middles lie between these shares of its length."""
        ends = [
            (share - 0.5) * self.length + side * HALF_LETTER * self.height for share, side in ((first, -1), (last, 1))
        ]
        reach = INK_HEIGHT * self.height / 2
        corners = np.array([(end, side) for end in ends for side in (-reach, reach)]) @ self.axes + (self.x, self.y)
        (left, top), (right, bottom) = corners.min(0).tolist(), corners.max(0).tolist()
        return left, top, right, bottom


def without_margins(line: Pixels) -> Pixels:
    """Cut where they hold least ink, and as far in as that allows: a neighbour goes, and an underscore stays."""
    ink, margin = _ink(line).sum(1), round(len(line) * (1 - INK_HEIGHT) / 2)
    top, bottom = (margin - 1 - int(rows[margin - 1 :: -1].argmin()) for rows in (ink, ink[::-1]))
    return line[top : len(line) - bottom]


def refined_angle(page: Pixels, lines: list[Strip], angle: float) -> float:
    """The one nearby along which the lines' ink lies in the sharpest rows."""
    angles, sharpness = round(angle, 1) + SKEW_STEPS, np.zeros(len(SKEW_STEPS))
    for line in lines:
        rows, columns = np.nonzero(_ink(line.cut(page, PROFILE_HEIGHT)))
        rows = rows + np.random.default_rng(0).random(len(rows))  # whole rows would favour the line's own angle
        for number, slope in enumerate(np.tan(np.radians(angles - line.angle)) if len(rows) else ()):
            along = rows - slope * columns
            sharpness[number] += np.square(np.bincount((along - along.min()).astype(int))).sum()
    return float(np.average(angles, weights=sharpness >= SAME_SHARPNESS * sharpness.max()))


def _ink(line: Pixels) -> np.ndarray:
    return cv2.threshold(to_grey(line), 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)[1]
