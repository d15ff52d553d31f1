"""Invisible text for a PDF page, in a font with one empty glyph that stands for every character."""

import functools
import io
import itertools
import re
import statistics
import unicodedata
from collections.abc import Iterator

import numpy as np
import pymupdf
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen

from docclean.imaging.geometry import Matrix, rotation
from docclean.text import Line, Reading, is_spaced, moved

FONT_NAME = "DoccleanText"
ADVANCE, ASCENT = 0.5, 0.8  # in ems
TO_UNICODE = b"""/CIDInit /ProcSet findresource begin 12 dict begin begincmap
/CIDSystemInfo <</Registry (Adobe) /Ordering (UCS) /Supplement 0>> def /CMapName /Adobe-Identity-UCS def /CMapType 2 def
1 begincodespacerange <0000> <FFFF> endcodespacerange 1 beginbfrange <0000> <FFFF> <0000> endbfrange
endcmap CMapName currentdict /CMap defineresource pop end end"""


def add_object(pdf: pymupdf.Document, entries: str, stream: bytes | None = None) -> int:
    """A stream whose entries name a filter is stored as it is; any other is compressed."""
    xref = pdf.get_new_xref()
    pdf.update_object(xref, entries)
    if stream is not None:
        encoded = "/Filter" in entries
        buffer = pymupdf.mupdf.fz_new_buffer_from_copied_data(stream)
        document = pymupdf.mupdf.pdf_specifics(pdf.this) if isinstance(pdf.this, pymupdf.mupdf.FzDocument) else pdf.this
        pymupdf.mupdf.pdf_update_stream(document, pymupdf.mupdf.pdf_new_indirect(document, xref, 0), buffer, encoded)
    return int(xref)


@functools.cache
def _font_file() -> bytes:
    names, width, ascent = [".notdef", "blank"], round(ADVANCE * 1000), round(ASCENT * 1000)
    builder = FontBuilder(1000)
    builder.setupGlyphOrder(names)
    builder.setupCharacterMap({32: "blank"})
    builder.setupGlyf({name: TTGlyphPen(None).glyph() for name in names})
    builder.setupHorizontalMetrics(dict.fromkeys(names, (width, 0)))
    builder.setupHorizontalHeader(ascent=ascent, descent=ascent - 1000)
    builder.setupNameTable({"familyName": FONT_NAME, "styleName": "Regular"})
    builder.setupPost()
    builder.updateHead(yMin=ascent - 1000, yMax=ascent, xMax=width)
    builder.font.recalcBBoxes = False
    builder.save(buffer := io.BytesIO())
    return buffer.getvalue()


def add_font(pdf: pymupdf.Document) -> int:
    width, ascent = round(ADVANCE * 1000), round(ASCENT * 1000)
    file = add_object(pdf, f"<</Length1 {len(_font_file())}>>", _font_file())
    glyphs, to_unicode = add_object(pdf, "<<>>", b"\0\1" * 65536), add_object(pdf, "<<>>", TO_UNICODE)
    descriptor = add_object(
        pdf,
        f"<</Type/FontDescriptor/FontName/{FONT_NAME}/Flags 5/FontBBox[0 {ascent - 1000} {width} {ascent}]"
        f"/ItalicAngle 0/Ascent {ascent}/Descent {ascent - 1000}/CapHeight {ascent}/StemV 80/FontFile2 {file} 0 R>>",
    )
    face = add_object(
        pdf,
        f"<</Type/Font/Subtype/CIDFontType2/BaseFont/{FONT_NAME}/DW {width}/CIDToGIDMap {glyphs} 0 R"
        f"/CIDSystemInfo<</Registry(Adobe)/Ordering(Identity)/Supplement 0>>/FontDescriptor {descriptor} 0 R>>",
    )
    return add_object(
        pdf,
        f"<</Type/Font/Subtype/Type0/BaseFont/{FONT_NAME}/Encoding/Identity-H"
        f"/DescendantFonts[{face} 0 R]/ToUnicode {to_unicode} 0 R>>",
    )


def transform(matrix: Matrix) -> str:
    return " ".join(f"{entry:.6f}" for entry in matrix[:2].T.flat) + " cm"


def text_commands(reading: Reading, to_pdf: Matrix) -> bytes:
    """`to_pdf` maps the reading's coordinates, where y grows downward, to the page's own."""
    commands = [f"q {transform(to_pdf)} BT 3 Tr 0 Tc 0 Tw 0 Ts"]
    for line in reading:
        # The line is laid out as its reader would hold the page.
        turn = rotation(-90 * round(line[0].angle / 90), 0, 0)[0]
        [level] = moved([line], turn)
        # One height for the whole line lets viewers find phrases in it.
        top = statistics.median_low(word.box[1] for word in level)
        height = max(round(statistics.median_high(word.box[3] for word in level) - top), 1)
        baseline = np.linalg.inv(turn) @ [[1, 0, 0], [0, -1, round(top + ASCENT * height)], [0, 0, 1]]
        commands.append(f"/{FONT_NAME} {height} Tf {' '.join(str(round(entry)) for entry in baseline[:2].T.flat)} Tm")
        commands += _words(level, height)
    return "\n".join([*commands, "ET Q"]).encode("latin-1")


def _words(line: Line, size: int) -> Iterator[str]:
    """Each text, stretched over its box. Small whole numbers compress best."""
    position = 0
    for word, following in itertools.zip_longest(line, line[1:]):
        # PDF holds glyphs in the order they are seen, from the left.
        right_to_left = any(unicodedata.bidirectional(character) in ("R", "AL") for character in word.text)
        codes = (word.text[::-1] if right_to_left else word.text).encode("utf-16-be").decode("latin-1")
        # Readers take a word that runs into the next for part of it.
        room = following.box[0] - word.box[0] - size / 4 if following and following.box[0] > word.box[0] else word.width
        stretch = max(round(100 * min(word.width, max(room, word.width / 2)) / (len(codes) / 2 * ADVANCE * size)), 1)
        literal = re.sub(r"[()\\]", r"\\\g<0>", codes).replace("\r", "\\r")
        space = "\0 " * bool(following and is_spaced(word, following))
        yield f"{round(word.box[0]) - position} 0 Td {stretch} Tz({literal}{space})Tj"
        position = round(word.box[0])
