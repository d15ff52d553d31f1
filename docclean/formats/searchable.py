"""Writing a searchable PDF: the input's own pages, with the delivered text laid under them."""

import functools
import itertools
import os
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pymupdf
from PIL import ExifTags
from pymupdf import mupdf

from docclean.errors import BadDocument, DoccleanError
from docclean.formats import pdfa, pictures
from docclean.formats.document import PagedFile, Portfolio, blaming_the_file, open_document, read_page
from docclean.formats.image_file import ImageFile
from docclean.formats.layout import PageLayout
from docclean.formats.old_content import remove_hidden_text, remove_scan
from docclean.formats.pdf_content import pdf_page, to_display
from docclean.formats.pdf_file import PdfFile
from docclean.formats.pdf_text import Glyph
from docclean.formats.pictures import Picture
from docclean.formats.text_layer import FONT_NAME, add_font, add_object, text_commands, transform
from docclean.imaging.geometry import scaling
from docclean.imaging.pixels import is_bilevel
from docclean.text import Reading, Word

PICTURE_NAME = "DoccleanPage"
COVERED = "Some print is covered up. It is not in the text, but its pixels remain in the PDF."
# sRGB, nearly. PDF/A allows plain grey and RGB only where the page says what they mean.
CALIBRATED = {
    "DefaultGray": "[/CalGray<</WhitePoint[.9505 1 1.089]/Gamma 2.2>>]",
    "DefaultRGB": "[/CalRGB<</WhitePoint[.9505 1 1.089]/Gamma[2.2 2.2 2.2]"
    "/Matrix[.4124 .2126 .0193 .3576 .7152 .1192 .1805 .0722 .9505]>>]",
}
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


Sheet = tuple[PageLayout | None, Picture | None]
"""A page's words, unless it was not read, and a picture that it is to show in place of its own."""


def write_searchable(document: PagedFile, pages: Iterable[Sheet], target: Path, to_pdfa: bool = False) -> list[str]:
    """`document` is changed in memory. Returns what the user should know of the result."""
    notes, languages = document.notes(), Counter[str]()

    def noting(layout: PageLayout | None, picture: Picture | None) -> Sheet:
        if layout:
            languages[layout.language] += len(layout.read) + len(layout.own)
            notes.extend([COVERED] if layout.covers_print and COVERED not in notes else [])
        return layout, picture

    claimed = _write(document, itertools.starmap(noting, pages), target)
    language = max(languages, key=languages.__getitem__, default="")
    if isinstance(document, ImageFile):
        pdfa.declare_ours(target, language)
        return notes
    dropped = pdfa.drop_false_claim(target, claimed) if claimed else []
    if to_pdfa and (dropped or not claimed):
        password = (document.cover if isinstance(document, Portfolio) else document).password
        return notes + pdfa.convert(target, language, password)
    return notes + dropped


def is_searchable_copy(path: Path, password: str) -> bool:
    """Whether we wrote it."""
    with suppress(DoccleanError), open_document(path, password) as document:
        cover = document.cover if isinstance(document, Portfolio) else document
        return isinstance(cover, PdfFile) and cover.catalogue(pdfa.OUR_MARK)
    return False


def _write(document: PagedFile, pages: Iterable[Sheet], target: Path) -> str:
    """Returns the part of PDF/A that the input claims, if any."""
    pages = iter(pages)
    if isinstance(document, Portfolio):
        cover = list(itertools.islice(pages, len(document.cover)))
        for name, part in document.attached.items():
            _write(part, itertools.islice(pages, len(part)), written := document.folder / "searchable")
            _attach(document.cover.pdf, name, written.read_bytes(), replace=isinstance(part, PdfFile))
        return _write(document.cover, cover, target)
    pdf = pymupdf.open() if isinstance(document, ImageFile) else document.pdf
    claimed = "".join(re.findall(r"pdfaid:part\W+(\d)", pdf.get_xml_metadata())[:1])
    font = functools.cache(lambda: add_font(pdf))
    for index, (layout, picture) in enumerate(pages):
        orientation, tagged_text, layout = 1, None, layout or _unread(document, index)
        if isinstance(document, ImageFile):
            page = pdf.new_page(width=layout.size[0], height=layout.size[1])
            picture, orientation = (picture, 1) if picture else _original(document, index)
        else:
            page = pdf[index]
            tagged_text = _clear(document, page, layout, replaced=picture is not None)
            if layout.reshaped and picture:
                _resize(page, *layout.size)
        to_pdf = np.linalg.inv(to_display(page))
        if picture:
            placement = scaling(*layout.size) @ np.reshape([*ORIENTATIONS[orientation], 0, 0, 1], (3, 3))
            _add_resource(page, "XObject", PICTURE_NAME, add_object(pdf, picture.entries, picture.stream))
            _add_contents(page, f"q {transform(to_pdf @ placement)} /{PICTURE_NAME} Do Q".encode(), under=True)
            for name, space in CALIBRATED.items() if claimed else ():
                _add_resource(page, "ColorSpace", name, add_object(pdf, space))
        if reading := _without(layout, tagged_text or []):
            _add_resource(page, "Font", FONT_NAME, font())
            commands = text_commands(reading, layout.to_points, to_pdf)
            _add_contents(page, commands if tagged_text is None else b"/Artifact BMC %b EMC" % commands, under=False)
        if layout.quarter_turns:
            page.set_rotation((page.rotation + 90 * layout.quarter_turns) % 360)
        pymupdf.TOOLS.store_shrink(100)
    pdf.xref_set_key(pdf.pdf_catalog(), pdfa.OUR_MARK, "true")
    _save(pdf, target, object_streams=claimed != "1")
    return claimed


