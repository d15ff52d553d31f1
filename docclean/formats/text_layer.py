"""Invisible text for a PDF page, in a font with one empty glyph that stands for every character."""

import functools
import io
import itertools
import math
import re
import statistics
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pymupdf
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen

from docclean.imaging.geometry import Matrix, rotation, scaling
from docclean.text import Line, Reading, Word, is_spaced, moved

FONT_NAME = "DoccleanText"
ADVANCE, ASCENT = 0.5, 0.8  # in ems
UNITS = 4  # to the point
SIZE_PER_HEIGHT = 1.15  # a word's ink is less than an em high
MOST_STEPPED = 4  # degrees
# In ems. Poppler ends a line where its baseline has moved by half of one, and at a gap of about one.
MOST_DRIFT, WIDEST_GAP = 0.45, 0.9
MOST_SHIFT = 0.5  # off its print, at a line's end
WIDE_SPACE = "\x01"  # extracts as two spaces, which Poppler keeps within its line
TO_UNICODE = """/CIDInit /ProcSet findresource begin 12 dict begin begincmap
/CIDSystemInfo <</Registry (Adobe) /Ordering (UCS) /Supplement 0>> def /CMapName /Adobe-Identity-UCS def /CMapType 2 def
1 begincodespacerange <0000> <FFFF> endcodespacerange 1 beginbfchar <0001> <00200020> endbfchar
{}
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
    # PDFium passes over text that has no extent, so the glyph is a diagonal that encloses nothing.
    pen = TTGlyphPen(None)
    pen.moveTo((0, ascent - 1000))
    pen.lineTo((width, ascent))
    pen.closePath()
    builder.setupGlyf({".notdef": TTGlyphPen(None).glyph(), "blank": pen.glyph()})
    builder.setupHorizontalMetrics(dict.fromkeys(names, (width, 0)))
    builder.setupHorizontalHeader(ascent=ascent, descent=ascent - 1000)
    builder.setupNameTable({"familyName": FONT_NAME, "styleName": "Regular"})
    builder.setupPost()
    builder.updateHead(yMin=ascent - 1000, yMax=ascent, xMax=width)
    builder.font.recalcBBoxes = False
    builder.save(buffer := io.BytesIO())
    return buffer.getvalue()


def _to_unicode() -> bytes:
    """Each code is its own character. A range may span 256 codes, and a list 100 ranges."""
    ranges = (f"<{first:04X}><{first | 255:04X}><{first:04X}>" for first in (2, *range(256, 65536, 256)))
    lists = (f"64 beginbfrange {''.join(part)} endbfrange" for part in itertools.batched(ranges, 64, strict=True))
    return TO_UNICODE.format("\n".join(lists)).encode()


def add_font(pdf: pymupdf.Document) -> int:
    width, ascent = round(ADVANCE * 1000), round(ASCENT * 1000)
    file = add_object(pdf, f"<</Length1 {len(_font_file())}>>", _font_file())
    glyphs, to_unicode = add_object(pdf, "<<>>", b"\0\1" * 65536), add_object(pdf, "<<>>", _to_unicode())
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


def text_commands(reading: Reading, to_points: Matrix, to_pdf: Matrix) -> bytes:
    """`to_points` maps the reading to the page as displayed, and `to_pdf` that to the page's own space."""
    commands = [f"q {transform(to_pdf @ scaling(1 / UNITS, 1 / UNITS))} BT 3 Tr 0 Tc 0 Tw 0 Ts"]
    for line in filter(None, reading):
        frame, spans, size = _laid_out(line, scaling(UNITS, UNITS) @ to_points)
        commands.append(f"/{FONT_NAME} {size} Tf {' '.join(f'{entry:.4g}' for entry in frame[:2].T.flat)} Tm")
        commands += _words(spans, size)
    return "\n".join([*commands, "ET Q"]).encode("latin-1")


class _Span(NamedTuple):
    word: Word
    start: float
    stop: float
    baseline: float


def _laid_out(line: Line, to_page: Matrix) -> tuple[Matrix, list[_Span], int]:
    """The line's own axes with y upward, its words along them from the left, and one size for all of them.

    On a slight slope the words stay level and step along it, since Poppler breaks a sloping word into letters.
    """
    turn = rotation(-90 * round(line[0].angle / 90), 0, 0)[0]
    along = (to_page @ np.linalg.inv(turn))[:2, 0]
    degrees = math.degrees(math.atan2(along[1], along[0]))
    square = 90 * round(degrees / 90)
    frame = rotation(square if abs(degrees - square) < MOST_STEPPED else degrees, 0, 0)[0].round(9) @ scaling(1, -1)
    [level], to_frame = moved([line], turn), np.linalg.inv(frame) @ to_page @ np.linalg.inv(turn)
    level.sort(key=lambda word: word.box[0])
    height = max(statistics.median_high(word.height for word in level), 1)
    xs, ys = np.array([word.centre for word in level]).T
    # A line's own slope, as on a curved page, shows only over some length.
    slope = np.polyfit(xs, ys, 1)[0] if len(level) > 3 and np.ptp(xs) > 8 * height else 0
    baselines = ys.mean() + slope * (xs - xs.mean()) + (ASCENT - 0.5) * height
    starts, stops = (to_frame @ [[word.box[side] for word in level], baselines, np.ones(len(level))] for side in (0, 2))
    size = max(round(SIZE_PER_HEIGHT * height * math.hypot(*along)), 1)
    steps = _within_one_line((starts[1] + stops[1]) / 2, size)
    return frame, list(map(_Span, level, starts[0], stops[0], steps)), size


def _within_one_line(baselines: np.ndarray, size: int) -> np.ndarray:
    """Flattened as far as Poppler needs, unless that would take a word off its print."""
    middle, drift = (baselines.max() + baselines.min()) / 2, np.ptp(baselines) / size
    if MOST_DRIFT < drift <= MOST_DRIFT + 2 * MOST_SHIFT:
        return middle + (baselines - middle) * MOST_DRIFT / drift
    return baselines


def _words(spans: list[_Span], size: int) -> Iterator[str]:
    """Each stretched over its box, with a space that fills the gap after it. Small whole numbers compress best."""
    x = y = 0
    for (word, start, stop, baseline), following in itertools.zip_longest(spans, spans[1:]):
        # Readers take a word that runs into the next for part of it.
        room = following.start - start - size / 4 if following else stop - start
        width = max(min(stop - start, room), 1)
        yield f"{round(start) - x} {round(baseline) - y} Td {_shown(_as_seen(word.text), width, size)}"
        x, y = round(start), round(baseline)
        if following and is_spaced(word, following.word):
            gap = following.start - start - width
            yield _shown(WIDE_SPACE if gap > WIDEST_GAP * size else " ", gap, size)


def _shown(text: str, width: float, size: int) -> str:
    codes = text.encode("utf-16-be", "replace").decode("latin-1")
    literal = re.sub(r"[()\\]", r"\\\g<0>", codes).replace("\r", "\\r")
    return f"{max(round(100 * width / (len(codes) / 2 * ADVANCE * size)), 1)} Tz({literal})Tj"


def _as_seen(text: str) -> str:
    """PDF holds glyphs from the left. In a right-to-left word, figures and Latin letters still run rightward."""
    if not any(unicodedata.bidirectional(character) in ("R", "AL") for character in text):
        return text
    return "".join(re.findall(r"[\dA-Za-z]+(?:[.,:/]\d+)*|.", text)[::-1])
