"""The text that a PDF page holds already, and which of it a viewer shows.

A glyph shows if the rendered page changes without it. No rule about drawing order, blending or modes could say that.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np
import pymupdf
from pymupdf import mupdf

from docclean.formats.pdf_content import GlyphTest, pdf_page, remove, render, restoring
from docclean.imaging.geometry import Box
from docclean.imaging.pixels import Pixels, largest_plane
from docclean.text import Line, Word

# Ligatures are spelled out, a glyph with no Unicode value gives U+FFFD, and boxes are those of the ink.
EXTRACTION = pymupdf.TEXT_MEDIABOX_CLIP | pymupdf.TEXT_PRESERVE_WHITESPACE | pymupdf.TEXT_ACCURATE_BBOXES
PROBE_SCALE, MAX_PROBE_PIXELS = 2.5, 8_000_000  # pixels to the point, and in all
NOTICEABLE = 6  # grey levels
SHOWN_SHARE = 0.1  # of a glyph's box; the thinnest faces ink a fifth of it
MAX_LAYERS = 4


@dataclass(slots=True)
class Glyph:
    character: str
    origin: tuple[float, float]
    box: Box
    """Both in points on the page as displayed."""
    font: str
    shown: bool = False
    idle: bool = True
    """Whether the page looks just the same without it. A glyph that is mostly covered is neither shown nor idle."""


def probe_scale(page: pymupdf.Page) -> float:
    return min(PROBE_SCALE, (MAX_PROBE_PIXELS / page.rect.get_area()) ** 0.5)


def glyph_lines(page: pymupdf.Page) -> list[list[Glyph]]:
    """Every glyph on the page, those of its annotations and form fields too."""
    text = mupdf.FzStextPage(mupdf.FzRect(*page.rect))
    device = mupdf.fz_new_stext_device(text, mupdf.FzStextOptions(EXTRACTION))
    mupdf.fz_run_page(pdf_page(page).super(), device, mupdf.FzMatrix(), mupdf.FzCookie())
    mupdf.fz_close_device(device)
    found = (line for block in pymupdf.TextPage(text).extractRAWDICT()["blocks"] for line in block.get("lines", []))
    drawn = (
        tuple(
            (char["c"], char["origin"], char["bbox"], span["font"]) for span in line["spans"] for char in span["chars"]
        )
        for line in found
    )
    # A line that is both painted and used as a clip comes twice.
    lines = [[Glyph(*glyph) for glyph in line] for line in dict.fromkeys(drawn)]
    if lines:
        _find_shown(page, lines)
    return lines


def _find_shown(page: pymupdf.Page, lines: list[list[Glyph]]) -> None:
    scale = probe_scale(page)
    whole = render(page, scale)
    in_content: set[int] = set()
    for layer in _layers((run for line in lines for run in _runs(line)), scale, whole.shape):
        with restoring(page):
            remove(page, among(layer, in_content))
            _compare(layer, whole, render(page, scale), scale)
    if page.first_annot or page.first_widget:
        in_annotations = [glyph for line in lines for glyph in line if id(glyph) not in in_content and not glyph.shown]
        _compare(in_annotations, whole, render(page, scale, annotations=False), scale)
    for line in lines:
        # A space, or the second letter of a ligature, has no ink of its own.
        for before, glyph in zip(line, line[1:]):
            if _is_empty(glyph.box) or glyph.character.isspace():
                glyph.shown, glyph.idle = before.shown, before.idle


def _layers(words: Iterable[list[Glyph]], scale: float, shape: tuple[int, ...]) -> list[list[Glyph]]:
    """Words that overlap go in different layers, or one that shows would vouch for one that does not."""
    layers: list[tuple[Pixels, list[Glyph]]] = []
    for word in words:
        left, top, right, bottom = _inner_boxes([_box_of(word)], scale, shape)[0]
        area = np.s_[top:bottom, left:right]
        free = next((layer for layer in layers if not layer[0][area].any()), None)
        if not free and len(layers) < MAX_LAYERS:
            layers.append((np.zeros(shape[:2], np.uint8), []))
        taken, glyphs = free or layers[-1]
        taken[area] = 1
        glyphs += word
    return [glyphs for _, glyphs in layers]


def _compare(glyphs: list[Glyph], whole: Pixels, without: Pixels, scale: float) -> None:
    left, top, right, bottom = _inner_boxes([glyph.box for glyph in glyphs], scale, whole.shape).T

    def share(levels: Pixels) -> np.ndarray:
        sums = cv2.integral((largest_plane(levels) > NOTICEABLE).view(np.uint8))
        inside = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
        return inside / ((bottom - top) * (right - left))

    # An annotation that covers another changes the page too, but leaves no edges.
    edges = cv2.morphologyEx(whole, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    for glyph, changed, sharp in zip(glyphs, share(cv2.absdiff(whole, without)).tolist(), share(edges).tolist()):
        if not _is_empty(glyph.box):
            glyph.shown, glyph.idle = changed >= SHOWN_SHARE and sharp > 0, changed == 0


def _inner_boxes(boxes: list[Box], scale: float, shape: tuple[int, ...]) -> np.ndarray:
    """In whole pixels, one at least, and clear of a neighbour's soft edge."""
    sides, limit = np.array(boxes).reshape(-1, 4) * scale, np.array(shape[1::-1])
    middle = (sides[:, :2] + sides[:, 2:]) / 2
    start = np.minimum(sides[:, :2] + 1.5, middle).astype(int).clip(0, limit - 1)
    return np.hstack([start, (sides[:, 2:] - 0.5).astype(int).clip(start + 1, limit)])


