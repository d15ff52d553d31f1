"""Small pictures of a page for the report: before, after, and what was removed."""

import cv2
import numpy as np

from docclean.imaging.pixels import Pixels, rescale, shrink, square, to_grey, to_rgb

VIEWS = ("before", "after", "removed")
PREVIEW_PIXELS, LONGEST_SIDE = 1_100_000, 16_000
LEGIBLE_EM, MOST_DETAIL = 28, 2.5  # pixels, and times the size of the other views
INK_DEPTH = 40  # grey levels below the paper


def scan_preview(scan: Pixels, em: float | None) -> bytes:
    """Words are checked against this one. `em` is in the scan's pixels."""
    scale = _scale_for(scan)
    legible = min(LEGIBLE_EM / em, 1, MOST_DETAIL * scale) if em else 0
    return _jpeg(rescale(scan, legible) if legible > scale else _shrunk(scan, scale))


def cleaning_previews(scan: Pixels, restored: Pixels) -> tuple[dict[str, bytes], float]:
    """The other VIEWS, and the share of the scan's ink that is gone."""
    before, after = (_shrunk(page, _scale_for(scan)) for page in (scan, restored))
    was, now = to_grey(before), to_grey(after)
    paper = cv2.morphologyEx(was, cv2.MORPH_CLOSE, square(31))
    ink = cv2.subtract(paper, was) > INK_DEPTH
    gone = ink & (cv2.erode(now, square(3)) > 255 - INK_DEPTH / 2)
    overlay = to_rgb(now // 2 + 128)
    overlay[gone] = 213, 30, 0
    share = int(np.count_nonzero(gone)) / max(int(np.count_nonzero(ink)), 1)
    return {"after": _jpeg(after), "removed": _jpeg(overlay)}, share


def _scale_for(scan: Pixels) -> float:
    return min((PREVIEW_PIXELS / (scan.shape[0] * scan.shape[1])) ** 0.5, 1, LONGEST_SIDE / max(scan.shape))


def _shrunk(pixels: Pixels, scale: float) -> Pixels:
    factor = round(1 / scale)
    return rescale(pixels, scale) if factor < 2 else shrink(pixels, factor)


def _jpeg(pixels: Pixels) -> bytes:
    ordered = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return bytes(cv2.imencode(".jpg", ordered, [cv2.IMWRITE_JPEG_QUALITY, 60])[1])
