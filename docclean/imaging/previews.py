"""Small pictures of a page for the report: before, after, and what was removed."""

import cv2
import numpy as np

from docclean.imaging.pixels import Pixels, rescale, shrink, to_grey, to_rgb

VIEWS = ("before", "after", "removed")
PREVIEW_PIXELS = 1_100_000
LEGIBLE_EM, MOST_DETAIL = 28, 2.5  # pixels, and times the size of the other views
INK_DEPTH = 40  # grey levels below the paper


def previews(scan: Pixels, restored: Pixels, em: float | None) -> tuple[dict[str, bytes], float]:
    """A JPEG for each of VIEWS, and the share of the scan's ink that is gone. `em` is in its pixels."""
    scale = min((PREVIEW_PIXELS / (scan.shape[0] * scan.shape[1])) ** 0.5, 1, 16_000 / max(scan.shape))
    before, after = _shrunk(scan, scale), _shrunk(restored, scale)
    was, now = to_grey(before), to_grey(after)
    paper = cv2.morphologyEx(was, cv2.MORPH_CLOSE, np.ones((31, 31), np.uint8))
    ink = cv2.subtract(paper, was) > INK_DEPTH
    gone = ink & (cv2.erode(now, np.ones((3, 3), np.uint8)) > 255 - INK_DEPTH / 2)
    overlay = to_rgb(now // 2 + 128)
    overlay[gone] = 213, 30, 0
    # Words are checked against this one.
    legible = min(LEGIBLE_EM / em, 1, MOST_DETAIL * scale) if em else 0
    pictures = dict(zip(VIEWS, map(_jpeg, (rescale(scan, legible) if legible > scale else before, after, overlay))))
    return pictures, int(np.count_nonzero(gone)) / max(int(np.count_nonzero(ink)), 1)


def _shrunk(pixels: Pixels, scale: float) -> Pixels:
    factor = round(1 / scale)
    return rescale(pixels, scale) if factor < 2 else shrink(pixels, factor)


def _jpeg(pixels: Pixels) -> bytes:
    ordered = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return bytes(cv2.imencode(".jpg", ordered, [cv2.IMWRITE_JPEG_QUALITY, 60])[1])
