"""Cutting a sheet from its background and squaring it, and parting a spread. Neither ever cuts a line of text."""

from dataclasses import replace

import cv2
import numpy as np

from docclean.formats.page import Page
from docclean.imaging.lines import Strip
from docclean.imaging.outline import find_fold, find_sheet, squared
from docclean.imaging.pixels import Pixels, turn
from docclean.ocr.rapid import Rapid
from docclean.pipeline.geometry import LINE_SHAPE, Geometry, find_geometry
from docclean.text import confidence_of

LEGIBLE = 50  # confidence; it is low, since a line that is cut off is lost


def straightened(page: Page, engine: Rapid) -> Page:
    """Upright and level. A page with live text or annotations, which would no longer fit it, is left as it is."""
    if page.pixels is None or not page.is_scan or page.own or page.annotated:
        return page
    pixels, (geometry, strips) = page.pixels, _lines_of(page.pixels, engine)
    corners = find_sheet(pixels)
    if corners is not None and not any(
        _is_text(pixels, strip, engine) for strip in strips if not _lies_in(strip, corners)
    ):
        level = np.column_stack([corners, np.ones(4)]) @ geometry.to_level.T
        pixels = squared(pixels, np.roll(corners, -int((level[:, 0] + level[:, 1]).argmin()), 0))
        geometry = find_geometry(pixels, engine)[0]
    paper = np.atleast_1d(np.median(pixels[::8, ::8], (0, 1))).tolist()
    return _with_pixels(page, replace(geometry, scale=1).level(turn(pixels, geometry.turns), paper))


def split(page: Page, engine: Rapid) -> list[Page]:
    """The left and the right page of a spread, upright. Any other page comes back alone."""
    assert page.pixels is not None
    geometry, strips = _lines_of(page.pixels, engine)
    upright, to_upright = (
        turn(page.pixels, geometry.turns),
        np.linalg.inv(geometry.upright_to_level) @ geometry.to_level,
    )
    boxes = [strip.moved(to_upright).box_between(0, 1) for strip in strips]
    fold = find_fold(upright, [(left, right) for left, _, right, _ in boxes])
    return (
        [page] if fold is None else [_with_pixels(page, half.copy()) for half in (upright[:, :fold], upright[:, fold:])]
    )


def _lines_of(pixels: Pixels, engine: Rapid) -> tuple[Geometry, list[Strip]]:
    """The strips are on the page as it arrived."""
    geometry, strips = find_geometry(pixels, engine)
    return geometry, [strip.moved(np.linalg.inv(geometry.to_level)) for strip in strips]


def _lies_in(strip: Strip, corners: np.ndarray) -> bool:
    reach = max(strip.length - strip.height, 0) / 2 * strip.axes[0]
    ends = (((strip.x, strip.y) + side * reach).tolist() for side in (-1, 1))
    return all(cv2.pointPolygonTest(corners.astype(np.float32), end, False) > 0 for end in ends)


def _is_text(pixels: Pixels, strip: Strip, engine: Rapid) -> bool:
    """The detector also finds boxes on a bare desk. A long one counts even if the engine lacks its script."""
    readings = (engine.read(pixels, strip.turned(way)) for way in (0, 180))
    return strip.length > LINE_SHAPE * strip.height or any(confidence_of(line) > LEGIBLE for line in readings)


def _with_pixels(page: Page, pixels: Pixels) -> Page:
    """At the same resolution."""
    dpi = page.dpi
    return replace(
        page,
        pixels=pixels,
        size=(pixels.shape[1] * 72 / dpi, pixels.shape[0] * 72 / dpi) if dpi else None,
        reshaped=True,
    )
