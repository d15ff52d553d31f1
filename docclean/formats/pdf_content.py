"""Rendering a PDF page, and taking glyphs or graphics out of its content, for good or for a moment."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pymupdf
from pymupdf import mupdf

from docclean.imaging.geometry import Matrix
from docclean.imaging.pixels import Pixels
from docclean.limits import check_pixels

PATHS = frozenset([mupdf.FZ_CULL_PATH_FILL, mupdf.FZ_CULL_PATH_STROKE, mupdf.FZ_CULL_PATH_FILL_STROKE])
GRAPHICS = PATHS | {mupdf.FZ_CULL_IMAGE, mupdf.FZ_CULL_SHADING}

GlyphTest = Callable[[str, float, float], bool]
"""Is given a glyph's character, and its origin in points on the page as displayed."""


def render(page: pymupdf.Page, scale: float, grey: bool = False, annotations: bool = True) -> Pixels:
    width, height = max(round(page.rect.width * scale), 1), max(round(page.rect.height * scale), 1)
    check_pixels(width, height)
    # A whole number of pixels lays a scan's own pixels on ours, one for one.
    matrix = pymupdf.Matrix(width / page.rect.width, height / page.rect.height)
    pixmap = page.get_pixmap(matrix=matrix, colorspace=pymupdf.csGRAY if grey else pymupdf.csRGB, annots=annotations)
    shape = (pixmap.height, pixmap.width) if grey else (pixmap.height, pixmap.width, 3)
    return np.frombuffer(pixmap.samples_mv, np.uint8).reshape(shape).copy()


def pdf_page(page: pymupdf.Page) -> mupdf.PdfPage:
    return page.this if isinstance(page.this, mupdf.PdfPage) else mupdf.pdf_page_from_fz_page(page.this)


def to_display(page: pymupdf.Page) -> Matrix:
    """From the page's own space to points on it as displayed, whatever its rotation, crop box and user unit."""
    m = mupdf.FzMatrix()
    mupdf.pdf_page_transform(pdf_page(page), mupdf.FzRect(), m)
    return np.array([[m.a, m.c, m.e], [m.b, m.d, m.f], [0, 0, 1]])


def remove(page: pymupdf.Page, glyphs: GlyphTest | None = None, graphics: frozenset[int] = frozenset()) -> None:
    """The page gets new content and copies of its forms, so other pages are untouched."""
    (a, c, e), (b, d, f), _ = to_display(page).tolist()

    class Sanitiser(mupdf.PdfSanitizeFilterOptions2):
        def text_filter(self, _: Any, codes: Any, count: int, glyph: Any, space: Any, *rest: Any) -> int:
            x, y = glyph.e * space.a + glyph.f * space.c + space.e, glyph.e * space.b + glyph.f * space.d + space.f
            character = chr(ctypes.c_int.from_address(int(codes)).value) if count else "\ufffd"
            return int(glyphs is not None and glyphs(character, a * x + c * y + e, b * x + d * y + f))

        def culler(self, _: Any, box: Any, kind: int) -> int:
            return int(kind in graphics)

    class Factory(mupdf.PdfFilterFactory2):
        def filter(self, _: Any, *chain: Any) -> Any:
            return mupdf.ll_pdf_new_sanitize_filter(*chain, sanitiser.internal())

    sanitiser, factory, options = Sanitiser(), Factory(), mupdf.PdfFilterOptions()
    sanitiser.use_virtual_text_filter(glyphs is not None)
    sanitiser.use_virtual_culler(bool(graphics))
    factory.use_virtual_filter()
    options.instance_forms, options.no_update, options.newlines = 1, 0, 0  # the last two start undefined
    options.add_factory(factory.internal())
    mupdf.pdf_filter_page_contents(pdf_page(page).doc(), pdf_page(page), options)


@contextmanager
def restoring(page: pymupdf.Page) -> Iterator[None]:
    """Whatever is removed within the block is back after it."""
    entries, first_new = pdf_page(page).obj(), page.parent.xref_length()
    kept = {key: entries.pdf_dict_gets(key) for key in ("Contents", "Resources")}
    try:
        yield
    finally:
        for key, value in kept.items():
            entries.pdf_dict_puts(key, value) if value.m_internal else entries.pdf_dict_dels(key)
        for xref in range(first_new, page.parent.xref_length()):
            mupdf.pdf_delete_object(pdf_page(page).doc(), xref)
