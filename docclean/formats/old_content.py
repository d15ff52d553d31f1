"""Taking out of a PDF page what must not stay beside the delivered text: hidden text, and a scan that is replaced."""

import cv2
import pymupdf

from docclean.formats.pdf_content import GRAPHICS, remove, render, restoring
from docclean.formats.pdf_text import NOTICEABLE, Glyph, among, glyph_lines, probe_scale


def remove_hidden_text(page: pymupdf.Page, keep_layer: bool) -> list[Glyph]:
    """The page looks the same afterwards. With `keep_layer`, text that lies on print stays, and is returned."""
    scale, idle = probe_scale(page), [glyph for line in glyph_lines(page) for glyph in line if glyph.idle]
    before = render(page, scale)
    kept = _on_print(idle, render(page, scale, grey=True), scale) if keep_layer else []
    staying = set(map(id, kept))
    if unwanted := [glyph for glyph in idle if id(glyph) not in staying]:
        with restoring(page):
            remove(page, among(unwanted))
            looks_the_same = cv2.absdiff(before, render(page, scale)).max() <= NOTICEABLE
        if looks_the_same:
            remove(page, among(unwanted))
    return kept


def _on_print(glyphs: list[Glyph], grey: cv2.typing.MatLike, scale: float) -> list[Glyph]:
    """Where a page is flat for some points around, as under a black box, it shows no word."""
    reach = round(5 * scale)
    spots = ((max(round(side * scale) - reach, 0) for side in glyph.origin) for glyph in glyphs)
    areas = (grey[y : y + 2 * reach, x : x + 2 * reach] for x, y in spots)
    return [glyph for glyph, area in zip(glyphs, areas) if area.size and area.max() - area.min() > NOTICEABLE]


def remove_scan(page: pymupdf.Page, kept: list[Glyph]) -> None:
    """Only live text is left, to lie on the new picture: that which shows, and `kept` unless the scan hid it."""
    staying, hidden = among(kept), among(glyph for line in glyph_lines(page) for glyph in line if not glyph.shown)
    remove(page, lambda *glyph: hidden(*glyph) and not staying(*glyph), GRAPHICS)
    if kept:
        remove(
            page, among(g for line in glyph_lines(page) for g in line if g.shown and staying(g.character, *g.origin))
        )