def _unread(document: PdfFile | ImageFile, index: int) -> PageLayout:
    if isinstance(document, ImageFile):
        with suppress(BadDocument):
            page = read_page(document, index + 1)
            assert page.pixels is not None
            height, width = page.pixels.shape[:2]
            return replace(PageLayout.unread(), size=page.size or (612, 612 * height / width))
    return PageLayout.unread()


def _save(pdf: pymupdf.Document, target: Path, object_streams: bool) -> None:
    try:
        with target.open("wb") as file:
            options = {"garbage": 2, "deflate": True, "encryption": pymupdf.PDF_ENCRYPT_KEEP}
            # PyMuPDF would take a file's name and open it again, which fails if that is not UTF-8.
            stream = SimpleNamespace(write=file.write, seek=file.seek, tell=file.tell, truncate=file.truncate)
            pdf.save(stream, use_objstms=object_streams, **options)
    except Exception as error:
        if number := re.search(r"\[Errno (\d+)", str(error)):  # MuPDF passes it on as text
            raise OSError(int(number[1]), os.strerror(int(number[1]))) from error
        raise


def _attach(pdf: pymupdf.Document, name: str, searchable: bytes, replace: bool) -> None:
    """A portfolio's PDF gives way to its searchable copy. An image stays, and the copy is added."""
    about = pdf.embfile_info(name)
    if replace:
        pdf.embfile_del(name)
        pdf.embfile_add(name, searchable, about["filename"], about["ufilename"], about["description"])
    else:
        pdf.embfile_add(f"{name}.pdf", searchable)


def _original(file: ImageFile, index: int) -> tuple[Picture | None, int]:
    """The frame's own pixels, if it has any left, and the EXIF orientation that is still to be applied."""
    try:
        with blaming_the_file():
            image = file.frame(index)
            if image.format in ("JPEG", "MPO", "PNG", "JPEG2000") and (
                stored := pictures.as_stored(image, file.path.read_bytes())
            ):
                orientation = image.getexif().get(ExifTags.Base.Orientation)
                return stored, orientation if orientation in ORIENTATIONS else 1
            pixels = file.pixels(index)
    except BadDocument:
        return None, 1  # the page is listed as a failure
    if image.info.get("compression") == "group4" and is_bilevel(pixels):  # so it cannot grow
        return pictures.group_4(pixels), 1
    return pictures.lossless(pixels), 1


def _clear(document: PdfFile, page: pymupdf.Page, layout: PageLayout, replaced: bool) -> list[Glyph] | None:
    """For a tagged page, returns the old layer that it keeps: a screen reader's structure points into that."""
    is_tagged = document.catalogue("StructTreeRoot") and "StructParents" in document.pdf.xref_get_keys(page.xref)
    kept = remove_hidden_text(page, is_tagged and bool(layout.read)) if layout.has_hidden_text else []
    if replaced:
        remove_scan(page, kept)
    return kept if is_tagged else None


def _resize(page: pymupdf.Page, width: float, height: float) -> None:
    entries = dict.fromkeys(["TrimBox", "BleedBox", "ArtBox", "UserUnit"], "null") | {"Rotate": "0"}
    for key, value in (entries | dict.fromkeys(["MediaBox", "CropBox"], f"[0 0 {width:.3f} {height:.3f}]")).items():
        page.parent.xref_set_key(page.xref, key, value)


def _without(layout: PageLayout, old_layer: list[Glyph]) -> Reading:
    """The words that were read, less those that the old layer has."""
    if not old_layer:
        return layout.read
    xs, ys, _ = np.linalg.inv(layout.to_points) @ np.array([(*glyph.origin, 1) for glyph in old_layer]).T

    def is_new(word: Word) -> bool:
        left, top, right, bottom = word.box
        return not ((left <= xs) & (xs < right) & (top < ys) & (ys < bottom + word.height / 3)).any()

    return list(filter(None, (list(filter(is_new, line)) for line in layout.read)))


def _add_resource(page: pymupdf.Page, kind: str, name: str, xref: int) -> None:
    """Pages may share or inherit their resources, so this page gets copies."""
    document = pdf_page(page).doc()

    def copied(entries: mupdf.PdfObj) -> mupdf.PdfObj:
        return entries.pdf_copy_dict() if entries.pdf_is_dict() else document.pdf_new_dict(1)

    resources = copied(pdf_page(page).pdf_page_resources())
    named = copied(resources.pdf_dict_gets(kind))
    named.pdf_dict_puts(name, document.pdf_new_indirect(xref, 0))
    resources.pdf_dict_puts(kind, named)
    pdf_page(page).obj().pdf_dict_puts("Resources", resources)


def _add_contents(page: pymupdf.Page, commands: bytes, under: bool) -> None:
    pdf, streams = page.parent, page.get_contents()
    if under:
        streams.insert(0, add_object(pdf, "<<>>", commands))
    else:
        # The page may leave any state behind, even unbalanced; MuPDF counts what it takes to undo that.
        opening, closing = mupdf.pdf_count_q_balance_outparams_fn(
            pdf_page(page).doc(), pdf_page(page).pdf_page_resources(), pdf_page(page).pdf_page_contents()
        )
        before, after = b"q\n" * (opening + 1), b"\nQ" * (closing + 1) + b"\n" + commands
        streams = [add_object(pdf, "<<>>", before), *streams, add_object(pdf, "<<>>", after)]
    pdf.xref_set_key(page.xref, "Contents", "[" + " ".join(f"{xref} 0 R" for xref in streams) + "]")
