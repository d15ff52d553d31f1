"""Pages from PDFs, through PyMuPDF, which only one thread of a process may use."""

import math
import mmap
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
import pymupdf

from docclean.errors import BadDocument, NeedsPassword
from docclean.formats.page import Page, View
from docclean.formats.pdf_content import PATHS, remove, render, restoring
from docclean.formats.pdf_fonts import FontCheck, LineReader
from docclean.formats.pdf_text import among, glyph_lines, probe_scale, words_in
from docclean.imaging.pixels import Pixels, drop_empty_colour
from docclean.text import words_of

pymupdf.TOOLS.mupdf_display_errors(False)

DRAWING_SCALE = 300 / 72  # pixels to the point, for what has no resolution of its own
MAX_DRAWING_PIXELS = 40_000_000
SIGNS_OF_DAMAGE = "treating as end of file", "padding truncated image", "premature end of"  # in MuPDF's warnings
LEAST_COVERED = 150  # pixels of edges: about one word


class PdfFile:
    def __init__(self, path: Path, password: str = "") -> None:
        self.password, self._file, self._fonts = password, path.open("rb"), FontCheck()
        try:
            self.pdf = pymupdf.open(path_of(self._file), filetype="pdf")
        except pymupdf.FileDataError as error:
            raise BadDocument("The file is damaged, or is not a valid PDF.", "Scan or copy it again.") from error
        if self.pdf.needs_pass and not self.pdf.authenticate(password):
            raise NeedsPassword(
                "The password does not open the PDF." if password else "The PDF needs a password.",
                "Give it to `docclean ocr` in DOCCLEAN_PASSWORD, or save a copy without one (`qpdf --decrypt`).",
            )
        if self._is_cut_short():
            raise BadDocument("The PDF is damaged: its end is missing.", "Copy it in again.")

    def _is_cut_short(self) -> bool:
        """Each save appends objects and a new ending. MuPDF would open an earlier one without a word."""
        with mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            ending = data.rfind(b"%%EOF")
            return self.pdf.is_repaired if ending < 0 else data.find(b" obj", ending) > 0

    def catalogue(self, key: str) -> bool:
        """Whether the document's catalogue has this entry."""
        return self.pdf.xref_get_key(self.pdf.pdf_catalog(), key)[1] not in ("null", "false")

    def notes(self) -> list[str]:
        signed = self.pdf.get_sigflags() > 0 and any(
            widget.is_signed for page in self.pdf for widget in page.widgets([pymupdf.PDF_WIDGET_TYPE_SIGNATURE])
        )
        attached = not self.catalogue("Collection") and self.pdf.embfile_names()
        notes = {
            "The input is signed; the searchable copy is no longer signed.": signed,
            "It is an XFA form, whose contents could not be read. Print it to PDF from a viewer that shows it.": (
                self.catalogue("AcroForm/XFA") and (self.catalogue("NeedsRendering") or not self.pdf.is_form_pdf)
            ),
            "Its attached files are kept, but were not read.": attached,
        }
        return [note for note, applies in notes.items() if applies]

    def __len__(self) -> int:
        return int(self.pdf.page_count)

    def is_born_digital(self, index: int) -> bool:
        return len(words_of(list(map(words_in, glyph_lines(self.pdf[index]))))) > 20

    def read(self, index: int, view: View = "unread", read_line: LineReader | None = None) -> Page:
        pymupdf.TOOLS.store_shrink(100)
        pymupdf.TOOLS.reset_mupdf_warnings()
        page = self.pdf[index]
        size, lines = (page.rect.width, page.rect.height), glyph_lines(page)
        fonts = self._fonts.garbled(page, lines, read_line)
        own = list(filter(None, (words_in(line, fonts) for line in lines)))
        shown = [glyph for line in lines for glyph in line if glyph.shown]
        letters, garbled = sum(len(word.text) for word in words_of(own)), sum(glyph.font in fonts for glyph in shown)
        pictures = [picture for picture in page.get_image_info() if picture["width"] * picture["height"] > 400]
        areas = [pymupdf.Rect(picture["bbox"]) * _rotation(page) & page.rect for picture in pictures]
        shapes = [pymupdf.Rect(box) for kind, box in page.get_bboxlog() if kind.endswith(("path", "imgmask"))]
        glyph_like = sum(2 < box.height < 60 and box.width > 1 for box in shapes)
        drawn = garbled > min(letters / 10, 40) or glyph_like > letters / 2 or bool(shapes and not letters)
        pictured = sum(area.get_area() for area in areas) / page.rect.get_area()
        is_scan = bool(pictures) and ((letters < 300 and pictured > 0.5) or (not letters and not drawn))
        has_hidden = any(not (glyph.shown or glyph.character.isspace()) for line in lines for glyph in line)
        if not (view == "whole" or pictures or drawn):
            _check_undamaged(page)
            return Page(None, size, own, is_scan=False, has_hidden_text=has_hidden)
        scale = min(DRAWING_SCALE, math.sqrt(MAX_DRAWING_PIXELS / page.rect.get_area()))
        if is_scan:
            largest = max(area.get_area() for area in areas)
            main = [picture for picture, area in zip(pictures, areas) if area.get_area() >= largest / 10]
            sharp_extras = drawn or any(picture["has-mask"] for picture in main)
            scale = max(*map(_pixels_per_point, main), scale if sharp_extras else 0)
        annotated = bool(page.first_annot or page.first_widget)
        grey = is_scan and not (shapes or annotated) and all(picture["colorspace"] < 2 for picture in pictures)
        with restoring(page):
            if view != "whole" and own:
                remove(page, among(glyph for glyph in shown if glyph.font not in fonts))
            pixels = drop_empty_colour(render(page, scale, grey, annotations=view != "scan"))
        _check_undamaged(page)
        if view == "unread" and not (is_scan or drawn):
            pixels = _only(pixels, areas, scale)
        bilevel = is_scan and all(picture["bpc"] == 1 for picture in pictures)
        covers = bool(pictures and (shapes or annotated)) and _covers_print(page)
        return Page(pixels, size, own, is_scan, bilevel, has_hidden, covers, annotated)

    def close(self) -> None:
        self.pdf.close()
        self._file.close()


