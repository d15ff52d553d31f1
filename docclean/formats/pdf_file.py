"""Pages from PDFs, through PyMuPDF, which only one thread of a process may use."""

import math
from pathlib import Path

import numpy as np
import pymupdf

from docclean.errors import BadDocument
from docclean.formats.page import Page
from docclean.formats.pdf_text import live_text
from docclean.imaging.pixels import Pixels, drop_empty_colour
from docclean.limits import check_pixels
from docclean.text import words_of

pymupdf.TOOLS.mupdf_display_errors(False)

DRAWING_SCALE = 300 / 72  # pixels to the point, for what has no resolution of its own
MAX_DRAWING_PIXELS = 40_000_000


class PdfFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.pdf = pymupdf.open(path, filetype="pdf")
        if self.pdf.needs_pass:
            raise BadDocument("The PDF needs a password.", "Save a copy without one, such as with `qpdf --decrypt`.")
        if self.pdf.is_repaired and not _has_ending(path):
            raise BadDocument("The PDF is damaged: its end is missing.", "Copy it in again.")

    @property
    def signed(self) -> bool:
        return self.pdf.get_sigflags() > 0 and any(
            widget.is_signed for page in self.pdf for widget in page.widgets([pymupdf.PDF_WIDGET_TYPE_SIGNATURE])
        )

    def __len__(self) -> int:
        return int(self.pdf.page_count)

    def is_born_digital(self, number: int) -> bool:
        return len(words_of(live_text(self.pdf[number]).lines)) > 20

    def read(self, number: int, whole: bool = False) -> Page:
        """Live text is left out of the pixels, unless the `whole` page is asked for."""
        pymupdf.TOOLS.store_shrink(100)
        pymupdf.TOOLS.reset_mupdf_warnings()
        page = self.pdf[number]
        size, text = (page.rect.width, page.rect.height), live_text(page)
        letters = sum(len(word.text) for word in words_of(text.lines))
        pictures = [picture for picture in page.get_image_info() if picture["width"] * picture["height"] > 400]
        areas = [pymupdf.Rect(picture["bbox"]) * page.rotation_matrix & page.rect for picture in pictures]
        shapes = [pymupdf.Rect(box) for kind, box in page.get_bboxlog() if kind.endswith(("path", "imgmask"))]
        glyph_like = sum(2 < box.height < 60 and box.width > 1 for box in shapes)
        drawn = text.garbled > min(letters / 10, 40) or glyph_like > letters / 2 or bool(shapes and not letters)
        covered = sum(area.get_area() for area in areas) / page.rect.get_area()
        is_scan = bool(pictures) and ((letters < 300 and covered > 0.5) or (not letters and not drawn))
        if not (whole or pictures or drawn):
            return Page(None, size, text.lines, is_scan=False)
        scale = min(DRAWING_SCALE, math.sqrt(MAX_DRAWING_PIXELS / page.rect.get_area()))
        if is_scan:
            largest = max(area.get_area() for area in areas)
            main = [picture for picture, area in zip(pictures, areas) if area.get_area() >= largest / 10]
            sharp_extras = drawn or any(picture["has-mask"] for picture in main)
            scale = max(*map(_pixels_per_point, main), scale if sharp_extras else 0)
        pixels = _render(page, scale, grey=is_scan and not shapes and all(p["colorspace"] < 2 for p in pictures))
        if not whole:
            pixels = _only(
                pixels, [] if is_scan or drawn else areas, [word.box for word in words_of(text.lines)], scale
            )
        return Page(pixels, size, text.lines, is_scan, bilevel=is_scan and all(p["bpc"] == 1 for p in pictures))

    def close(self) -> None:
        self.pdf.close()


def _has_ending(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 65536, 0))
        return b"%%EOF" in file.read().rstrip(b"\0 \r\n")[-2048:]


def _pixels_per_point(picture: dict) -> float:
    a, b, c, d, _, _ = picture["transform"]
    return float(max(picture["width"] / max(math.hypot(a, b), 1), picture["height"] / max(math.hypot(c, d), 1)))


def _render(page: pymupdf.Page, scale: float, grey: bool) -> Pixels:
    width, height = max(round(page.rect.width * scale), 1), max(round(page.rect.height * scale), 1)
    check_pixels(width, height)
    # A whole number of pixels lays a scan's own pixels on ours, one for one.
    matrix = pymupdf.Matrix(width / page.rect.width, height / page.rect.height)
    pixmap = page.get_pixmap(matrix=matrix, colorspace=pymupdf.csGRAY if grey else pymupdf.csRGB, annots=False)
    if any(sign in pymupdf.TOOLS.mupdf_warnings() for sign in ("treating as end of file", "padding truncated image")):
        raise BadDocument(f"The picture on page {page.number + 1} is damaged.", "Scan or copy the file again.")
    shape = (pixmap.height, pixmap.width) if grey else (pixmap.height, pixmap.width, 3)
    return drop_empty_colour(np.frombuffer(pixmap.samples_mv, np.uint8).reshape(shape).copy())


def _only(pixels: Pixels, kept: list, erased: list, scale: float) -> Pixels:
    """White outside the `kept` boxes, if there are any, and inside the `erased` ones."""

    def area(box: tuple[float, ...]) -> tuple[slice, slice]:
        left, top, right, bottom = (max(side * scale, 0) for side in box)
        return slice(int(top), math.ceil(bottom)), slice(int(left), math.ceil(right))

    result = np.full_like(pixels, 255) if kept else pixels
    for box in kept:
        result[area(box)] = pixels[area(box)]
    for box in erased:
        result[area(box)] = 255
    return result
