"""Writing a searchable PDF: the input's own pages, with the delivered text laid under them."""

import errno
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pymupdf
from PIL import ExifTags
from pymupdf import mupdf

from docclean.formats import pictures
from docclean.formats.document import Document
from docclean.formats.image_file import ImageFile
from docclean.formats.layout import PageLayout
from docclean.formats.pdf_text import live_text
from docclean.formats.pictures import Picture
from docclean.formats.text_layer import FONT_NAME, add_font, add_object, text_commands, transform
from docclean.imaging.geometry import Matrix, scaling
from docclean.imaging.pixels import is_bilevel

PICTURE_NAME = "DoccleanPage"
# From PDF's unit square for an image to a unit page with y downward, for each EXIF orientation.
ORIENTATIONS = {
    1: (1, 0, 0, 0, -1, 1),
    2: (-1, 0, 1, 0, -1, 1),
    3: (-1, 0, 1, 0, 1, 0),
    4: (1, 0, 0, 0, 1, 0),
    5: (0, -1, 1, 1, 0, 0),
    6: (0, 1, 0, 1, 0, 0),
    7: (0, 1, 0, -1, 0, 1),
    8: (0, -1, 1, -1, 0, 1),
}


def write_searchable(document: Document, pages: Iterable[tuple[PageLayout, Picture | None]], target: Path) -> None:
    """A page that comes with a picture shows that in place of its own. `document` is changed in memory."""
    pdf = pymupdf.open() if isinstance(document, ImageFile) else document.pdf
    font = add_font(pdf)
    for number, (layout, picture) in enumerate(pages):
        orientation = 1
        if isinstance(document, ImageFile):
            page = pdf.new_page(width=layout.size[0], height=layout.size[1])
            picture, orientation = (picture, 1) if picture else _original(document, number)
        else:
            page = pdf[number]
            if layout.read or picture:
                page = _stripped(page, pictures_too=picture is not None)
        to_pdf = _to_pdf(page)
        if picture:
            placement = scaling(*layout.size) @ np.reshape([*ORIENTATIONS[orientation], 0, 0, 1], (3, 3))
            _add_resource(page, "XObject", PICTURE_NAME, add_object(pdf, picture.entries, picture.stream))
            _add_contents(page, f"q {transform(to_pdf @ placement)} /{PICTURE_NAME} Do Q".encode(), under=True)
        if layout.read:
            _add_resource(page, "Font", FONT_NAME, font)
            _add_contents(page, text_commands(layout.read, to_pdf @ layout.to_points), under=False)
        if layout.quarter_turns:
            page.set_rotation((page.rotation + 90 * layout.quarter_turns) % 360)
        pymupdf.TOOLS.store_shrink(100)
    try:
        pdf.save(target, garbage=2, deflate=True, use_objstms=True, encryption=pymupdf.PDF_ENCRYPT_KEEP)
    except mupdf.FzErrorSystem as error:
        raise OSError(errno.ENOSPC if "fwrite" in str(error) else errno.EIO, str(error)) from error


def _original(file: ImageFile, number: int) -> tuple[Picture, int]:
    """The frame as a PDF stream, and the EXIF orientation that is still to be applied."""
    image = file.frame(number)
    if image.format in ("JPEG", "MPO", "PNG", "JPEG2000") and (
        stored := pictures.as_stored(image, file.path.read_bytes())
    ):
        orientation = image.getexif().get(ExifTags.Base.Orientation)
        return stored, orientation if orientation in ORIENTATIONS else 1
    was_lossy = image.format in ("WEBP", "HEIF", "AVIF") or "jpeg" in str(image.info.get("compression"))
    pixels = file.pixels(number)
    if image.info.get("compression") == "group4" and is_bilevel(pixels):  # so it cannot grow
        return pictures.group_4(pixels), 1
    if was_lossy and not is_bilevel(pixels):
        return pictures.within(pixels, 1.08 * file.path.stat().st_size / len(file) + 4000), 1
    return pictures.lossless(pixels), 1


def _stripped(page: pymupdf.Page, pictures_too: bool) -> pymupdf.Page:
    """Remove an old OCR layer, and the scan too if asked."""
    text = live_text(page)
    if not (text.hidden or pictures_too):
        return page
    # Redacting would remove links, and apply the user's own marks for redaction.
    annotations = _dictionary(page).pdf_dict_gets("Annots")
    _dictionary(page).pdf_dict_dels("Annots")
    page = page.parent.reload_page(page)
    page.add_redact_annot(page.rect * page.derotation_matrix + (-99, -99, 99, 99), fill=False)
    page.apply_redactions(
        images=mupdf.PDF_REDACT_IMAGE_REMOVE if pictures_too else mupdf.PDF_REDACT_IMAGE_NONE,
        graphics=mupdf.PDF_REDACT_LINE_ART_REMOVE_IF_TOUCHED if pictures_too else mupdf.PDF_REDACT_LINE_ART_NONE,
        text=mupdf.PDF_REDACT_TEXT_REMOVE_INVISIBLE if text.lines or text.garbled else mupdf.PDF_REDACT_TEXT_REMOVE,
    )
    if annotations.m_internal:
        _dictionary(page).pdf_dict_puts("Annots", annotations)
    return page


def _pdf_page(page: pymupdf.Page) -> mupdf.PdfPage:
    return page.this if isinstance(page.this, mupdf.PdfPage) else mupdf.pdf_page_from_fz_page(page.this)


def _dictionary(page: pymupdf.Page) -> mupdf.PdfObj:
    return _pdf_page(page).obj()


def _to_pdf(page: pymupdf.Page) -> Matrix:
    """From points on the page as displayed to its own space, whatever its rotation, crop box and user unit."""
    forward = mupdf.FzMatrix()
    mupdf.pdf_page_transform(_pdf_page(page), mupdf.FzRect(), forward)
    return np.linalg.inv([[forward.a, forward.c, forward.e], [forward.b, forward.d, forward.f], [0, 0, 1]])


def _add_resource(page: pymupdf.Page, kind: str, name: str, xref: int) -> None:
    """Pages may share or inherit their resources, so this page gets copies."""
    document = _pdf_page(page).doc()

    def copied(entries: mupdf.PdfObj) -> mupdf.PdfObj:
        return entries.pdf_copy_dict() if entries.pdf_is_dict() else document.pdf_new_dict(1)

    resources = copied(_pdf_page(page).pdf_page_resources())
    named = copied(resources.pdf_dict_gets(kind))
    named.pdf_dict_puts(name, document.pdf_new_indirect(xref, 0))
    resources.pdf_dict_puts(kind, named)
    _dictionary(page).pdf_dict_puts("Resources", resources)


def _add_contents(page: pymupdf.Page, commands: bytes, under: bool) -> None:
    pdf, streams = page.parent, page.get_contents()
    if under:
        streams.insert(0, add_object(pdf, "<<>>", commands))
    else:
        # The page may leave any state behind, even unbalanced; MuPDF counts what it takes to undo that.
        opening, closing = mupdf.pdf_count_q_balance_outparams_fn(
            _pdf_page(page).doc(), _pdf_page(page).pdf_page_resources(), _pdf_page(page).pdf_page_contents()
        )
        before, after = b"q\n" * (opening + 1), b"\nQ" * (closing + 1) + b"\n" + commands
        streams = [add_object(pdf, "<<>>", before), *streams, add_object(pdf, "<<>>", after)]
    pdf.xref_set_key(page.xref, "Contents", "[" + " ".join(f"{xref} 0 R" for xref in streams) + "]")