def path_of(file: BinaryIO) -> str:
    """Neither MuPDF nor qpdf takes a path that is not UTF-8."""
    return f"/dev/fd/{file.fileno()}"


def _check_undamaged(page: pymupdf.Page) -> None:
    warnings = pymupdf.TOOLS.mupdf_warnings()
    if any(sign in warnings for sign in SIGNS_OF_DAMAGE):
        raise BadDocument("A picture or other content on the page is damaged.", "Scan or copy the file again.")


def _rotation(page: pymupdf.Page) -> pymupdf.Matrix:
    """From PyMuPDF's unrotated coordinates to the page as displayed. Its own matrix ignores the user unit."""
    turned = page.rect * pymupdf.Matrix(-page.rotation)
    whole = pymupdf.Rect(0, 0, turned.width, turned.height) * pymupdf.Matrix(page.rotation)
    return pymupdf.Matrix(page.rotation) * pymupdf.Matrix(1, 0, 0, 1, -whole.x0, -whole.y0)


def _pixels_per_point(picture: dict) -> float:
    a, b, c, d, _, _ = picture["transform"]
    return float(max(picture["width"] / max(math.hypot(a, b), 1), picture["height"] / max(math.hypot(c, d), 1)))


def _covers_print(page: pymupdf.Page) -> bool:
    """Whether a shape or an annotation leaves flat what a picture under it shows."""

    def edges(annotations: bool) -> Pixels:
        grey = render(page, probe_scale(page), True, annotations)
        return cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))

    as_shown = edges(annotations=True)
    with restoring(page):
        remove(page, graphics=PATHS)
        return bool(np.count_nonzero((edges(annotations=False) > 80) & (as_shown == 0)) > LEAST_COVERED)


def _only(pixels: Pixels, kept: list[pymupdf.Rect], scale: float) -> Pixels:
    """White outside the boxes."""
    result = np.full_like(pixels, 255)
    for box in kept:
        left, top, right, bottom = (max(side * scale, 0) for side in box)
        area = np.s_[int(top) : math.ceil(bottom), int(left) : math.ceil(right)]
        result[area] = pixels[area]
    return result