def _is_empty(box: Box) -> bool:
    return min(box[2] - box[0], box[3] - box[1]) < 0.01


def among(glyphs: Iterable[Glyph], met: set[int] | None = None) -> GlyphTest:
    """Knows these glyphs again in the page's content, and adds the identity of each that it meets to `met`."""
    by_place: dict[tuple[int, int], list[Glyph]] = defaultdict(list)
    for glyph in glyphs:
        x, y = glyph.origin
        for place in {(round(x + dx), round(y + dy)) for dx in (-0.05, 0.05) for dy in (-0.05, 0.05)}:
            by_place[place].append(glyph)

    def test(character: str, x: float, y: float) -> bool:
        near = [g for g in by_place.get((round(x), round(y)), ()) if abs(g.origin[0] - x) + abs(g.origin[1] - y) < 0.05]
        same = [g for g in near if g.character == character or not (character.isascii() and character.isprintable())]
        if met is not None:
            met.update(map(id, same))
        return bool(same)

    return test


def is_garbage(character: str) -> bool:
    return character == "\ufffd" or unicodedata.category(character) in ("Cc", "Co", "Cn", "Cs")


def _runs(line: list[Glyph]) -> Iterator[list[Glyph]]:
    """Words, each with the spaces after it."""
    start = 0
    for end in range(1, len(line) + 1):
        if end == len(line) or (line[end - 1].character.isspace() and not line[end].character.isspace()):
            yield line[start:end]
            start = end


def _box_of(glyphs: list[Glyph]) -> Box:
    lefts, tops, rights, bottoms = zip(*([g.box for g in glyphs if not g.character.isspace()] or [glyphs[0].box]))
    return min(lefts), min(tops), max(rights), max(bottoms)


def words_in(line: list[Glyph], left_out: Iterable[str] = ()) -> Line:
    """What shows of a line, less the glyphs of some fonts."""
    runs = (
        [g for g in run if g.shown and g.font not in left_out and not is_garbage(g.character)] for run in _runs(line)
    )
    words = (Word("".join(glyph.character for glyph in run).strip(), _box_of(run)) for run in runs if run)
    return [word for word in words if word.text]
