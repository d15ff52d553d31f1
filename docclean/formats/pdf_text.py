"""The text that a PDF page holds already: which of it can be trusted, and which is hidden or garbled."""

import unicodedata
from collections import Counter
from dataclasses import dataclass

import pymupdf

from docclean.text import Reading, Word

INVISIBLE = 3  # the text rendering mode of an OCR layer
# Ligatures are spelled out, and a glyph with no Unicode value gives U+FFFD.
EXTRACTION = pymupdf.TEXT_MEDIABOX_CLIP | pymupdf.TEXT_PRESERVE_WHITESPACE


@dataclass(frozen=True)
class LiveText:
    lines: Reading
    """What is visible and legible, in points on the page as displayed."""
    hidden: int
    """Characters that are invisible, or that lie under a picture."""
    garbled: int
    """Characters in fonts that do not extract as what they show."""


def live_text(page: pymupdf.Page) -> LiveText:
    pictures = [
        (order, pymupdf.Rect(box)) for order, (kind, box) in enumerate(page.get_bboxlog()) if kind == "fill-image"
    ]
    covers = [(order, box + (-2, -2, 2, 2)) for order, box in pictures if box.get_area() > page.rect.get_area() / 2]
    if covers and any(image["has-mask"] for image in page.get_image_info()):
        covers = covers[:1] if len(covers) > 1 else []  # text shows through a lone picture with a mask
    hidden, letters, unmapped = set[tuple[int, int]](), Counter[str](), Counter[str]()
    for span in page.get_texttrace():
        covered = any(order > span["seqno"] and box.contains(span["bbox"]) for order, box in covers)
        if span["type"] == INVISIBLE or span["opacity"] == 0 or covered:
            hidden.update(_spot(origin) for _, _, origin, _ in span["chars"])
        else:
            letters[span["font"]] += len(span["chars"])
            unmapped[span["font"]] += sum(
                _is_garbage(chr(max(code, 32))) or 0 <= code < 9 for code, *_ in span["chars"]
            )
    garbled = {font for font, count in unmapped.items() if count > 0.2 * letters[font]}
    garbled |= _without_mapping(page) & letters.keys()
    lines = []
    for block in page.get_text("rawdict", flags=EXTRACTION)["blocks"] if letters else []:
        for line in block["lines"]:
            glyphs = [
                glyph
                for span in line["spans"]
                for glyph in span["chars"]
                if span["font"] not in garbled and _spot(glyph["origin"]) not in hidden
            ]
            if words := _words(glyphs, page.rotation_matrix):
                lines.append(words)
    return LiveText(lines, len(hidden), sum(letters[font] for font in garbled))


def _without_mapping(page: pymupdf.Page) -> set[str]:
    """Subsets of TrueType fonts that say nothing of their codes extract as plausible but arbitrary ASCII."""
    return {
        name.partition("+")[2]
        for xref, _, kind, name, *_ in page.get_fonts()
        if kind == "TrueType" and xref and not {"Encoding", "ToUnicode"} & set(page.parent.xref_get_keys(xref))
    }


def _spot(origin: tuple[float, float]) -> tuple[int, int]:
    return round(origin[0] * 8), round(origin[1] * 8)


def _is_garbage(character: str) -> bool:
    return character == "\ufffd" or unicodedata.category(character) in ("Cc", "Co", "Cn", "Cs")


def _words(glyphs: list[dict], rotation: pymupdf.Matrix) -> list[Word]:
    runs: list[list[dict]] = [[]]
    for glyph in glyphs:
        if glyph["c"].isspace():
            runs.append([])
        elif not _is_garbage(glyph["c"]):
            runs[-1].append(glyph)
    words = []
    for run in filter(None, runs):
        lefts, tops, rights, bottoms = zip(*(glyph["bbox"] for glyph in run))
        box = pymupdf.Rect(min(lefts), min(tops), max(rights), max(bottoms)) * rotation
        words.append(Word("".join(glyph["c"] for glyph in run), tuple(box)))
    return words
