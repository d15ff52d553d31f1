"""Affine maps (3 x 3) between a page as it arrived and the upright, level image that Tesseract reads."""

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.floating]
Box = tuple[float, float, float, float]
"""Left, top, right, bottom."""


def scaling(x: float, y: float) -> Matrix:
    return np.diag([x, y, 1.0])


def rotation(degrees: float, width: float, height: float) -> tuple[Matrix, tuple[int, int]]:
    """A clockwise rotation that keeps the whole image in view, and the size of that view."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    matrix = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    left, top, right, bottom = bounds(matrix, (0, 0, width, height))
    matrix[:2, 2] = -left, -top
    return matrix, (round(right - left), round(bottom - top))


def bounds(matrix: Matrix, box: Box) -> Box:
    """The smallest box around the mapped corners of `box`."""
    left, top, right, bottom = box
    xs, ys, _ = (matrix @ [[left, right, right, left], [top, top, bottom, bottom], [1, 1, 1, 1]]).tolist()
    return min(xs), min(ys), max(xs), max(ys)
