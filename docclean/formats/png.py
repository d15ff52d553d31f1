"""Restored pages as PNG, with their resolution, at a size in keeping with their input's."""

import io
from collections.abc import Iterator

from PIL import Image

from docclean.imaging.pixels import Pixels, to_grey

GROWTH = 10  # times the input's bytes
INK_BELOW = 140  # a little past the middle, which keeps thin strokes whole


def thresholded(page: Pixels) -> Pixels:
    return (to_grey(page) > INK_BELOW).view("uint8") * 255


def page_png(page: Pixels, dpi: float | None, input_bytes: float, was_bilevel: bool) -> bytes:
    """Without loss if that is small enough, and else in fewer shades."""
    for image in _ever_plainer(page, was_bilevel):
        image.save(buffer := io.BytesIO(), "PNG", compress_level=3, dpi=dpi and (dpi, dpi))
        if buffer.tell() <= GROWTH * input_bytes:
            break
    return buffer.getvalue()


def _ever_plainer(page: Pixels, was_bilevel: bool) -> Iterator[Image.Image]:
    yield (image := Image.fromarray(page))
    if was_bilevel:
        yield Image.fromarray(thresholded(page) > 0)
    else:
        yield from (image.point(lambda level, step=step: round(level / step) * step) for step in (5, 17))
