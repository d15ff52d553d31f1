"""Invisible text for a PDF page, in a font with one empty glyph that stands for every character."""

import functools
import io
import re
import statistics
import unicodedata
from collections.abc import Iterator

import pymupdf
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen

from docclean.imaging.geometry import Matrix
from docclean.text import Reading, box_of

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
        # One height for the whole line lets viewers find phrases in it.
        top = statistics.median_low(word.box[1] for word in line)
        height = max(round(statistics.median_high(word.box[3] for word in line) - top), 1)
        left, _, right, bottom = box_of(line)
        if bottom - top > 2 * (right - left) and len(line[0].text) > 3:  # printed up or down the page
            width = max(round(right - left), 1)
            commands.append(f"/{FONT_NAME} {width} Tf 0 1 1 0 {right - ASCENT * width:.0f} 0 Tm")
            commands += _words([(word.text, word.box[1], word.height) for word in line], width)
        else:
            commands.append(f"/{FONT_NAME} {height} Tf 1 0 0 -1 0 {top + ASCENT * height:.0f} Tm")
            commands += _words([(word.text, word.box[0], word.width) for word in line], height)
    return "\n".join([*commands, "ET Q"]).encode("latin-1")


def _words(words: list[tuple[str, float, float]], size: int) -> Iterator[str]:
    """Each text, stretched from its start over its length. Small whole numbers compress best."""
    position = 0
    for number, (text, start, length) in enumerate(words, 1):
        # PDF holds glyphs in the order they are seen, from the left.
        right_to_left = any(unicodedata.bidirectional(character) in ("R", "AL") for character in text)
        codes = (text[::-1] if right_to_left else text).encode("utf-16-be").decode("latin-1")
        stretch = max(round(100 * length / (len(codes) / 2 * ADVANCE * size)), 1)
        literal = re.sub(r"[()\\]", r"\\\g<0>", codes).replace("\r", "\\r") + "\0 " * (number < len(words))
        yield f"{round(start) - position} 0 Td {stretch} Tz({literal})Tj"
        position = round(start)
