"""Pages as arrays: 8-bit, grey (H, W) or RGB (H, W, 3), with white paper."""

import functools
import io

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

Pixels = NDArray[np.uint8]


def from_pillow(image: Image.Image) -> Pixels:
    """Any Pillow mode as grey or RGB. Transparent parts become white paper."""
    if image.mode.startswith("I") or image.mode == "F":
        return stretched(np.asarray(image))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return drop_empty_colour(np.asarray(image.convert("L" if image.mode in ("1", "L") else "RGB")))


def stretched(deep: NDArray) -> Pixels:
    """Scanners use any part of a 16-bit range, so the page's own range is the only guide."""
    if deep.min() == deep.max():
        return np.full(deep.shape, 255, np.uint8)
    return cv2.normalize(deep.astype(np.float32), None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)


def drop_empty_colour(pixels: Pixels) -> Pixels:
    if pixels.ndim == 3 and all(np.array_equal(pixels[..., 0], pixels[..., plane]) for plane in (1, 2)):
        return np.ascontiguousarray(pixels[..., 0])
    return pixels


def to_grey(pixels: Pixels) -> Pixels:
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def to_rgb(pixels: Pixels) -> Pixels:
    return pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)


def largest_plane(pixels: Pixels) -> Pixels:
    return functools.reduce(cv2.max, cv2.split(pixels))


def is_bilevel(pixels: Pixels) -> bool:
    return pixels.ndim == 2 and not cv2.countNonZero(cv2.inRange(pixels, 1, 254))


def resize(pixels: Pixels, width: int, height: int) -> Pixels:
    if (height, width) == pixels.shape[:2]:
        return pixels
    shrinking = width * height < pixels.shape[0] * pixels.shape[1]
    method = cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC
    return cv2.resize(pixels, (max(width, 1), max(height, 1)), interpolation=method)


def rescale(pixels: Pixels, scale: float) -> Pixels:
    return resize(pixels, round(pixels.shape[1] * scale), round(pixels.shape[0] * scale))


def shrink(pixels: Pixels, factor: int) -> Pixels:
    """By a whole factor, less any odd rows and columns at the end. It is far quicker than `rescale`, most by halves."""
    if factor == 1 or min(pixels.shape[:2]) < factor:
        return rescale(pixels, 1 / factor)
    step = factor if factor % 2 else 2
    height, width = (side // step for side in pixels.shape[:2])
    return shrink(resize(pixels[: height * step, : width * step], width, height), factor // step)


def turn(pixels: Pixels, quarter_turns: int) -> Pixels:
    """Turn clockwise."""
    codes = (cv2.ROTATE_90_CLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_COUNTERCLOCKWISE)
    return cv2.rotate(pixels, codes[quarter_turns % 4 - 1]) if quarter_turns % 4 else pixels


def square(side: int) -> Pixels:
    """A kernel for eroding and dilating."""
    return np.ones((side, side), np.uint8)


def to_png(pixels: Pixels) -> bytes:
    Image.fromarray(pixels).save(buffer := io.BytesIO(), "PNG", compress_level=1)
    return buffer.getvalue()
