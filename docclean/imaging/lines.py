"""Where a line of text lies: a rectangle at any angle."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from docclean.imaging.geometry import Box, Matrix
from docclean.imaging.pixels import Pixels, resize

INK_HEIGHT, HALF_LETTER = 0.7, 0.2  # of a strip's height, which has margins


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
